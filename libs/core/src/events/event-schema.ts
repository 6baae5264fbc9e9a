import { z } from 'zod';
import { ownerSchema } from '../access/identity.ts';
import { jsonObjectSchema } from '../input/json.ts';
import { withoutLongNumbers } from '../input/long-numbers.ts';
import { nameSchema } from '../input/text.ts';

export const eventTypeSchema = nameSchema(200);
/** Long enough for the URI of a resource. */
export const eventKeySchema = nameSchema(2000);

export const eventInputSchema = z.strictObject({
  eventType: eventTypeSchema,
  eventKey: eventKeySchema,
  payload: withoutLongNumbers(jsonObjectSchema).optional(),
  broadcast: z
    .boolean()
    .optional()
    .describe("Reach every owner's waits and tasks; for admins and the webhook"),
});
export type EventInput = z.infer<typeof eventInputSchema>;

/** A webhook has no key to name the owner, so its body does. Its long integers are text by now. */
export const webhookBodySchema = eventInputSchema.extend({
  payload: jsonObjectSchema.optional(),
  owner: ownerSchema.optional(),
});

export const eventReceiptSchema = z.object({
  matched: z
    .number()
    .describe('How many rewakes and waiting runs it woke on arrival, and tasks that it gave a run'),
});

export const webhookReceiptSchema = eventReceiptSchema.extend({ idempotentReplay: z.boolean() });
export type WebhookReceipt = z.infer<typeof webhookReceiptSchema>;
