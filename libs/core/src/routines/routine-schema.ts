import { z } from 'zod';
import { jsonObjectSchema } from '../input/json.ts';
import { nameSchema } from '../input/text.ts';
import { MINUTE, SECOND, durationSchema, positiveDurationSchema } from '../input/time.ts';

export const STEP_DEFAULTS = { maxRetries: 3, retryDelay: 5 * SECOND, timeout: 5 * MINUTE } as const;

const stepIdSchema = z
  .string()
  .regex(/^[A-Za-z][\w-]{0,63}$/, 'takes a letter, then up to 63 letters, digits, dashes and underscores');

export const toolStepSchema = z.strictObject({
  id: stepIdSchema.optional(),
  tool: nameSchema(200),
  params: jsonObjectSchema
    .optional()
    .describe('"$step.N.result" in a string becomes the output of step N, from 0'),
  maxRetries: z.int().min(0).max(100).optional().describe('Default 3'),
  retryDelay: durationSchema.optional().describe('Default 5s'),
  backoff: z.enum(['fixed', 'exponential']).optional().describe('Default fixed'),
  timeout: positiveDurationSchema.optional().describe('Per attempt; default 5m'),
});
export type ToolStep = z.infer<typeof toolStepSchema>;

export const stepSchema = toolStepSchema;
export type Step = z.infer<typeof stepSchema>;

export const routineSchema = z.array(stepSchema).min(1, 'needs at least one step');
export type Routine = z.infer<typeof routineSchema>;
