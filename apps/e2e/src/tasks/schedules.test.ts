import { DAY, HOUR, MINUTE, toInstant } from '@tickwright/core';
import { PermanentError } from '@tickwright/runtime';
import { describe, expect, test } from 'vitest';
import {
  NOOP,
  RUNTIME,
  createIdleWorld,
  createWorld,
  eventually,
  gate,
  noop,
  outline,
  recentDaily,
} from '../support/index.ts';

const owner = 'user:alice';
const HOLD = [{ tool: 'hold' }];
const hasRows = (world, task, rows) =>
  eventually(async () => expect(outline(await world.history(task))).toEqual(rows));

describe('a one-off', () => {
  test('runs once, not before its time, and frees its quota', async () => {
    const world = await createIdleWorld({ noop }, { lease: '10m' });
    await world.start();
    const far = await world.register(NOOP, { owner, schedule: { at: '60d' } });
    const task = await world.register(NOOP, { owner, schedule: { at: '300ms' } });
    const [run, ...more] = await world.settled(task);
    expect([run.status, run.scheduledFor, more]).toEqual(['SUCCESS', task.schedule.at, []]);
    expect(run.startedAt >= task.schedule.at).toBe(true);
    expect(await world.tasks.get(task.id)).toMatchObject({ status: 'finished', nextRunAt: null });
    expect((await world.engine.owners.get(owner)).tasks).toBe(1);
    expect(await world.history(far)).toEqual([]);
  });

  test('is refused in the past, and runs late after downtime', async () => {
    const world = await createIdleWorld();
    await expect(world.register(NOOP, { schedule: { at: '2020-01-01T00:00:00Z' } })).rejects.toMatchObject({
      field: 'schedule.at',
    });
    const task = await world.register(NOOP, { schedule: { at: 'now' } });
    await world.start();
    expect(outline(await world.settled(task))).toEqual(['SUCCESS']);
  });

  test('is moved by an update, whose duration counts from the update', async () => {
    const world = await createIdleWorld();
    await world.start();
    const task = await world.register(NOOP, { schedule: { at: '1h' } });
    for (const rows of [1, 2]) {
      expect((await world.tasks.update(task.id, { schedule: { at: '20ms' } })).change).toBe('updated');
      expect(await world.settled(task, rows)).toHaveLength(rows);
    }
    const { schedule } = await world.tasks.get(task.id);
    expect(await world.tasks.update(task.id, { name: 'renamed', schedule })).toMatchObject({
      status: 'finished',
    });
  });
});

describe('bounds', () => {
  test('a task waits for its startAt, and holds up no other on its timetable', async () => {
    const world = await createIdleWorld();
    const later = await world.register(NOOP, {
      schedule: { cron: world.cron, startAt: toInstant(world.tick + 30 * DAY) },
    });
    expect(later.nextRunAt).toBe(toInstant(world.tick + 30 * DAY));
    const task = await world.register(NOOP);
    await world.passDays(1);
    await world.start();
    expect(outline(await world.settled(task))).toEqual(['SUCCESS']);
    expect(await world.history(later)).toEqual([]);
  });

  test('the last tick before endAt finishes the task', async () => {
    const world = await createIdleWorld();
    const task = await world.register(NOOP, { owner, catchUp: 'all' });
    await world.editTask(task.id, (_record, { schedule }) => (schedule.endAt = toInstant(world.tick - HOUR)));
    await world.passDays(3);
    await world.start();
    expect((await world.settled(task, 2)).map((run) => run.scheduledFor)).toEqual(
      [2, 1].map((days) => toInstant(world.tick - days * DAY)),
    );
    expect((await world.tasks.get(task.id)).status).toBe('finished');
    expect((await world.engine.owners.get(owner)).tasks).toBe(0);
  });

  test.each([
    ['skip', ['SUCCESS', 'SKIPPED overlap x2']],
    ['queue', ['SUCCESS', 'SKIPPED superseded', 'SUCCESS']],
  ])('maxRuns counts neither manual runs nor ticks that overlap %s leaves out', async (overlap, rows) => {
    const hold = gate();
    const world = await createIdleWorld({ hold: hold.tool });
    await world.start();
    const task = await world.register(HOLD, { overlap, schedule: { cron: world.cron, maxRuns: 2 } });
    await world.tasks.run(task.id);
    await hold.entered();
    for (let tick = 0; tick < 2; tick += 1) {
      await world.fire(task);
      await eventually(async () => (await world.tasks.get(task.id)).nextRunAt !== toInstant(world.tick));
    }
    hold.openAll();
    await hasRows(world, task, rows);
    for (let runs = overlap === 'queue' ? 1 : 0, count = rows.length; runs < 2; runs += 1) {
      expect((await world.tasks.get(task.id)).status).toBe('active');
      await world.fire(task);
      await world.settled(task, (count += 1));
    }
    expect((await world.tasks.get(task.id)).status).toBe('finished');
  });
});

test('jitter parks each task for a stable offset of its own', async () => {
  const world = await createIdleWorld();
  await world.start();
  const tasks = await Promise.all(
    Array.from({ length: 12 }, () =>
      world.register(NOOP, { overlap: 'replace', schedule: { cron: world.cron, jitter: '20h' } }),
    ),
  );
  const offsetsOf = (row) =>
    eventually(async () => {
      const runs = await Promise.all(tasks.map(async (task) => (await world.history(task))[row]));
      // An offset may be so small that it has already passed.
      return (
        runs.every((run) => run?.reason === 'jitter' || run?.status === 'SUCCESS') &&
        runs.map((run) => Date.parse(run.waitingUntil) - world.tick)
      );
    });
  await world.fire(tasks);
  const first = await offsetsOf(0);
  await world.fire(tasks);
  const waiting = (await offsetsOf(1)).filter((offset) => offset > 0);
  expect(first).toEqual(expect.arrayContaining(waiting));
  expect(new Set(waiting).size).toBeGreaterThan(8);
  expect(Math.max(...waiting)).toBeLessThan(20 * HOUR);
});

test('a jittered run starts once its offset has passed', async () => {
  const world = await createIdleWorld();
  const task = await world.register(NOOP, { schedule: { cron: world.cron, jitter: '30s' } });
  await world.makeDue(task);
  await world.start();
  expect(outline(await world.settled(task))).toEqual(['SUCCESS']);
});

test.each([
  [{ catchUp: 'none' }, { lateAfter: '1h' }, ['MISSED too_late x4', 'SUCCESS']],
  [{ catchUp: 'none' }, {}, ['MISSED too_late x5']],
  [{ catchUpWindow: '1m' }, {}, ['MISSED too_late x5']],
  [{ catchUp: 'all', catchUpWindow: '36h' }, {}, ['MISSED too_late x3', 'SUCCESS', 'SUCCESS']],
  [{ catchUp: 'all' }, { maxQueuedRuns: 2 }, ['MISSED too_many x3', 'SUCCESS', 'SUCCESS']],
])('five overdue ticks under %o and %o', async (policy, settings, rows) => {
  const world = await createIdleWorld({ noop }, settings);
  const task = await world.register(NOOP, { ...policy, schedule: { cron: recentDaily(5).cron } });
  await world.passDays(5);
  await world.start();
  expect(outline(await world.settled(task))).toEqual(rows);
});

test.each([
  ['1ms', 'QUEUED'],
  ['1h', 'SKIPPED overlap'],
])('under catchUp all, a lone tick queues only if it is late (after %s)', async (lateAfter, row) => {
  const hold = gate();
  const world = await createIdleWorld({ hold: hold.tool }, { lateAfter });
  await world.start();
  const task = await world.register(HOLD, { catchUp: 'all' });
  await world.tasks.run(task.id);
  await hold.entered();
  await world.fire(task);
  await hasRows(world, task, ['RUNNING', row]);
});

test('queue-all is bounded, and says so', async () => {
  const hold = gate();
  const world = await createIdleWorld({ hold: hold.tool }, { maxQueuedRuns: 1 });
  await world.start();
  const task = await world.register(HOLD, { overlap: 'queue-all' });
  await world.tasks.run(task.id);
  await hold.entered();
  await world.tasks.run(task.id);
  await expect(world.tasks.run(task.id)).rejects.toThrow('limit of 1 runs');
  await world.fire(task);
  await hasRows(world, task, ['RUNNING', 'QUEUED', 'SKIPPED queue_full']);
  await world.tasks.cancel(task.id);
  await hasRows(world, task, ['CANCELLED task_cancelled', 'CANCELLED task_cancelled', 'SKIPPED queue_full']);
  expect(hold.calls).toHaveLength(1);
});

describe('a backfill', () => {
  test.each(['replace', 'queue'])('loses no run to a tick under overlap %s', async (overlap) => {
    const hold = gate();
    const world = await createIdleWorld({ hold: hold.tool });
    await world.start();
    const task = await world.register(HOLD, { overlap });
    await world.tasks.backfill(task.id, {
      from: toInstant(world.tick - 2 * DAY),
      to: toInstant(world.tick - DAY),
    });
    await hold.entered();
    await world.fire(task);
    await hasRows(world, task, ['RUNNING', 'QUEUED', 'QUEUED']);
    hold.openAll();
    expect(outline(await world.settled(task))).toEqual(['SUCCESS', 'SUCCESS', 'SUCCESS']);
    expect(hold.calls.map(({ context }) => (world.tick - context.scheduledFor) / DAY)).toEqual([2, 1, 0]);
  });

  test.each([
    ['a range that ends first', -DAY, -2 * DAY, 'invalid_request'],
    ['the future', -DAY, DAY, 'invalid_request'],
    ['over 100 ticks', -101 * DAY, -MINUTE, 'too_large'],
  ])('refuses %s', async (_name, from, to, code) => {
    const world = await createIdleWorld();
    const task = await world.register(NOOP);
    await expect(
      world.tasks.backfill(task.id, { from: toInstant(world.tick + from), to: toInstant(world.tick + to) }),
    ).rejects.toMatchObject({ code, field: 'to' });
    expect(await world.history(task)).toEqual([]);
  });
});

test('pauseAfterFailures counts failures in a row, and starts again after a resume', async () => {
  let error;
  const world = await createIdleWorld({ flaky: { run: () => error && Promise.reject(error) } });
  await world.start();
  const { id } = await world.register([{ tool: 'flaky' }], { pauseAfterFailures: 2 });
  const after = async (...outcomes) => {
    for (const fails of outcomes) {
      error = fails ? new PermanentError('401 from the bank') : undefined;
      await world.ended(await world.tasks.run(id));
    }
    return world.tasks.get(id);
  };
  expect((await after(true, false, true)).status).toBe('active');
  expect(await after(true)).toMatchObject({
    status: 'paused',
    paused: { by: 'tickwright', reason: expect.stringContaining('401 from the bank') },
  });
  await world.tasks.resume(id);
  expect((await after(true)).status).toBe('active');
});

test("a runtime's taskDefaults fill in what a task leaves out", async () => {
  const world = createWorld();
  const taskDefaults = { timezone: 'Asia/Seoul', jitter: '5m', overlap: 'queue', pauseAfterFailures: 3 };
  await world.startWorker({ runtimes: [{ id: RUNTIME, tools: { noop }, taskDefaults }] });
  expect(await world.register(NOOP)).toMatchObject({
    schedule: { timezone: 'Asia/Seoul', jitter: '5m' },
    overlap: 'queue',
    pauseAfterFailures: 3,
  });
  const own = await world.register(NOOP, {
    schedule: { cron: world.cron, timezone: 'UTC' },
    overlap: 'skip',
  });
  expect(own).toMatchObject({ schedule: { timezone: 'UTC' }, overlap: 'skip' });
  expect((await world.engine.tasks.update(own.id, { overlap: null })).overlap).toBe('queue');
});
