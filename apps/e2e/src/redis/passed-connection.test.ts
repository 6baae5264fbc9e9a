import { createEngine, parseRedisUrl } from '@tickwright/engine';
import { Cluster, Redis } from 'ioredis';
import { expect, test } from 'vitest';
import { NOOP, RUNTIME, cleanUpLater, configWith, createWorld, noop, outline } from '../support/index.ts';

test.each([
  { stringNumbers: true },
  { keyPrefix: 'app:' },
  { protocol: 3, replyMapping: 'resp3' },
  { protocol: 2 },
  { enableAutoPipelining: true },
  { enableOfflineQueue: false, maxRetriesPerRequest: 0, commandTimeout: 1, blockingTimeout: 1 },
  { monitor: true },
])('an ioredis with %j serves the same store as its URL', async (given) => {
  const world = createWorld();
  const { topology, nodes, options } = parseRedisUrl(world.url);
  const redis =
    topology === 'cluster'
      ? new Cluster(nodes, { lazyConnect: true, redisOptions: { ...options, ...given } })
      : new Redis({
          ...(topology === 'sentinel' ? { sentinels: nodes } : nodes[0]),
          ...options,
          ...given,
          lazyConnect: true,
        });
  const engine = createEngine({ redis, settings: world.settings, logger: world.logger });
  cleanUpLater(() => engine.close());
  await world.startWorker(configWith({ noop }), { redis });

  const task = await engine.tasks.register({
    name: 'test',
    runtime: RUNTIME,
    schedule: { cron: world.cron },
    routine: [{ sleep: '20ms' }, ...NOOP],
  });
  await world.fire(task);
  expect(outline(await world.settled(task))).toEqual(['SUCCESS']);
  expect(await engine.tasks.history(task.id)).toEqual(await world.engine.tasks.history(task.id));
  expect(world.logs.filter(({ level }) => level >= 50)).toEqual([]);
});
