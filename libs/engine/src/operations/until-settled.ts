import { TickwrightError } from '@tickwright/core';

const TRIES = 50;

/** Reads, decides and writes again for as long as `attempt` says that another writer came between. */
export async function untilSettled<Result>(
  kind: 'task' | 'rewake',
  attempt: () => Promise<Result | undefined>,
): Promise<Result> {
  for (let tries = 0; tries < TRIES; tries += 1) {
    const result = await attempt();
    if (result !== undefined) return result;
  }
  throw new TickwrightError('unavailable', `the ${kind} keeps being changed by other callers; try again`);
}
