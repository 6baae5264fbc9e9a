import { z } from 'zod';
import { eventKeySchema, eventTypeSchema } from '../events/event-schema.ts';
import { jsonObjectSchema } from '../input/json.ts';
import { withoutLongNumbers } from '../input/long-numbers.ts';
import { proseSchema } from '../input/text.ts';
import { durationSchema, positiveDurationSchema, timezoneSchema } from '../input/time.ts';

export type RewakeTrigger =
  | { delay: string }
  | { cron: string; zone?: string }
  | { event: { type: string; key: string }; fromOwner?: boolean };

/** One object and not a union, so that a fault is reported at its field. */
export const rewakeTriggerSchema = z
  .strictObject({
    delay: durationSchema.optional(),
    cron: z.string().optional(),
    zone: timezoneSchema.optional().describe('For cron: an IANA name, default UTC'),
    event: z.strictObject({ type: eventTypeSchema, key: eventKeySchema }).optional(),
    fromOwner: z
      .boolean()
      .optional()
      .describe("For event: the owner's own key, and a tool that acts as the owner, may send it too"),
  })
  .superRefine(({ delay, cron, zone, event, fromOwner }, context) => {
    if ([delay, cron, event].filter((given) => given !== undefined).length !== 1)
      context.addIssue('takes exactly one of delay, cron and event, such as {"delay": "5m"}');
    else if (zone !== undefined && cron === undefined)
      context.addIssue({ code: 'custom', path: ['zone'], message: 'goes only with cron; remove it' });
    else if (fromOwner !== undefined && event === undefined)
      context.addIssue({ code: 'custom', path: ['fromOwner'], message: 'goes only with event; remove it' });
  })
  .overwrite((trigger) =>
    Object.fromEntries(Object.entries<unknown>(trigger).filter(([, value]) => value !== undefined)),
  ) as unknown as z.ZodType<RewakeTrigger, RewakeTrigger>;

export const rewakeSpecSchema = z.strictObject({
  trigger: rewakeTriggerSchema,
  timeout: positiveDurationSchema
    .default('1h')
    .describe('Bounds a cron and a wait for an event, not a delay'),
  maxAttempts: z.int().min(1).max(10_000, 'is over the limit of 10000').default(3),
  payload: withoutLongNumbers(jsonObjectSchema).optional(),
  reason: proseSchema(1000).describe('Shown in the pending list'),
});

/** A hook's request to be called again. */
export type RewakeSpec = z.input<typeof rewakeSpecSchema>;
/** With its defaults applied. */
export type CheckedSpec = z.output<typeof rewakeSpecSchema>;
