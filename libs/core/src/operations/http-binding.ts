import { z } from 'zod';
import { isJsonObject } from '../input/json.ts';
import { nameSchema } from '../input/text.ts';
import { SECOND, readDuration } from '../input/time.ts';
import type { Operation } from './operation.ts';

/** Whether the operation's input travels in the query string; otherwise it is the body. */
export function takesQuery({ method }: Operation): boolean {
  return method === 'GET' || method === 'DELETE';
}

/** The longest that an activity stream stays silent. */
export const ACTIVITY_HEARTBEAT = 5 * SECOND;

/** Starts the comment in which a heartbeat repeats its id: event-stream parsers drop a frame that has no data. */
export const POSITION_COMMENT = 'position ';

/** The options of `activity.follow`, which are also the query string of its route. */
export const followInputSchema = z.strictObject({
  after: nameSchema(16_000).optional().describe('The id of the last activity seen; default: from now'),
  taskId: nameSchema(200).optional(),
  runId: nameSchema(200).optional(),
  types: z.array(nameSchema(200)).max(100).optional().describe('Only these types; empty means all'),
});

/** How long the server may hold a call before it answers. A bad value is the server's to refuse. */
export function waitOf({ method }: Operation, input: unknown): number {
  const wait = method === 'GET' && isJsonObject(input) ? input.wait : undefined;
  return (typeof wait === 'string' && readDuration(wait)) || 0;
}
