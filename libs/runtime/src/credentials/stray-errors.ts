import { inspect } from 'node:util';
import type { RedactText } from './redaction.ts';

/** Redacts an error in place. An object that it only points to may be in use, so that is replaced and never changed. */
export function redactError(error: unknown, redactText: RedactText, seen = new Set<unknown>()): void {
  if (typeof error !== 'object' || error === null || seen.has(error)) return;
  seen.add(error);
  for (const name of new Set(['stack', 'message', ...Reflect.ownKeys(error)])) {
    const value: unknown = Reflect.get(error, name);
    for (const inner of [value].flat()) if (inner instanceof Error) redactError(inner, redactText, seen);
    const text = typeof value === 'string' ? value : inspect(value, { depth: 8, maxStringLength: null });
    const clean = redactText(text);
    if (clean === text) continue;
    const copy = typeof value === 'string' ? clean : (redactedCopy(value, redactText) ?? clean);
    Reflect.defineProperty(error, name, { value: copy, configurable: true, writable: true });
  }
}

/** Undefined for what JSON cannot copy, such as a request with its socket. */
function redactedCopy(value: unknown, redactText: RedactText): unknown {
  try {
    return JSON.parse(redactText(JSON.stringify(value)));
  } catch {
    return undefined;
  }
}

/** Gives a function that puts redaction ahead of the process's own handlers of uncaught errors, and of Node's report. */
export function strayErrorGuard(redactText: RedactText): () => void {
  const redact = (error: unknown): void => {
    try {
      redactError(error, redactText);
    } catch {
      // An error that cannot be read must still reach its handlers.
    }
  };
  const onRejection = (reason: unknown): void => {
    redact(reason);
    // Any listener keeps a rejection from ending the process, and this one must not be the cause of that.
    if (process.listenerCount('unhandledRejection') > 1) return;
    process.off('unhandledRejection', onRejection);
    // eslint-disable-next-line @typescript-eslint/prefer-promise-reject-errors -- It is passed on as it came.
    void Promise.reject(reason);
  };
  return () => {
    if (!process.listeners('uncaughtExceptionMonitor').includes(redact))
      process.prependListener('uncaughtExceptionMonitor', redact);
    if (!process.listeners('unhandledRejection').includes(onRejection))
      process.prependListener('unhandledRejection', onRejection);
  };
}
