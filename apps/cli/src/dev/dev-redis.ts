import { mkdirSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { type LocalRedis, findFreePort, isPortFree, launchRedis } from '@tickwright/local-redis';
import { initState, isAlive, readState, statePath, writeState } from './state-folder.ts';

/** The Redis of a `dev` that was just killed needs a moment to write its data and go. */
const LEAVING_MS = 2000;
const POLL_MS = 100;

/**
 * The folder keeps one port, which is also its lock: Redis binds before it opens its data, so two
 * servers never share the files, and no crash can leave the lock held.
 */
async function claimPort(): Promise<number> {
  const port = Number(initState('redis-port', String(await findFreePort())));
  let wasStranger = false;
  for (let waited = 0; waited < LEAVING_MS; waited += POLL_MS) {
    if (await isPortFree(port)) return port;
    // Twice in a row, because our own Redis has the port a moment longer than its pid file.
    const isStranger = !isAlive(Number(readState('redis/redis.pid')));
    if (isStranger && wasStranger) {
      const other = await findFreePort();
      writeState('redis-port', String(other));
      return other;
    }
    wasStranger = isStranger;
    await sleep(POLL_MS);
  }
  throw new Error('another "tickwright dev" is running in this folder; stop it first');
}

export async function startDevRedis(): Promise<LocalRedis> {
  const dir = statePath('redis');
  mkdirSync(dir, { recursive: true, mode: 0o700 });
  const redis = await launchRedis({ dir, port: await claimPort(), args: ['--pidfile', 'redis.pid'] });
  // For a second worker or redis-cli.
  writeState('redis-url', redis.url);
  return redis;
}
