import { once } from 'node:events';
import { TickwrightError, messageOf } from '@tickwright/core';
import { Redis, type RedisOptions } from 'ioredis';

export type Connection = Redis;

/** A URL, or a connection whose options are copied. One passed in is never used or closed by us. */
export type RedisSource = string | Redis;

/** A caller is waiting for a `prompt` connection, so it gives up. A `patient` one waits out an outage. */
export type Temper = 'prompt' | 'patient';

const REPLY_WITHIN = 1700;
const READY_WITHIN = 1000;

const optionsByTemper: Record<Temper, RedisOptions> = {
  // The retry limit drops a command that its caller has given up on, so that it cannot run much later.
  prompt: { commandTimeout: REPLY_WITHIN, maxRetriesPerRequest: 5 },
  patient: { commandTimeout: undefined, maxRetriesPerRequest: null },
};

export function connect(source: RedisSource, temper: Temper, onError: (error: Error) => void): Connection {
  const options: RedisOptions = {
    ...optionsByTemper[temper],
    keyPrefix: '',
    lazyConnect: false,
    enableOfflineQueue: true,
    autoResendUnfulfilledCommands: true,
    retryStrategy: (attempt) => Math.min(attempt * 50, 500),
    // After a failover the old primary answers READONLY: reconnect, and send the command again.
    reconnectOnError: (error) => (error.message.includes('READONLY') ? 2 : false),
  };
  const connection =
    typeof source === 'string' ? new Redis(checkedUrl(source), options) : source.duplicate(options);
  return connection.on('error', onError).setMaxListeners(0);
}

function checkedUrl(url: string): string {
  if (/^rediss?:\/\//.test(url) && URL.canParse(url)) return url;
  // The value is left out because it may hold a password.
  throw new TickwrightError(
    'invalid_request',
    'the Redis URL must look like redis://host:6379 or rediss://host:6379',
  );
}

/** Lets a short reconnect pass unnoticed, and refuses before anything is sent when Redis stays away. */
export async function requireReady(connection: Connection): Promise<void> {
  const signal = AbortSignal.timeout(READY_WITHIN);
  let cause: unknown;
  while (connection.status !== 'ready') {
    if (signal.aborted) {
      const detail = cause === undefined ? '' : ` (${messageOf(cause)})`;
      throw new TickwrightError('unavailable', `Redis is out of reach${detail}`, { cause });
    }
    await once(connection, 'ready', { signal }).catch((error: unknown) => {
      if (!signal.aborted) cause = error;
    });
  }
}

const OUTAGE =
  /^(LOADING|BUSY|READONLY|MISCONF|MASTERDOWN|CLUSTERDOWN|TRYAGAIN|NOREPLICAS) |timed out|is closed|max retries/;

/** Turns what ioredis throws in an outage into the problem that callers are promised. */
export function explainOutage(error: unknown): unknown {
  if (!(error instanceof Error) || error instanceof TickwrightError) return error;
  if (/\bOOM\b/.test(error.message)) {
    return new TickwrightError('unavailable', 'Redis is full; raise its maxmemory or shorten retention', {
      cause: error,
    });
  }
  return OUTAGE.test(error.message)
    ? new TickwrightError('unavailable', 'Redis is out of reach', { cause: error })
    : error;
}
