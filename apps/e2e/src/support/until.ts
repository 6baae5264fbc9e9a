import { setTimeout as sleep } from 'node:timers/promises';

/** Waits for a truthy result, and gives it. For the global setup and scripts, which cannot import vitest for `eventually`. */
export async function until<T>(check: () => T | Promise<T>, timeout = 30_000) {
  const deadline = Date.now() + timeout;
  for (;;) {
    const result = await check();
    if (result) return result;
    if (Date.now() > deadline) throw new Error(`still false after ${timeout} ms: ${check.toString()}`);
    await sleep(25);
  }
}
