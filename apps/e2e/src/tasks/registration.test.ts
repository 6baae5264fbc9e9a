import { describe, expect, test } from 'vitest';
import { NOOP, RUNTIME, createIdleWorld, gate, noop, outline, recentDaily } from '../support/index.ts';

const owner = 'user:alice';
const times = (count, make) => Promise.all(Array.from({ length: count }, (_, index) => make(index)));
const inputFor = (world, more) => ({
  name: 'test',
  runtime: RUNTIME,
  schedule: { cron: world.cron },
  routine: NOOP,
  ...more,
});

describe('upsert by key', () => {
  test('the same content changes nothing and loses no pending tick; new content keeps id and history', async () => {
    const world = await createIdleWorld();
    const task = await world.register(NOOP, { key: 'news' });
    await world.makeDue(task);
    expect(await world.register(NOOP, { key: 'news' })).toMatchObject({ id: task.id, change: 'unchanged' });
    expect(await world.register([...NOOP, ...NOOP], { key: 'news' })).toMatchObject({
      id: task.id,
      change: 'updated',
    });
    await world.start();
    expect(await world.settled(task)).toMatchObject([{ status: 'SUCCESS', completedSteps: 2 }]);
    await world.register(NOOP, { key: 'news', name: 'renamed' });
    expect(await world.history(task)).toHaveLength(1);
  });

  test('a paused task stays paused, whether or not its content changes', async () => {
    const world = await createIdleWorld();
    await world.tasks.pause((await world.register(NOOP, { key: 'k' })).id);
    expect(await world.register(NOOP, { key: 'k' })).toMatchObject({ change: 'unchanged', status: 'paused' });
    const schedule = { cron: recentDaily(2).cron };
    expect(await world.register(NOOP, { key: 'k', schedule })).toMatchObject({
      change: 'updated',
      status: 'paused',
      nextRunAt: null,
    });
  });

  test('only a new schedule revives a finished task, and takes quota for it', async () => {
    const world = await createIdleWorld({ noop }, { taskQuota: 1 });
    await world.start();
    const once = (at) => world.register(NOOP, { owner, key: 'k', schedule: { at } });
    await world.settled(await once('now'));
    expect(await once('now')).toMatchObject({ change: 'unchanged', status: 'finished' });

    const other = await world.register(NOOP, { owner });
    await expect(once('1h')).rejects.toMatchObject({ code: 'quota_exceeded' });
    await world.tasks.cancel(other.id);
    expect(await once('1h')).toMatchObject({ change: 'updated', status: 'active' });
    expect((await world.engine.owners.get(owner)).tasks).toBe(1);
  });

  test('a cancelled task frees its key, and owners do not share keys', async () => {
    const world = await createIdleWorld();
    await world.tasks.cancel((await world.register(NOOP, { owner, key: 'k' })).id);
    expect((await world.register(NOOP, { owner, key: 'k' })).change).toBe('created');
    expect((await world.register(NOOP, { owner: 'user:bob', key: 'k' })).change).toBe('created');
  });
});

describe('a batch', () => {
  test('saves tasks that share a key in order, also when it is sent again', async () => {
    const world = await createIdleWorld();
    const tasks = Array.from({ length: 60 }, (_, index) => inputFor(world, { key: 'k', name: `v${index}` }));
    for (const first of ['created', 'updated']) {
      const { items } = await world.tasks.registerBatch({ tasks });
      expect(items.map(({ change }) => change)).toEqual([first, ...Array(59).fill('updated')]);
      expect((await world.tasks.list()).items).toMatchObject([{ name: 'v59' }]);
    }
  });

  test('gives each bad task its own problem, and charges only for the good ones', async () => {
    const world = await createIdleWorld({ noop }, { taskQuota: 2 });
    const variants = [
      {},
      { schedule: { cron: '@daily' } },
      { routine: [{ tool: 'nope' }] },
      { runtime: 'agent:nope' },
      {},
      {},
    ];
    const { items } = await world.engine
      .as(owner)
      .tasks.registerBatch({ tasks: variants.map((more) => inputFor(world, more)) });
    expect(items.map((item) => item.change ?? item.code)).toEqual([
      'created',
      'invalid_cron',
      'unknown_tool',
      'unknown_runtime',
      'created',
      'quota_exceeded',
    ]);
    expect((await world.engine.owners.get(owner)).tasks).toBe(2);
  });
});

test('the quota holds under concurrency, counts paused tasks and follows overrides', async () => {
  const world = await createIdleWorld();
  const rush = async (who = owner) =>
    (
      await times(30, () =>
        world.register(NOOP, { owner: who }).catch(({ code }) => void expect(code).toBe('quota_exceeded')),
      )
    ).filter(Boolean);
  const tasks = await rush();
  expect(tasks).toHaveLength(10);
  await world.tasks.pause(tasks[0].id);
  await times(5, () => world.tasks.cancel(tasks[1].id));
  expect(await rush()).toHaveLength(1);

  await world.engine.owners.update(owner, { taskQuota: 15 });
  expect(await rush()).toHaveLength(5);
  expect(await world.engine.owners.update(owner, { taskQuota: null })).toMatchObject({
    tasks: 15,
    taskQuota: 10,
  });
  expect(await rush()).toHaveLength(0);
  expect(await rush('system:system')).toHaveLength(30);
});

test('a dry run checks everything and stores nothing', async () => {
  const world = await createIdleWorld({ noop }, { taskQuota: 1 });
  const dryRun = true;
  expect(await world.register(NOOP, { owner, key: 'k', dryRun })).toMatchObject({
    dryRun,
    change: 'created',
    nextRunAt: expect.any(String),
  });
  await expect(world.register([{ tool: 'nope' }], { dryRun })).rejects.toMatchObject({
    code: 'unknown_tool',
  });
  expect((await world.tasks.list()).items).toEqual([]);

  const { id } = await world.register(NOOP, { owner, key: 'k' });
  const before = await world.tasks.get(id);
  await expect(world.register(NOOP, { owner, dryRun })).rejects.toMatchObject({ code: 'quota_exceeded' });
  expect(await world.tasks.update(id, { name: 'new', dryRun })).toMatchObject({
    name: 'new',
    change: 'updated',
  });
  await world.tasks.pause(id, { dryRun });
  await world.tasks.cancel(id, { dryRun });
  expect(await world.tasks.get(id)).toEqual(before);
});

describe.each([1, 4])('with %i partitions', (partitions) => {
  test('lists filter and page newest first, and every task runs', async () => {
    const world = await createIdleWorld({ noop }, { partitions });
    const made = [];
    for (let index = 0; index < 24; index += 1) {
      const runtime = index % 3 ? RUNTIME : `${RUNTIME}:third`;
      made.push(
        await world.register(NOOP, {
          owner: `user:u${index % 8}`,
          key: `k${index % 12}`,
          name: `Task ${index}`,
          runtime,
        }),
      );
    }
    expect(new Set(made.map(({ id }) => id.split('_')[2])).size > 1).toBe(partitions > 1);
    await world.tasks.pause(made[1].id);
    await world.tasks.cancel(made[2].id);
    const listed = async (filter, list = world.tasks.list) => {
      const items = [];
      for (let cursor; cursor !== null;) {
        const page = await list({ ...filter, limit: 5, cursor });
        items.push(...page.items);
        cursor = page.nextCursor;
      }
      return items.map((item) => made.findIndex(({ id }) => id === (item.taskId ?? item.id)));
    };

    expect(await listed({})).toEqual([...made.keys()].reverse().filter((index) => index !== 2));
    expect(await listed({ owner: 'user:u1' })).toEqual([17, 9, 1]);
    expect(await listed({}, world.engine.as('user:u3').tasks.list)).toEqual([19, 11, 3]);
    expect(await listed({ key: 'k1' })).toEqual([13, 1]);
    expect(await listed({ key: 'k1', owner: 'user:u5' })).toEqual([13]);
    expect(await listed({ status: 'paused' })).toEqual([1]);
    expect(await listed({ status: 'cancelled' })).toEqual([2]);
    expect(await listed({ runtime: `${RUNTIME}:third` })).toEqual([21, 18, 15, 12, 9, 6, 3, 0]);
    expect(await listed({ name: 'task 2' })).toEqual([23, 22, 21, 20]);
    const since = made[20].createdAt;
    expect(await listed({ since })).toHaveLength(made.filter(({ createdAt }) => createdAt >= since).length);
    await expect(world.engine.as('user:u3').tasks.get(made[0].id)).rejects.toMatchObject({
      code: 'not_found',
    });

    const active = made.slice(3);
    await world.makeDue(active);
    await world.start();
    for (const task of active) expect(outline(await world.settled(task))).toEqual(['SUCCESS']);
    expect(await listed({ status: 'SUCCESS' }, world.engine.runs.list)).toHaveLength(21);
  });
});

describe('during an open run', () => {
  test('an update waits for the next run, also across a change of worker', async () => {
    const hold = gate();
    const world = await createIdleWorld({ hold: hold.tool, say: { run: ({ text }) => text } });
    const worker = await world.start({ settings: { shutdownGrace: '20s' } });
    const task = await world.register([{ tool: 'hold' }, { tool: 'say', params: { text: 'old' } }]);
    const run = await world.tasks.run(task.id);
    await hold.entered();
    await world.tasks.update(task.id, { routine: [{ tool: 'say', params: { text: 'new' } }] });
    const closing = worker.close();
    hold.openAll();
    await closing;

    await world.start();
    expect((await world.ended(run)).steps.map(({ output }) => output)).toEqual(['through', 'old']);
    expect((await world.ended(await world.tasks.run(task.id))).steps).toMatchObject([{ output: 'new' }]);
  });

  test('a pause and an update outlast the end of the run', async () => {
    const hold = gate();
    const world = await createIdleWorld({ hold: hold.tool });
    const task = await world.register([{ tool: 'hold' }]);
    await world.makeDue(task);
    await world.start();
    await hold.entered();
    await world.tasks.update(task.id, { name: 'renamed' });
    await world.tasks.pause(task.id);
    hold.openAll();
    expect(outline(await world.settled(task))).toEqual(['SUCCESS']);
    expect(await world.tasks.get(task.id)).toMatchObject({ name: 'renamed', status: 'paused' });
  });
});

test("a paused owner's ticks are skipped on record, and it can start nothing", async () => {
  const world = await createIdleWorld({ noop, bad: { run: () => Promise.reject(new Error('no')) } });
  await world.start();
  const [task, others] = [
    await world.register(NOOP, { owner }),
    await world.register(NOOP, { owner: 'user:bob' }),
  ];
  const failing = await world.register([{ tool: 'bad', maxRetries: 0 }], { owner });
  const failed = await world.ended(await world.tasks.run(failing.id));
  await world.engine.owners.pause(owner);
  await world.fire([task, others]);
  expect(outline(await world.settled(task))).toEqual(['SKIPPED owner_paused']);
  expect(outline(await world.settled(others))).toEqual(['SUCCESS']);
  await expect(world.tasks.run(task.id)).rejects.toThrow('owner is paused');
  await expect(world.engine.runs.resume(failed.id)).rejects.toThrow('owner is paused');

  await world.engine.owners.resume(owner);
  await world.fire(task);
  expect(outline(await world.settled(task, 2))).toEqual(['SKIPPED owner_paused', 'SUCCESS']);
});

test("a call that acts for one owner cannot read or replace another's task through the body", async () => {
  const world = await createIdleWorld();
  const { id } = await world.register(NOOP, { owner, key: 'k' });
  const { tasks } = world.engine.as('user:bob');
  await expect(tasks.register(inputFor(world, { owner, key: 'k', name: 'taken' }))).rejects.toMatchObject({
    code: 'forbidden',
    field: 'owner',
  });
  expect((await world.tasks.get(id)).name).toBe('test');
  expect((await tasks.register(inputFor(world, { owner: 'user:bob' }))).owner).toBe('user:bob');
});
