import { z } from 'zod';
import { isTemplate } from '../expressions/is-template.ts';
import { positiveDurationSchema } from '../input/time.ts';
import { eventKeySchema, eventTypeSchema } from './event-schema.ts';

const EXACT = 'is matched exactly, with no template or wildcard; leave it out for any key';
const isLiteral = (text: string): boolean => !isTemplate(text) && !text.endsWith('*');

export const eventTriggerSchema = z
  .strictObject({
    eventType: eventTypeSchema.refine(isLiteral, 'is matched exactly, with no template or wildcard'),
    eventKey: eventKeySchema.refine(isLiteral, EXACT).optional().describe('Default: any key'),
    if: z
      .string()
      .optional()
      .describe('CEL over input (the payload), event.type and event.key; false ignores the event'),
    concurrencyKey: z
      .string()
      .optional()
      .describe('CEL over the same; runs with one key go one at a time, in order'),
    debounce: positiveDurationSchema
      .optional()
      .describe('Events of one key that come less than this apart make one run'),
  })
  .describe('Starts a run for each such event, with its payload as input');
export type EventTrigger = z.infer<typeof eventTriggerSchema>;
