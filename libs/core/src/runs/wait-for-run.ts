import { z } from 'zod';
import { parseInput } from '../input/parse-input.ts';
import { SECOND, durationSchema, toMillis } from '../input/time.ts';
import type { Run } from './run-schema.ts';
import { isOpen } from './run-status.ts';

/** Shorter than the time after which proxies commonly cut a silent request. */
export const WAIT_PER_REQUEST = 20 * SECOND;

const waitOptionsSchema = z.strictObject({ timeout: durationSchema.default('30s') });

/** Resolves as soon as the run has ended, or with the open run after `timeout`, which is 30s by default. */
export type WaitForRun = (id: string, options?: z.input<typeof waitOptionsSchema>) => Promise<Run>;

/** A wait of any length, as a row of requests that each wait a while. */
export function waitThrough(get: (id: string, input: { wait: string }) => Promise<Run>): WaitForRun {
  return async (id, options = {}) => {
    for (let left = toMillis(parseInput(waitOptionsSchema, options).timeout); ; left -= WAIT_PER_REQUEST) {
      const run = await get(id, { wait: `${Math.min(left, WAIT_PER_REQUEST)}ms` });
      if (left <= WAIT_PER_REQUEST || !isOpen(run.status)) return run;
    }
  };
}
