import { createEngine, parseRedisUrl } from '@tickwright/engine';
import { Cluster } from 'ioredis';
import { beforeAll, expect, test } from 'vitest';
import { launchCluster } from '../support/cluster.ts';
import { NOOP, cleanUpLater, createIdleWorld, createWorld, noop, tempFolder } from '../support/index.ts';
import { addDocumentedUser, denialsOf } from './servers.ts';
import { prepareStorm } from './storm.ts';

let cluster: Awaited<ReturnType<typeof launchCluster>>;
beforeAll(async () => {
  cluster = await launchCluster(await tempFolder());
  cleanUpLater(cluster.kill);
});

test('the start is refused for one evicting primary, a plain URL and a wrong password', async () => {
  const start = (url) => createWorld({ url }).engine.start();
  for (const { redis } of cluster.primaries) {
    await redis.config('SET', 'maxmemory-policy', 'allkeys-lru');
    await expect(start(cluster.url)).rejects.toThrow('maxmemory-policy allkeys-lru');
    await redis.config('SET', 'maxmemory-policy', 'noeviction');
  }
  await expect(start(cluster.primaries[0].url)).rejects.toThrow('must start with redis+cluster://');
  const engine = createEngine({ redis: cluster.url.replace('@', 'x@'), logger: createWorld().logger });
  cleanUpLater(() => engine.close());
  await expect(engine.start()).rejects.toThrow('Redis refused the user name or password');
  for (const { redis } of cluster.primaries) await redis.call('ACL', 'LOG', 'RESET');
});

test('nothing is written to a partition while its slot is split between two primaries', async () => {
  const world = await createIdleWorld({ noop }, { url: cluster.url, partitions: 1 });
  const [target, , source] = cluster.primaries;
  const slot = await source.redis.cluster('KEYSLOT', world.bases[0]);
  await target.redis.cluster('SETSLOT', slot, 'IMPORTING', source.id);
  await source.redis.cluster('SETSLOT', slot, 'MIGRATING', target.id);
  await expect(world.register(NOOP)).rejects.toMatchObject({ code: 'unavailable' });
  expect(await target.redis.cluster('COUNTKEYSINSLOT', slot)).toBe(0);
  for (const { redis } of [source, target]) await redis.cluster('SETSLOT', slot, 'STABLE');
  await world.register(NOOP);
});

test('a storm loads all three primaries, and survives the failover of one', async () => {
  const [doomed] = cluster.primaries;
  const replica = await cluster.addReplica(doomed);
  for (const { redis } of [...cluster.primaries, replica]) await addDocumentedUser(redis);
  const { nodes } = parseRedisUrl(cluster.url);
  const redisOptions = { username: 'tickwright', password: 'password' };
  const given = new Cluster(nodes, { redisOptions, lazyConnect: true });
  const world = createWorld({ url: cluster.url, prefix: 'tw', partitions: 6, lease: '6s' });
  const storm = await prepareStorm(world, { redis: given });
  const held = await Promise.all(cluster.primaries.map(({ redis }) => redis.keys('tw:*:tasks-by-id')));
  expect(held.map((keys) => keys.length)).toEqual([2, 2, 2]);

  await storm.survive(() => doomed.kill());
  expect(await replica.redis.info('replication')).toContain('role:master');
  expect(await denialsOf(replica.redis)).toEqual([]);
  expect(given.status).toBe('wait');
});
