import { expect, test } from 'vitest';
import { configWith, createWorld, eventually, noop, outline } from '../support/index.ts';

test('old and new workers side by side: the newest one stays in the catalogue and gets the work that needs it', async () => {
  const world = createWorld();
  const published = async () =>
    (await world.engine.runtimes.list()).items[0].tools.map(({ name }) => name).join();
  const old = await world.startWorker(configWith({ a: noop }));
  const newer = await world.startWorker(configWith({ a: noop, b: noop }));

  const [seen, heartbeats] = [new Set(), new Set()];
  await eventually(async () => {
    seen.add(await published());
    const { items } = await world.engine.workers.list();
    heartbeats.add(items.find(({ id }) => id === old.id).lastSeenAt);
    return heartbeats.size > 3;
  });
  expect([...seen]).toEqual(['a,b']);

  const tasks = await Promise.all(Array.from({ length: 10 }, () => world.register([{ tool: 'b' }])));
  await world.fire(tasks);
  for (const task of tasks) expect(outline(await world.settled(task))).toEqual(['SUCCESS']);

  await newer.close();
  await eventually(async () => (await published()) === 'a');
  await old.close();
  expect((await world.register([{ tool: 'a' }])).status).toBe('active');
});

test('a worker that has closed is no longer listed, even with a heartbeat on its way', async () => {
  const world = createWorld();
  await Promise.all([1, 2, 3, 4, 5].map(async () => (await world.startWorker(configWith({ noop }))).close()));
  expect((await world.engine.workers.list()).items).toEqual([]);
});
