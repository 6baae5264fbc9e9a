// The engine leans on these parts of BullMQ and ioredis, which have no public equivalent. That is why both are pinned.
import { readFileSync } from 'node:fs';
import { once } from 'node:events';
import { Queue, Worker } from 'bullmq';
import { Cluster, Command, Redis } from 'ioredis';
import { describe, expect, test } from 'vitest';
import { cleanUpLater, connectRedis, eventually, startRedis } from '../support/index.ts';

test('both are pinned to one version', () => {
  const { dependencies } = JSON.parse(
    readFileSync(new URL('../../../../package.json', import.meta.url), 'utf8'),
  );
  for (const name of ['bullmq', 'ioredis']) expect(dependencies[name]).toMatch(/^\d+\.\d+\.\d+$/);
});

describe('BullMQ', () => {
  async function open() {
    const { port, password, url } = await startRedis();
    const options = { connection: { host: '127.0.0.1', port, password } };
    const queue = new Queue('contract', options);
    const worker = new Worker('contract', null, options);
    cleanUpLater(() => Promise.all([queue.close(), worker.close(true)]));
    return { queue, worker, redis: connectRedis(url) };
  }

  test('keeps a job in a hash with its times, a delayed one in a set, and events in a stream', async () => {
    const { queue, worker, redis } = await open();
    const times = () => redis.hmget(queue.toKey('a'), 'timestamp', 'finishedOn');
    await queue.add('job', {}, { jobId: 'a' });
    await queue.add('job', {}, { jobId: 'b', delay: 60_000 });
    expect(await times()).toEqual([expect.any(String), null]);
    await (await worker.getNextJob('token')).moveToCompleted('done', 'token', false);
    expect(await times()).toEqual([expect.any(String), expect.any(String)]);
    expect(await redis.zrange(queue.toKey('delayed'), '0', '-1')).toEqual(['b']);
    expect(await redis.type(queue.toKey('events'))).toBe('stream');
  });

  test("names a scheduler's job after its tick, which is also its prevMillis", async () => {
    const { queue } = await open();
    await queue.upsertJobScheduler('leap', { pattern: '0 0 29 2 *' });
    const { next } = await queue.getJobScheduler('leap');
    expect((await queue.getJob(`repeat:leap:${next}`)).opts.prevMillis).toBe(next);
  });

  test('blocks on its marker, on a connection of its own that can be closed', async () => {
    const { worker, redis } = await open();
    const isBlocked = async () => (await redis.info('clients')).includes('blocked_clients:1');
    expect(await worker.getNextJob('token', { block: false })).toBeUndefined();
    const waiting = worker.getNextJob('token');
    await eventually(isBlocked);
    await redis.zadd(worker.toKey('marker'), 0, '0');
    expect(await redis.zcard(worker.toKey('marker'))).toBe(0);
    await waiting;

    expect(worker.maximumBlockTimeout).toBeGreaterThan(0);
    const blocking = await worker.backend.blockingClient;
    expect(blocking.status).toBe('ready');
    await worker.lockManager.close();
    await worker.backend.close(true);
    await eventually(() => blocking.status === 'end');
  });
});

describe('ioredis', () => {
  test('sends through sendCommand, and times a command out through reject, by its first timeout', async () => {
    const { port, password } = await startRedis();
    const redis = new Redis({ host: '127.0.0.1', port, password, commandTimeout: 600_000 });
    cleanUpLater(() => redis.disconnect());
    await once(redis, 'ready');
    expect(redis.stream.remotePort).toBe(port);
    const send = redis.sendCommand.bind(redis);
    redis.sendCommand = (command, ...rest) => {
      const { reject } = command;
      command.reject = (error) => reject(new Error(`seen: ${error.message}`));
      command.setTimeout(10);
      return send(command, ...rest);
    };
    await expect(redis.blpop('nothing', 0)).rejects.toThrow(/^seen: .*timed out/);
  });

  test("gives a key's slot, and a Cluster node's own error as lastNodeError", async () => {
    // The example of the Redis Cluster specification: the CRC16 of this text is 0x31c3.
    expect(new Command('get', ['123456789']).getSlot()).toBe(0x31c3);
    const { port, password } = await startRedis();
    const cluster = new Cluster([{ host: '127.0.0.1', port }], { redisOptions: { password } });
    cleanUpLater(() => cluster.disconnect());
    const [error] = await once(cluster, 'error');
    cluster.on('error', () => {});
    expect(error.lastNodeError.message).toContain('cluster support disabled');
  });
});
