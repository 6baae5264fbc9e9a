import { z } from 'zod';
import { cronPreviewSchema } from '../cron/preview-schema.ts';
import { instantSchema, timezoneSchema } from '../input/time.ts';
import { ANYONE, type Operation } from './operation.ts';

export const cronOperations = {
  preview: {
    method: 'POST',
    path: '/v1/cron/preview',
    summary: 'Check a cron expression, put it in words and list its next fires',
    roles: ANYONE,
    input: z.strictObject({
      cron: z.string(),
      timezone: timezoneSchema.optional(),
      after: instantSchema.optional(),
      count: z.int().min(1).max(1000, 'is over the limit of 1000').default(5),
    }),
    output: cronPreviewSchema,
  },
} as const satisfies Record<string, Operation>;
