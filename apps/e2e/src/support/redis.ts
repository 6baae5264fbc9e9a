import { randomBytes } from 'node:crypto';
import { parseRedisUrl } from '@tickwright/engine';
import { launchRedis } from '@tickwright/local-redis';
import { Cluster, Redis } from 'ioredis';
import { inject } from 'vitest';
import { cleanUpLater, tempFolder } from './cleanup.ts';

/** The Redis that all test files share. Keep to a `uniquePrefix()` in it, and leave its settings alone. */
export const sharedRedisUrl = () => inject('redisUrl');

export const uniquePrefix = () => `t${randomBytes(6).toString('hex')}`;

/** On a Cluster, a store that names no number of partitions gets one for each primary. */
export const defaultPartitions = (url: string) => (parseRedisUrl(url).topology === 'cluster' ? 3 : undefined);

/** Stands in for a plain connection, with a KEYS that covers every primary. */
function connectCluster({ nodes, options }: ReturnType<typeof parseRedisUrl>) {
  const cluster = new Cluster(nodes, { redisOptions: options });
  const keys = async (pattern: string) => {
    await cluster.ping();
    return (await Promise.all(cluster.nodes('master').map((node) => node.keys(pattern)))).flat();
  };
  return Object.assign(cluster, { keys }) as unknown as Redis;
}

/** A plain connection, for looking at or backdating records. */
export function connectRedis(url = sharedRedisUrl()) {
  const address = parseRedisUrl(url);
  const { topology, nodes, options } = address;
  const redis =
    topology === 'cluster'
      ? connectCluster(address)
      : new Redis({ ...options, ...(topology === 'sentinel' ? { sentinels: nodes } : nodes[0]) });
  // Tests stop servers on purpose; a command that fails still rejects.
  redis.on('error', () => {});
  cleanUpLater(() => redis.disconnect());
  return redis;
}

/** A server of the test's own, which it may stop, fill or misconfigure. */
export async function startRedis({ args = [], ...given }: { args?: string[]; password?: string } = {}) {
  let dir = await tempFolder();
  let server = await launchRedis({ dir, args, ...given });
  cleanUpLater(() => server.kill());
  const { url, port, password } = server;
  return {
    url,
    port,
    password,
    signal: (signal: NodeJS.Signals) => void process.kill(server.pid, signal),
    stop: () => server.stop(),
    kill: () => server.kill(),
    /** Stops the server if it runs, and starts it again at the same address. */
    async restart({ keepData = true } = {}) {
      await server.stop();
      if (!keepData) dir = await tempFolder();
      server = await launchRedis({ dir, port, password, args });
    },
  };
}
