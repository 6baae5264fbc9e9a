import { readFileSync, writeFileSync } from 'node:fs';
import { PermanentError, RetryAfterError } from '@tickwright/runtime';
import { expect, test } from 'vitest';
import { NOOP, configWith, createIdleWorld, createWorld, eventually, noop } from '../support/index.ts';

const FIXTURE = new URL('format-2.json', import.meta.url);

const tools = {
  noop,
  echo: { run: (input) => input },
  flaky: {
    run: (_input, { attempt }) => (attempt === 1 ? Promise.reject(new PermanentError('no')) : 'mended'),
  },
  later: { run: () => Promise.reject(new RetryAfterError('429', '3000d')) },
};

/** For each type of key, the command that reads it and the one that writes back what was read. */
const COMMANDS = {
  string: { read: ['get'], write: (value) => ['set', value] },
  hash: { read: ['hgetall'], write: (value) => ['hset', value] },
  list: { read: ['lrange', 0, -1], write: (value) => ['rpush', value] },
  zset: { read: ['zrange', 0, -1, 'WITHSCORES'], write: (value) => ['zadd', value.flat().toReversed()] },
};

async function viewOf({ engine }) {
  const [tasks, runs, runtimes, owner] = await Promise.all([
    engine.tasks.list(),
    engine.runs.list(),
    engine.runtimes.list(),
    engine.owners.get('user:alice'),
  ]);
  return JSON.parse(
    JSON.stringify({ tasks: tasks.items, runs: runs.items, runtimes: runtimes.items, owner }),
  );
}

async function recordFixture() {
  const world = await createIdleWorld(tools, { historyAge: '3000d', partitions: 1 });
  const worker = await world.start();
  const owner = 'user:alice';
  await world.engine.owners.update(owner, { taskQuota: 5 });
  const daily = await world.register([{ tool: 'echo', params: { list: [], text: '작업' } }], {
    owner,
    key: 'daily',
  });
  await world.fire(daily, 3);
  await world.settled(daily, 2);
  await world.tasks.pause(daily.id, { reason: 'holiday' });
  await world.settled(await world.register(NOOP, { schedule: { at: 'now' } }));

  const schedule = { cron: '0 7 29 2 *', timezone: 'Asia/Seoul', maxRuns: 9 };
  const failing = await world.register([...NOOP, { id: 'second', tool: 'flaky' }], { owner, schedule });
  await world.ended(await world.tasks.run(failing.id));
  await world.tasks.update(failing.id, { routine: NOOP });
  const waiting = await world.register([{ tool: 'later' }], { schedule, overlap: 'queue' });
  const { id } = await world.tasks.run(waiting.id);
  await eventually(async () => (await world.engine.runs.get(id)).status === 'WAITING');
  await world.tasks.run(waiting.id);
  await worker.close();

  const base = world.keyOf(id, '');
  const keys = {};
  for (const key of (await world.redis.keys(`${base}*`)).sort()) {
    if (/:(bull:|reply:|activity|reachable|workers)/.test(key)) continue;
    const type = await world.redis.type(key);
    const [verb, ...args] = COMMANDS[type].read;
    keys[key.slice(base.length)] = { type, value: await world.redis[verb](key, ...args) };
  }
  writeFileSync(FIXTURE, JSON.stringify({ keys, view: await viewOf(world) }));
}

// RECORD_FORMAT=1 writes the fixture anew. A format that has been released keeps its fixture for good.
test('what format 2 stored reads the same, and its runs go on', async () => {
  if (process.env.RECORD_FORMAT) await recordFixture();
  const { keys, view } = JSON.parse(readFileSync(FIXTURE, 'utf8'));
  const world = createWorld({ historyAge: '3000d', partitions: 1 });
  for (const [name, { type, value }] of Object.entries(keys)) {
    const [verb, content] = COMMANDS[type].write(value);
    await world.redis[verb](`${world.settings.prefix}:{0}:${name}`, content);
  }
  expect(await viewOf(world)).toMatchObject(view);

  const runWith = (wanted) => view.runs.find(({ status }) => status === wanted);
  await world.startWorker(configWith({ ...tools, later: noop }));
  const resumed = await world.ended(await world.engine.runs.resume(runWith('PARTIAL').id));
  expect(resumed.steps).toMatchObject([{ attempts: 1 }, { output: 'mended' }]);
  await world.engine.runs.cancel(runWith('WAITING').id);
  expect((await world.ended(runWith('QUEUED'))).startedAt).not.toBeNull();
});

test.each([
  ['a newer format', { format: 3 }, {}, 'upgrade Tickwright'],
  ['a format that no release wrote', { format: 1 }, {}, 'use an empty Redis'],
  ['another number of partitions', { format: 2 }, { partitions: 2 }, 'TICKWRIGHT_PARTITIONS'],
])('a store with %s is refused by the engine and the worker', async (_name, meta, settings, message) => {
  const world = createWorld(settings);
  const key = `${world.settings.prefix}:{0}:meta`;
  await world.redis.hset(key, { ...meta, partitions: 1 });
  await expect(world.register(NOOP)).rejects.toThrow(message);
  await expect(world.startWorker(configWith({ noop }))).rejects.toThrow(message);
  expect(await world.redis.hgetall(key)).toEqual({ format: String(meta.format), partitions: '1' });
});
