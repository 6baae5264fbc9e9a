import { DAY, HOUR, MINUTE, jitterOffset } from '@tickwright/core';
import { PermanentError } from '@tickwright/runtime';
import { expect, test } from 'vitest';
import { configWith, createWorld, recentDaily } from './support/index.ts';

const tools = { ok: { run: () => 'done' }, bad: { run: () => Promise.reject(new PermanentError('no')) } };
const OK = [{ tool: 'ok' }];
const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);

async function startWorld(settings = {}) {
  const world = createWorld(settings);
  await world.startWorker(configWith(tools));
  return world;
}

test('counts runs by status and the lateness of scheduled ones, over all partitions, in keys that expire', async () => {
  const world = await startWorld({ partitions: 4 });
  const older = recentDaily(10);
  const fine = await world.register(OK, { owner: 'user:a' });
  const failing = await world.register([{ tool: 'bad' }], { owner: 'user:b' });
  const behind = await world.register(OK, { owner: 'user:c', schedule: { cron: older.cron } });
  await world.makeDue([fine, failing]);
  await world.makeDue(behind, 4);
  const rows = await Promise.all([world.settled(fine), world.settled(failing), world.settled(behind, 2)]);
  await world.ended(await world.engine.tasks.run(fine.id));
  const lateness = rows
    .flat()
    .flatMap((run) => (run.startedAt ? Date.parse(run.startedAt) - Date.parse(run.scheduledFor) : []));

  for (const [range, length] of Object.entries({ hour: 60, day: 24 })) {
    const { items } = await world.engine.overview.runs({ range });
    expect(items).toHaveLength(length);
    const totals = ['SUCCESS', 'FAILURE', 'MISSED'].map((status) =>
      sum(items.map(({ ended }) => ended[status] ?? 0)),
    );
    expect(totals).toEqual([3, 1, 3]);
    const late = items.flatMap((item) => item.lateness ?? []);
    expect(sum(late.map(({ runs }) => runs))).toBe(3);
    expect(Math.max(...late.map(({ worstMs }) => worstMs))).toBe(Math.max(...lateness));
    expect(sum(late.map(({ runs, meanMs }) => runs * meanMs))).toBeCloseTo(sum(lateness), -1);
  }
  const keys = await world.redis.keys(`${world.settings.prefix}:*:run-counts:*:*`);
  const lives = await Promise.all(keys.map((key) => world.redis.pttl(key)));
  expect(Math.min(...lives)).toBeGreaterThan(50 * MINUTE);
  expect(Math.max(...lives)).toBeLessThanOrEqual(DAY);
});

test('jitter is not lateness', async () => {
  const world = await startWorld();
  const task = await world.register(OK, { schedule: { cron: world.cron, jitter: '50s' } });
  await world.makeDue(task);
  const [run] = await world.settled(task);
  const [{ worstMs }] = (await world.engine.overview.runs()).items.flatMap((item) => item.lateness ?? []);
  expect(worstMs).toBe(Date.parse(run.startedAt) - world.tick - jitterOffset(task.schedule, task.id));
});

test('the coming load is each timetable times its active tasks', async () => {
  const world = await startWorld({ partitions: 4 });
  const add = (owner, cron) => world.register(OK, { owner, schedule: { cron } });
  await Promise.all(['user:a', 'user:b', 'user:c'].map((owner) => add(owner, world.cron)));
  await add('user:d', '*/5 * * * *');
  await world.engine.tasks.pause((await add('user:e', '* * * * *')).id);

  const load = await world.engine.overview.load();
  expect(load).toMatchObject({ tasks: 4, timetables: 2 });
  expect(sum(load.hours.map(({ ticks }) => ticks))).toBe(3 + 288);
  expect(load.hours[5].ticks).toBe(12);
  expect(Date.parse(load.hours[5].to) - Date.parse(load.hours[5].from)).toBe(HOUR);
  expect(load.largest).toMatchObject([
    { tasks: 3, nextTick: new Date(world.tick + DAY).toISOString() },
    { tasks: 1, description: 'Every 5 minutes', timezone: 'UTC' },
  ]);
});

test("a digest keeps to the schedule's bounds and to the caller's reach", async () => {
  const world = await startWorld();
  const schedule = { cron: '0 7 29 2 *', startAt: '2090-01-01T00:00:00Z', maxRuns: 2 };
  const task = await world.register(OK, { owner: 'user:a', schedule });
  const run = await world.ended(await world.engine.tasks.run(task.id));
  const ids = [task.id, task.id, 'no such task'];

  expect((await world.engine.overview.tasks({ ids })).items).toMatchObject([
    {
      description: 'At 07:00, on day 29 of February',
      nextFires: ['2092-02-29T07:00:00.000Z', '2096-02-29T07:00:00.000Z'],
      why: { cause: 'not_due' },
      recent: [{ id: run.id, status: 'SUCCESS' }],
    },
  ]);
  expect(await world.engine.as('user:b').overview.tasks({ ids })).toEqual({ items: [] });
});
