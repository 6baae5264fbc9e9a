import { TickwrightError, messageOf } from '@tickwright/core';

const OUTAGE =
  /^(LOADING|BUSY|READONLY|MISCONF|MASTERDOWN|CLUSTERDOWN|TRYAGAIN|NOREPLICAS) |timed out|is closed|connection close|max retries|Cluster redirections|startup nodes/;
const BAD_LOGIN = /\b(WRONGPASS|NOAUTH)\b/;

/** ioredis wraps what a Cluster node said. */
export function rootOf(error: unknown): unknown {
  return (error as { lastNodeError?: unknown } | undefined)?.lastNodeError ?? error;
}

export function isBadLogin(error: unknown): boolean {
  return BAD_LOGIN.test(messageOf(rootOf(error)));
}

/** Redis, or a proxy before it, lacks the command or denies it to this user. */
export function isRefusedCommand(error: unknown): boolean {
  return /^NOPERM |(unknown|unsupported) command|not (allowed|supported)|is disabled/i.test(messageOf(error));
}

export function isOutage(error: unknown): boolean {
  if (error instanceof TickwrightError) return error.code === 'unavailable';
  return error instanceof Error && OUTAGE.test(error.message);
}

/** What a connection's error means. */
export function headlineOf(error: unknown): string {
  if (isBadLogin(error)) return 'Redis refused the user name or password';
  return /certificate/i.test(messageOf(rootOf(error)))
    ? 'a TLS certificate was refused on the way to Redis'
    : 'Redis is out of reach';
}

export function outageOf(cause: unknown): TickwrightError {
  const detail = cause === undefined ? '' : ` (${messageOf(rootOf(cause))})`;
  return new TickwrightError('unavailable', headlineOf(cause) + detail, { cause });
}

/** Turns what ioredis throws in an outage into the problem that callers are promised. */
export function explainOutage(error: unknown): unknown {
  if (!(error instanceof Error) || error instanceof TickwrightError) return error;
  if (/\bOOM\b/.test(error.message)) {
    return new TickwrightError('unavailable', 'Redis is full; raise its maxmemory or shorten retention', {
      cause: error,
    });
  }
  return isOutage(error) || isBadLogin(error)
    ? new TickwrightError('unavailable', headlineOf(error), { cause: error })
    : error;
}
