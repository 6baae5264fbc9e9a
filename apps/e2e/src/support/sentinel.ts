import { mkdtemp, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { findFreePort, launchRedis, startServer } from '@tickwright/local-redis';
import { Redis } from 'ioredis';
import { until } from './until.ts';

export const SENTINEL_PASSWORD = 'the-password-of-the-sentinels';

/** It watches `primary`, which must have a replica, under the name `main`, and decides alone. */
export async function launchSentinel(
  dir: string,
  primary: { port: number; password: string },
  downAfterMs: number,
) {
  const port = await findFreePort();
  const config = `
    bind 127.0.0.1
    port ${port}
    requirepass ${SENTINEL_PASSWORD}
    sentinel monitor main 127.0.0.1 ${primary.port} 1
    sentinel auth-pass main ${primary.password}
    sentinel down-after-milliseconds main ${downAfterMs}
    sentinel failover-timeout main ${2 * downAfterMs}`;
  await writeFile(join(dir, 'sentinel.conf'), config);
  const server = await startServer({ dir, args: ['sentinel.conf', '--sentinel'], readyWhen: '+slave' });
  return { ...server, address: `127.0.0.1:${port}` };
}

/** A primary and its replica on loopback. Resolves once the replica has the primary's data. */
export async function launchReplicated(folder: string) {
  const newDir = () => mkdtemp(join(folder, 'node-'));
  const primary = await launchRedis({ dir: await newDir(), args: ['--repl-diskless-sync-delay', '0'] });
  const { port, password } = primary;
  const args = ['--replicaof', '127.0.0.1', String(port), '--masterauth', password];
  const replica = await launchRedis({ dir: await newDir(), password, args });
  const redis = new Redis(primary.url);
  await until(async () => (await redis.info('replication')).includes('state=online'));
  redis.disconnect();
  return { primary, kill: () => Promise.all([replica.kill(), primary.kill()]) };
}

/** A primary, a replica and a Sentinel that is too patient to fail over because the machine is busy. */
export async function launchSentinelDeployment(folder: string) {
  const { primary, kill } = await launchReplicated(folder);
  const sentinel = await launchSentinel(folder, primary, 60_000);
  return {
    url: `redis+sentinel://:${primary.password}@${sentinel.address}/main?sentinelPassword=${SENTINEL_PASSWORD}`,
    kill: () => Promise.all([sentinel.kill(), kill()]),
  };
}
