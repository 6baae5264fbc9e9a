import { z } from 'zod';
import { ownerSchema, runtimeIdSchema } from '../access/identity.ts';
import { metadataSchema } from '../input/metadata.ts';
import { nameSchema } from '../input/text.ts';
import { nameOrStepsSchema } from '../routines/named-routine.ts';
import { toolStepSchema } from '../routines/routine-schema.ts';
import { scheduleSchema } from '../tasks/task-schema.ts';

export const runInputSchema = z
  .unknown()
  .optional()
  .describe('Any JSON. It is data, never a template: the params of `tool`, and `input` in expressions');

export const startSchema = z.strictObject({
  runtime: runtimeIdSchema,
  tool: toolStepSchema.shape.tool.optional().describe('The one tool to call; or give `routine`'),
  routine: nameOrStepsSchema.optional(),
  input: runInputSchema,
  at: scheduleSchema.shape.at.describe('When it starts: an instant, or a duration from now; default now'),
  concurrencyKey: nameSchema(200)
    .optional()
    .describe("The owner's runs on this runtime with the same key go one at a time, in order"),
  metadata: metadataSchema.optional(),
  owner: ownerSchema.optional(),
});
export type StartInput = z.infer<typeof startSchema>;
