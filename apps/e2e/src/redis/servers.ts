import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { findFreePort, startServer } from '@tickwright/local-redis';
import type { Redis } from 'ioredis';
import { cleanUpLater, connectRedis, eventually, startRedis, tempFolder } from '../support/index.ts';

export async function startReplicated() {
  const primary = await startRedis({ args: ['--repl-diskless-sync-delay', '0'] });
  const { port, password } = primary;
  const args = ['--replicaof', '127.0.0.1', String(port), '--masterauth', password];
  const replica = await startRedis({ args, password });
  const redis = connectRedis(primary.url);
  await eventually(async () => (await redis.info('replication')).includes('state=online'));
  return { primary, replica };
}

export const SENTINEL_PASSWORD = 'the-password-of-the-sentinels';

/** It watches `primary` under the name `main`, and decides alone. */
export async function startSentinel(primary: { port: number; password: string }) {
  const [dir, port] = [await tempFolder(), await findFreePort()];
  const config = `
    bind 127.0.0.1
    port ${port}
    requirepass ${SENTINEL_PASSWORD}
    sentinel monitor main 127.0.0.1 ${primary.port} 1
    sentinel auth-pass main ${primary.password}
    sentinel down-after-milliseconds main 1500
    sentinel failover-timeout main 3000`;
  writeFileSync(join(dir, 'sentinel.conf'), config);
  const server = await startServer({ dir, args: ['sentinel.conf', '--sentinel'], readyWhen: '+slave' });
  cleanUpLater(() => server.kill());
  return { ...server, address: `127.0.0.1:${port}` };
}

/** Creates the user that the manual gives, as `tickwright:password`. */
export function addDocumentedUser(redis: Redis) {
  const page = readFileSync(new URL('../../../../docs/redis.md', import.meta.url), 'utf8');
  return redis.call('ACL', .../^ACL (SETUSER .+)$/m.exec(page)![1]!.split(' '));
}

/** The commands, keys and channels that Redis has denied to any user. */
export async function denialsOf(redis: Redis) {
  const entries = (await redis.call('ACL', 'LOG')) as string[][];
  return entries.map((entry) => entry[entry.indexOf('object') + 1]);
}
