import { setTimeout as sleep } from 'node:timers/promises';
import { startApi } from '@tickwright/api';
import { DAY, toInstant } from '@tickwright/core';
import { describe, expect, test } from 'vitest';
import {
  ADMIN_KEY,
  NOOP,
  createIdleWorld,
  createWorld,
  eventually,
  noop,
  outline,
  recentDaily,
  startRedis,
} from '../support/index.ts';

test('a tick that has run is not run again after a pause and a resume, and the next one is', async () => {
  const world = await createIdleWorld({ noop }, { partitions: 1 });
  const task = await world.register(NOOP);
  await world.passDays(1);
  const worker = await world.start();
  await world.settled(task);
  await world.tasks.pause(task.id);
  expect((await world.tasks.resume(task.id)).nextRunAt).toBe(toInstant(world.tick + DAY));
  const runs = await world.queue('runs');
  const again = await runs.add(task.id, { subjects: [task.id], turn: 0 });
  await eventually(() => again.isCompleted());
  await worker.close();
  expect(await world.history(task)).toHaveLength(1);

  await world.passDays(1);
  await world.start();
  expect(outline(await world.settled(task, 2))).toEqual(['SUCCESS', 'SUCCESS']);
});

test('three APIs and three workers that start together, ten times, fire each task once per tick', async () => {
  let calls = 0;
  const world = await createIdleWorld({ noop: { run: () => (calls += 1) } }, { partitions: 1 });
  const crons = [1, 2, 3, 4].map((minutes) => recentDaily(minutes).cron);
  const tasks = await Promise.all(
    Array.from({ length: 20 }, (_, index) => world.register(NOOP, { schedule: { cron: crons[index % 4] } })),
  );
  const { url: redis, settings, logger } = world;
  for (let round = 1; round <= 10; round += 1) {
    await world.passDays(1);
    const nodes = await Promise.all(
      [1, 2, 3].flatMap(() => [
        world.start(),
        startApi({ redis, settings, logger, adminKey: ADMIN_KEY, port: 0 }),
      ]),
    );
    await eventually(() => calls >= round * tasks.length).finally(() =>
      Promise.all(nodes.map((node) => node.close())),
    );
  }
  for (const task of tasks) expect(outline(await world.history(task))).toEqual(Array(10).fill('SUCCESS'));
  expect(calls).toBe(200);
  expect(await (await world.queue('ticks')).getDelayedCount()).toBe(4);
});

test('a task that joins a timetable as its last task leaves keeps the repeatable job, and fires', async () => {
  const world = await createIdleWorld({ noop }, { partitions: 1 });
  const ticks = await world.queue('ticks');
  let task = await world.register(NOOP);
  for (let round = 0; round < 24; round += 1) {
    // Each round trip of delay lands the registration on another step of the cancellation.
    const join = async () => {
      for (let trip = 0; trip < round % 8; trip += 1) await world.redis.ping();
      return world.register(NOOP);
    };
    [task] = await Promise.all([join(), world.tasks.cancel(task.id)]);
    expect([await ticks.getJobSchedulersCount(), await ticks.getDelayedCount()]).toEqual([1, 1]);
  }
  await world.passDays(1);
  await world.start();
  expect(outline(await world.settled(task))).toEqual(['SUCCESS']);
  await world.tasks.cancel(task.id);
  expect(await ticks.getJobSchedulersCount()).toBe(0);
});

describe('meddling in BullMQ', () => {
  test.each([
    [
      'its scheduler is removed',
      async (ticks) => ticks.removeJobScheduler((await ticks.getJobSchedulers())[0].key),
    ],
    ['its queue is obliterated', (ticks) => ticks.obliterate({ force: true })],
  ])('a timetable fires and gets its repeatable job back when %s', async (_name, meddle) => {
    const world = await createIdleWorld({ noop }, { partitions: 1 });
    const task = await world.register(NOOP);
    const ticks = await world.queue('ticks');
    await meddle(ticks);
    expect(await ticks.getDelayedCount()).toBe(0);
    await world.passDays(1);
    await world.start();
    expect(outline(await world.settled(task))).toEqual(['SUCCESS']);
    await eventually(async () =>
      expect(await ticks.getDelayed()).toMatchObject([{ opts: { prevMillis: world.tick + DAY } }]),
    );
  });

  test.each([
    ['repeatable job', (world) => ({ cron: world.cron })],
    ["one-off's job", () => ({ at: '1h' })],
  ])('a promoted %s runs nothing early, and still waits for its time', async (_name, scheduleIn) => {
    const world = await createIdleWorld({ noop }, { partitions: 1 });
    await world.start();
    const task = await world.register(NOOP, { schedule: scheduleIn(world) });
    const ticks = await world.queue('ticks');
    const [job] = await ticks.getDelayed();
    await job.promote();
    await eventually(async () => (await ticks.getJob(job.id)).attemptsStarted === 1 && job.isDelayed());
    const { processedOn, delay } = await ticks.getJob(job.id);
    expect(Math.abs(processedOn + delay - Date.parse(task.nextRunAt))).toBeLessThan(30_000);
    expect(await world.history(task)).toEqual([]);
  });

  test('a one-off whose job is deleted still runs', async () => {
    const world = await createIdleWorld({ noop }, { partitions: 1 });
    const task = await world.register(NOOP, { schedule: { at: '200ms' } });
    for (const kind of ['ticks', 'runs']) await (await world.queue(kind)).drain(true);
    await world.start();
    expect(outline(await world.settled(task))).toEqual(['SUCCESS']);
  });

  test('a waiting run job that is deleted comes back, and a finished one that is retried runs nothing', async () => {
    const world = await createIdleWorld({ noop }, { partitions: 1 });
    const task = await world.register(NOOP);
    const runs = await world.queue('runs');
    await runs.pause();
    await world.passDays(1);
    await world.start();
    const job = await eventually(async () => (await runs.getJobs(['waiting', 'prioritized']))[0] ?? false);
    await job.remove();
    await runs.resume();
    await world.settled(task);

    await eventually(() => job.isCompleted());
    await job.retry('completed');
    await eventually(async () =>
      expect((await runs.getJob(job.id)).returnvalue).toMatchObject([{ outcome: 'nothing to run' }]),
    );
    expect(outline(await world.history(task))).toEqual(['SUCCESS']);
  });
});

test('odd keys all work and stay distinct', async () => {
  const world = await createIdleWorld({ echo: { run: ({ key }) => key } }, { partitions: 3 });
  const keys = ['a:b', 'a-b', '123', 'meta', '{x}', '__proto__', '작업'];
  const tasks = await Promise.all(
    keys.map((key) => world.register([{ tool: 'echo', params: { key } }], { key })),
  );
  await world.makeDue(tasks);
  await world.start();
  for (const [index, key] of keys.entries()) {
    expect((await world.tasks.list({ key, owner: 'system:system' })).items).toMatchObject([
      { id: tasks[index].id, key },
    ]);
    expect(await world.settled(tasks[index])).toMatchObject([{ steps: [{ output: key }] }]);
  }
});

test('an API that starts before Redis waits for it', async () => {
  const redis = await startRedis();
  await redis.stop();
  const { logs, logger, settings } = createWorld({ lease: '30s' });
  const starting = startApi({ redis: redis.url, settings, logger, adminKey: ADMIN_KEY, port: 0 });
  await eventually(() => logs.length > 0);
  // Longer than a call waits for a connection.
  await sleep(1200);
  await redis.restart();
  const api = await starting;
  expect((await fetch(`${api.url}/readyz`)).status).toBe(200);
  await api.close();
});
