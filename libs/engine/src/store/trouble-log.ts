import { messageOf } from '@tickwright/core';
import type { Logger } from 'pino';

const QUIET_FOR = 10_000;

export type ReportTrouble = (what: string, error: unknown, ids?: Record<string, string>) => void;

/** Logs each kind of trouble once in a while with a count, so that an outage does not flood the log. */
export function troubleLog(log: Logger): ReportTrouble {
  const kinds = new Map<string, { quietUntil: number; repeats: number }>();
  return (what, error, ids) => {
    const kind = kinds.get(what);
    if (kind && performance.now() < kind.quietUntil) {
      kind.repeats += 1;
      return;
    }
    kinds.set(what, { quietUntil: performance.now() + QUIET_FOR, repeats: 0 });
    // Only the message: ioredis attaches the command's arguments, which can be a password or users' data.
    log.error({ ...ids, error: messageOf(error), ...(kind?.repeats ? { repeats: kind.repeats } : {}) }, what);
  };
}
