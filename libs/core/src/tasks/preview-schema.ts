import { z } from 'zod';
import { scheduleSchema } from './task-schema.ts';

// Apart from preview.ts, so that the client loads no cron parser.
export const cronPreviewSchema = z.object({
  ...scheduleSchema.shape,
  timezone: z.string(),
  description: z.string().describe('The schedule in plain words'),
  fires: z.array(z.string()).describe('The next fires, in UTC'),
  localFires: z.array(z.string()).describe('The same fires in local time, with their offset'),
});
export type CronPreview = z.infer<typeof cronPreviewSchema>;
