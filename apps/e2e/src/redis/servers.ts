import { readFileSync } from 'node:fs';
import type { Redis } from 'ioredis';
import { cleanUpLater, connectRedis, eventually, startRedis, tempFolder } from '../support/index.ts';
import { launchSentinel } from '../support/sentinel.ts';

export async function startReplicated() {
  const primary = await startRedis({ args: ['--repl-diskless-sync-delay', '0'] });
  const { port, password } = primary;
  const args = ['--replicaof', '127.0.0.1', String(port), '--masterauth', password];
  const replica = await startRedis({ args, password });
  const redis = connectRedis(primary.url);
  await eventually(async () => (await redis.info('replication')).includes('state=online'));
  return { primary, replica };
}

export async function startSentinel(primary: { port: number; password: string }) {
  const sentinel = await launchSentinel(await tempFolder(), primary, 1500);
  cleanUpLater(() => sentinel.kill());
  return sentinel;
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
