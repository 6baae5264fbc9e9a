import type { TickwrightError } from '@tickwright/core';
import type { Connection } from './options.ts';
import { explainFailure } from './send.ts';

const FIRST_DELAY = 200;
const LONGEST_DELAY = 5000;

export function isPassing({ code }: TickwrightError): boolean {
  return code === 'unavailable' || code === 'rate_limited';
}

/** Doubles with each failure. The random part keeps clients that failed together from returning together. */
export function backOff(failures: number, signal?: AbortSignal): Promise<void> {
  const delay = Math.min(FIRST_DELAY * 2 ** failures, LONGEST_DELAY) * (0.75 + Math.random() / 2);
  return new Promise((resolve) => {
    const wake = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', wake);
      resolve();
    };
    const timer = setTimeout(wake, signal?.aborted ? 0 : delay);
    signal?.addEventListener('abort', wake);
  });
}

export async function withRetries<Result>(
  connection: Connection,
  attempt: () => Promise<Result>,
): Promise<Result> {
  for (let failures = 0; ; failures++) {
    try {
      return await attempt();
    } catch (thrown) {
      const error = explainFailure(connection, thrown);
      if (failures >= connection.retries || !isPassing(error)) throw error;
    }
    await backOff(failures);
  }
}
