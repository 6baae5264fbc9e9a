import { once } from 'node:events';
import type { Settings } from '@tickwright/core';
import { Cluster, type ClusterOptions, Redis, type RedisOptions } from 'ioredis';
import { heedDeadlines, setDeadline } from './deadline.ts';
import { outageOf } from './outage.ts';
import { type RedisAddress, parseRedisUrl } from './redis-url.ts';
import type { RetryMode } from './store.ts';

export type Connection = Redis | Cluster;

/** A URL, or a connection whose options are copied. One passed in is never used or closed by us. */
export type RedisSource = string | Connection;

export type Connect = (retryMode: RetryMode) => Connection;

const REPLY_WITHIN = 1700;
const READY_WITHIN = 1000;
/** A socket that owes a reply and stays silent for this long is replaced. No command may block for longer. */
export const SHORTEST_SILENCE = 3000;

/** A connection that is passed in may have options that change keys, the shape of replies, or who answers. */
const AS_THE_STORE_EXPECTS = {
  keyPrefix: '',
  stringNumbers: false,
  replyMapping: 'legacy',
  enableAutoPipelining: false,
  autoResubscribe: true,
  blockingTimeout: undefined,
  monitor: false,
  role: 'master',
} as const satisfies RedisOptions;

const backOff = (attempt: number): number => Math.min(attempt * 50, 500);

/** Not `instanceof`: a connection that is passed in may come from another copy of ioredis. */
export function isCluster(connection: Connection): connection is Cluster {
  return connection.isCluster;
}

/** Reads the source once, so that a bad URL is refused at the start, and gives the way to open connections. */
export function connector(source: RedisSource, settings: Settings, onError: (error: Error) => void): Connect {
  const target = typeof source === 'string' ? parseRedisUrl(source) : source;
  return (retryMode) => {
    const options: RedisOptions = {
      ...optionsFor(retryMode, settings),
      // After a failover the old primary answers READONLY: reconnect, and send the command again.
      reconnectOnError(error) {
        if (!/\bREADONLY\b/.test(error.message)) return false;
        onError(error);
        return 2;
      },
    };
    const connection = open(target, options, clusterOptionsFor(retryMode));
    if (retryMode === 'prompt') heedDeadlines(connection);
    // Not 0, to which BullMQ would add its own few.
    connection.on('error', onError).on('node error', onError).setMaxListeners(Infinity);
    if (!isCluster(connection))
      connection.on('connecting', () => setImmediate(ignoreLaterErrors, connection));
    return connection;
  };
}

/** ioredis hears a socket's first error only, and a TLS handshake that fails while we close it has two. */
function ignoreLaterErrors({ stream }: Partial<Redis>): void {
  stream?.on('error', () => undefined);
}

function optionsFor(retryMode: RetryMode, { lease }: Settings): RedisOptions {
  const isPrompt = retryMode === 'prompt';
  return {
    commandTimeout: isPrompt ? REPLY_WITHIN : undefined,
    // The limit drops a command that its caller has given up on, so that it cannot run much later.
    maxRetriesPerRequest: isPrompt ? 5 : null,
    socketTimeout: Math.max(SHORTEST_SILENCE, isPrompt ? 0 : Math.ceil(lease / 3)),
    connectTimeout: SHORTEST_SILENCE,
    ...AS_THE_STORE_EXPECTS,
    enableOfflineQueue: true,
    autoResendUnfulfilledCommands: true,
    // Without it, a connection stays with an old primary that is still up.
    failoverDetector: true,
    sentinelCommandTimeout: REPLY_WITHIN,
    sentinelRetryStrategy: backOff,
  };
}

function clusterOptionsFor(retryMode: RetryMode): ClusterOptions {
  return {
    // Each try at a primary that is down counts as a redirection.
    maxRedirections: retryMode === 'prompt' ? 16 : Number.MAX_SAFE_INTEGER,
    commandTimeoutIncludesOfflineQueue: true,
    clusterRetryStrategy: backOff,
    clusterNodeRetryStrategy: null,
    slotsRefreshTimeout: REPLY_WITHIN,
    scaleReads: 'master',
    keyPrefix: '',
    enableAutoPipelining: false,
    lazyConnect: false,
    enableOfflineQueue: true,
  };
}

function open(target: RedisAddress | Connection, options: RedisOptions, cluster: ClusterOptions): Connection {
  const single = { ...options, lazyConnect: false, retryStrategy: backOff };
  if (!('topology' in target)) {
    return isCluster(target)
      ? target.duplicate([], { ...cluster, redisOptions: { ...target.options.redisOptions, ...options } })
      : target.duplicate(single);
  }
  switch (target.topology) {
    case 'single':
      return new Redis({ ...target.nodes[0], ...target.options, ...single });
    case 'sentinel':
      return new Redis({ sentinels: [...target.nodes], ...target.options, ...single });
    case 'cluster':
      return new Cluster(target.nodes, {
        ...cluster,
        // A certificate names the host, so ioredis must not replace it with an address.
        dnsLookup: (host, resolved) => resolved(null, host),
        redisOptions: { ...target.options, ...options },
      });
  }
}

export function primariesOf(connection: Connection): Redis[] {
  return isCluster(connection) ? connection.nodes('master') : [connection];
}

/** Lets a short reconnect pass unnoticed, and refuses before anything is sent when Redis stays away. */
export async function requireReady(connection: Connection): Promise<void> {
  const signal = AbortSignal.timeout(READY_WITHIN);
  const deadline = performance.now() + REPLY_WITHIN;
  let cause: unknown;
  while (connection.status !== 'ready') {
    if (signal.aborted) throw outageOf(cause);
    await once(connection, 'ready', { signal }).catch((error: unknown) => {
      if (!signal.aborted) cause = error;
    });
  }
  // The floor is for a process that was itself held up.
  setDeadline(connection, Math.max(deadline - performance.now(), REPLY_WITHIN - READY_WITHIN));
}
