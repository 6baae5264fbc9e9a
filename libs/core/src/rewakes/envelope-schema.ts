import { z } from 'zod';
import { runtimeIdSchema } from '../access/identity.ts';
import { hookEventSchema, refirableEventSchema } from '../hooks/hook-events.ts';
import { jsonObjectSchema } from '../input/json.ts';
import { withoutLongNumbers } from '../input/long-numbers.ts';
import { nameSchema } from '../input/text.ts';
import { instantSchema } from '../input/time.ts';
import { rewakeSpecSchema, rewakeTriggerSchema } from './rewake-spec.ts';

export const envelopeIdSchema = nameSchema(200).refine(
  (id) => id !== '.' && id !== '..',
  'cannot be "." or "..", which a URL cannot carry',
);

/** What a hook was called with, frozen for its refire. */
const frozenFields = {
  toolName: nameSchema(200).optional(),
  toolInput: z.unknown().optional(),
  toolOutput: z.unknown().optional().describe("The tool's result, for postTool"),
  correlation: z.unknown().optional().describe("The host's own JSON, handed back with every fire"),
};

export const rewakeInputSchema = z.strictObject({
  id: envelopeIdSchema.optional().describe('Replaces the envelope with this id, owner and runtime'),
  runtime: runtimeIdSchema,
  hookId: nameSchema(200),
  hookEvent: refirableEventSchema,
  ...frozenFields,
  correlation: withoutLongNumbers(frozenFields.correlation).meta({
    description: frozenFields.correlation.description,
  }),
  ...rewakeSpecSchema.shape,
  since: instantSchema.optional().describe('Events from this instant on count; default: now'),
});
export type RewakeInput = z.input<typeof rewakeInputSchema>;

export const rewakeCauseSchema = z.enum(['delay', 'cron', 'event', 'timeout']);
export type RewakeCause = z.infer<typeof rewakeCauseSchema>;

export const envelopeStatusSchema = z.enum([
  'pending',
  'firing',
  'fired',
  'failed',
  'dropped',
  'cancelled',
  'replaced',
]);
export type EnvelopeStatus = z.infer<typeof envelopeStatusSchema>;

const fireOutcomeSchema = z.object({
  attempt: z.number(),
  cause: rewakeCauseSchema,
  result: jsonObjectSchema.optional().describe('What the hook returned'),
  error: z.string().optional(),
  outcomeUnknown: z.boolean().optional(),
  dropped: z
    .array(z.object({ reason: z.string(), message: z.string() }))
    .optional()
    .describe('Rewakes that the hook asked for and did not get'),
});
export type FireOutcome = z.infer<typeof fireOutcomeSchema>;

export const envelopeSchema = z.object({
  id: z.string(),
  runtime: z.string(),
  owner: z.string(),
  hookId: z.string(),
  hookEvent: hookEventSchema,
  ...frozenFields,
  trigger: rewakeTriggerSchema,
  attempt: z.number().describe('Of the next fire, from 1; once ended, of the last'),
  maxAttempts: z.number(),
  timeout: z.string(),
  payload: jsonObjectSchema,
  reason: z.string(),
  status: envelopeStatusSchema,
  firstScheduledAt: z.string().describe('When the first envelope of its chain was scheduled'),
  scheduledAt: z.string(),
  dueAt: z.string().optional().describe('Its next fire; for an event, its timeout'),
  endedAt: z.string().optional(),
  outcome: fireOutcomeSchema.optional().describe('Of its last fire'),
  chainedId: z.string().optional().describe('The envelope that its fire chained'),
});
export type Envelope = z.infer<typeof envelopeSchema>;

export const rewakeQuotaSchema = z.object({
  runtime: z.string(),
  pending: z.number(),
  quota: z.number().nullable().describe('Null when there is none'),
});
export type RewakeQuota = z.infer<typeof rewakeQuotaSchema>;
