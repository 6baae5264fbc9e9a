import { vi } from 'vitest';

/** Calls `check` until it neither throws nor returns `false`, and gives its result. */
export function eventually<T>(check: () => T | Promise<T>, { timeout = 20_000, interval = 25 } = {}) {
  const attempt = async () => {
    const result = await check();
    if (result === false) throw new Error(`still false after ${timeout} ms: ${check.toString()}`);
    return result as Exclude<T, false>;
  };
  return vi.waitFor(attempt, { timeout, interval });
}
