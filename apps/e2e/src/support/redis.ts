import { randomBytes } from 'node:crypto';
import { launchRedis } from '@tickwright/local-redis';
import { Redis } from 'ioredis';
import { inject } from 'vitest';
import { cleanUpLater, tempFolder } from './cleanup.ts';

/** The Redis that all test files share. Keep to a `uniquePrefix()` in it, and leave its settings alone. */
export const sharedRedisUrl = () => inject('redisUrl');

export const uniquePrefix = () => `t${randomBytes(6).toString('hex')}`;

/** A plain connection, for looking at or backdating records. */
export function connectRedis(url = sharedRedisUrl()) {
  const redis = new Redis(url);
  // Tests stop servers on purpose; a command that fails still rejects.
  redis.on('error', () => {});
  cleanUpLater(() => redis.disconnect());
  return redis;
}

/** A server of the test's own, which it may stop, fill or misconfigure. */
export async function startRedis({ args = [] }: { args?: string[] } = {}) {
  let dir = await tempFolder();
  let server = await launchRedis({ dir, args });
  cleanUpLater(() => server.kill());
  const { url, port, password } = server;
  return {
    url,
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
