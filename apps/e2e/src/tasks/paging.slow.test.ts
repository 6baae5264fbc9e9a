import { PermanentError } from '@tickwright/runtime';
import { expect, test } from 'vitest';
import { NOOP, RUNTIME, configWith, createWorld, eventually, noop } from '../support/index.ts';

/** The ids on each page, to the end of the list. */
async function pagesOf(list, input = {}) {
  const pages = [];
  let cursor;
  do {
    const page = await list({ ...input, cursor });
    pages.push(page.items.map(({ id }) => id));
    cursor = page.nextCursor;
  } while (cursor);
  return pages;
}

test('a page of large runs ends at its size limit, and the next goes on from there', async () => {
  const world = createWorld({ maxPageBytes: 250_000 });
  const { runs, tasks } = world.engine;
  await world.startWorker(configWith({ large: { run: () => 'x'.repeat(100_000) }, small: { run: () => 1 } }));
  const task = await world.register([{ tool: 'large' }, { tool: 'small' }], { keepOutputs: 'full' });
  const ids = [];
  while (ids.length < 7) ids.unshift((await world.ended(await tasks.run(task.id))).id);

  const expected = [ids.slice(0, 3), ids.slice(3, 6), ids.slice(6)];
  expect(await pagesOf(runs.list, { limit: 1000 })).toEqual(expected);
  expect(await pagesOf((input) => tasks.history(task.id, input))).toEqual(expected);
  // What a filter drops was read all the same.
  expect(await pagesOf((input) => tasks.history(task.id, input), { status: 'FAILURE' })).toEqual([
    [],
    [],
    [],
  ]);
});

test('a page of large tasks ends at its size limit', async () => {
  const world = createWorld({ maxPageBytes: 150_000 });
  await world.startWorker(configWith({ noop }));
  const routine = [{ ...NOOP[0], params: { text: 'x'.repeat(100_000) } }];
  const ids = [];
  while (ids.length < 4) ids.unshift((await world.register(routine)).id);
  expect(await pagesOf(world.engine.tasks.list)).toEqual([ids.slice(0, 2), ids.slice(2)]);
});

test('keys, runtimes and workers take limit and cursor like any list', async () => {
  const world = createWorld();
  const { keys, runtimes, workers } = world.engine;
  for (const id of [RUNTIME, 'agent:작업', 'agent:a']) {
    await world.startWorker({ runtimes: [{ id, tools: { noop } }] });
    await keys.create({ role: 'viewer' });
  }
  for (const { list } of [keys, runtimes, workers]) {
    const [all] = await pagesOf(list);
    expect(all).toHaveLength(3);
    expect(await pagesOf(list, { limit: 2 })).toEqual([all.slice(0, 2), all.slice(2)]);
    expect(await pagesOf(list, { limit: 3 })).toEqual([all]);
  }

  const first = await keys.list({ limit: 1 });
  await keys.revoke(first.items[0].id);
  expect((await keys.list({ cursor: first.nextCursor })).items).toHaveLength(2);
});

test('a list by status finds old records at once, however many newer ones there are', async () => {
  const world = createWorld();
  const { runs, tasks } = world.engine;
  const flaky = {
    run: (_input, { attempt }) => (attempt === 1 ? Promise.reject(new PermanentError('no')) : 'mended'),
  };
  let newerRuns = 0;
  await world.startWorker(configWith({ noop: { run: () => (newerRuns += 1) }, flaky }));
  const task = await world.register([{ tool: 'flaky' }]);
  const failed = await world.ended(await tasks.run(task.id));
  const sleeper = await world.register([{ sleep: '1h' }]);
  const waiting = await tasks.run(sleeper.id);
  await tasks.pause(task.id);
  const newer = Array(6000).fill({ name: 'newer', runtime: RUNTIME, schedule: { at: 'now' }, routine: NOOP });
  await world.registerMany(newer);

  await eventually(() => newerRuns === 6000);
  await eventually(async () => expect(await pagesOf(runs.list, { status: 'RUNNING' })).toEqual([[]]));
  expect(await pagesOf(tasks.list, { status: 'paused' })).toEqual([[task.id]]);
  expect(await pagesOf(runs.list, { status: 'FAILURE' })).toEqual([[failed.id]]);
  expect(await pagesOf(runs.list, { status: 'WAITING' })).toEqual([[waiting.id]]);

  await tasks.resume(task.id);
  await world.ended(await runs.resume(failed.id));
  const indexes = ['tasks-that:paused', 'runs-that:FAILURE'].map((name) => world.keyOf(task.id, name));
  expect(await world.redis.exists(indexes)).toBe(0);
});
