import { DAY, HOUR, SECOND, toInstant } from '@tickwright/core';
import { startTestEngine } from '@tickwright/engine';
import { createSchedulingTools } from '@tickwright/mcp/tools';
import { describe, expect, test } from 'vitest';
import { NOOP, RUNTIME, createIdleWorld, eventually, noop, outline } from '../support/index.ts';

/** On a clock that stands still, from a Friday. */
async function stage(now = '2030-12-20T12:00:00Z') {
  const engine = await startTestEngine({
    now,
    tools: { noop, echo: { run: (input) => input } },
  });
  const { tasks } = engine.client;
  return {
    engine,
    tasks,
    register: (schedule, more = {}) =>
      tasks.register({ name: 'test', runtime: RUNTIME, schedule, routine: NOOP, ...more }),
    history: async ({ id }) => (await tasks.history(id)).items.reverse(),
  };
}

const KINDS = [
  [{ every: '12h' }, '21T00 21T12 22T00 22T12'],
  [{ every: '12h', except: ['2030-12-21'] }, '22T00 22T12'],
  [{ cron: ['0 9 * * *', '0 9,17 * * 6'] }, '21T09 21T17 22T09'],
  [{ cron: '0 9,10 * * *', except: ['2030-12-21'] }, '22T09 22T10'],
  [{ rrule: 'FREQ=WEEKLY;BYDAY=FR,SU;BYHOUR=18', timezone: 'Asia/Seoul' }, '22T09'],
  [{ rrule: 'FREQ=DAILY;BYHOUR=13;COUNT=2' }, '20T13 21T13'],
];

test.each(KINDS)('%j runs at its ticks and no others, as the overview foresaw', async (schedule, hours) => {
  const { engine, tasks, register, history } = await stage();
  const ticks = hours.split(' ').map((hour) => `2030-12-${hour}:00:00.000Z`);
  const task = await register(schedule);
  expect(task.nextRunAt).toBe(ticks[0]);
  const load = await engine.client.overview.load();
  expect(load.tasks).toBe(ticks[0] < '2030-12-21T13' ? 1 : 0);
  expect(load.hours.reduce((sum, hour) => sum + hour.ticks, 0)).toBe(
    ticks.filter((tick) => tick < '2030-12-21T13').length,
  );

  await engine.advance('49h');
  const runs = await history(task);
  expect(runs.map(({ scheduledFor, startedAt }) => [scheduledFor, startedAt])).toEqual(
    ticks.map((tick) => [tick, tick]),
  );
  expect(await tasks.why(task.id)).toMatchObject({ cause: 'ran', tick: ticks.at(-1) });
  const { items } = await tasks.backfill(task.id, {
    from: '2030-12-20T12:00:01Z',
    to: '2030-12-22T13:00:00Z',
  });
  expect(items.map(({ scheduledFor }) => scheduledFor)).toEqual(ticks);
});

test('a start that was left out stays until the interval changes', async () => {
  const { engine, tasks, register } = await stage();
  const { id, nextRunAt } = await register({ every: '30d' }, { key: 'k' });
  await engine.advance('1h');
  expect(await register({ every: '30d' }, { key: 'k' })).toMatchObject({ change: 'unchanged', nextRunAt });
  expect(await tasks.update(id, { schedule: { maxRuns: 5 } })).toMatchObject({ nextRunAt });
  await engine.advance('1h');
  expect(await register({ every: '720h' }, { key: 'k' })).toMatchObject({ nextRunAt });
  expect(await tasks.update(id, { schedule: { every: '1h' } })).toMatchObject({
    nextRunAt: '2030-12-20T15:00:00.000Z',
  });
  expect((await tasks.update(id, { schedule: { cron: '0 9 * * *' } })).schedule).toEqual({
    cron: '0 9 * * *',
    timezone: 'UTC',
  });
});

test.each([
  [{ rrule: 'FREQ=DAILY' }, '2030-09-08T15:00:00Z', '09T03:00 10T03:00'],
  [{ rrule: 'FREQ=WEEKLY;COUNT=3' }, '2030-09-08T15:00:00Z', '15T03:00 22T03:00'],
  [{ rrule: 'FREQ=DAILY', startAt: '2030-09-08T04:00:00Z' }, '2030-09-08T15:00:00Z', '09T04:00 10T04:00'],
  [{ every: '1d' }, '2030-09-07T04:30:00Z', '08T04:30 09T03:30'],
])('%j keeps its local time when it starts around a skipped midnight', async (fields, now, times) => {
  const { engine, tasks, register, history } = await stage(now);
  const schedule = { ...fields, timezone: 'America/Santiago' };
  const task = await register(schedule, { key: 'k' });
  const copy = await register(task.schedule);
  await engine.advance('1h');
  expect(await register(schedule, { key: 'k' })).toMatchObject({ change: 'unchanged' });
  await tasks.update(task.id, { schedule: { maxRuns: 2 } });
  await tasks.update(copy.id, { schedule: { maxRuns: 2 } });
  await engine.advance('14d');
  const ticks = times.split(' ').map((time) => `2030-09-${time}:00.000Z`);
  for (const each of [task, copy])
    expect((await history(each)).map(({ scheduledFor }) => scheduledFor)).toEqual(ticks);
});

test('a task that repeats again gets its last zone back', async () => {
  const { tasks, register } = await stage();
  const cron = '0 9 * * *';
  const { id } = await register({ cron, timezone: 'Asia/Seoul' });
  for (const [earlierTimezone, timezone, expected] of [
    ['Asia/Seoul', undefined, 'Asia/Seoul'],
    ['Asia/Seoul', 'Europe/Berlin', 'Europe/Berlin'],
    ['Europe/Berlin', null, 'UTC'],
  ]) {
    await tasks.update(id, { schedule: { at: '1h' } });
    expect(await tasks.update(id, { schedule: { at: '2h' } })).toMatchObject({ earlierTimezone });
    const { schedule } = await tasks.update(id, { schedule: { cron, timezone } });
    expect(schedule).toEqual({ cron, timezone: expected });
  }
});

test("a routine can write the tick in its task's zone", async () => {
  const { engine, register, history } = await stage();
  const routine = [
    { tool: 'echo', params: { day: '${{ format(run.tick, "yyyy-MM-dd HH", task.timezone) }}' } },
  ];
  const task = await register({ every: '4h', timezone: 'Asia/Seoul' }, { routine });
  await engine.advance('4h');
  expect((await history(task))[0].steps[0].output).toEqual({ day: '2030-12-21 01' });
  routine[0].params.day = '${{ format(run.tick, "YYYY") }}';
  await expect(register({ every: '4h' }, { routine })).rejects.toThrow('write yyyy');
});

describe.each([{ cron: '0 * * * *' }, { every: '1h' }])('a pause of %j until a time', (schedule) => {
  test('ends by itself, and a tick at its end runs', async () => {
    const { engine, tasks, register, history } = await stage();
    const task = await register(schedule);
    await tasks.pause(task.id, { until: '1h', reason: 'away' });
    const { paused } = await tasks.pause(task.id, { until: '3h' });
    expect(paused).toMatchObject({ until: '2030-12-20T15:00:00.000Z', reason: 'away' });
    await tasks.update(task.id, { schedule: { maxRuns: 9 } });
    await engine.advance('4h');
    expect(outline(await history(task))).toEqual(['SKIPPED paused x2', 'SUCCESS', 'SUCCESS']);
  });

  test('does not end a later pause that has no end', async () => {
    const { engine, tasks, register } = await stage();
    const { id } = await register(schedule);
    await expect(tasks.pause(id, { until: '2030-01-01T00:00:00Z' })).rejects.toThrow(
      /^until: .* in the past/,
    );
    await tasks.pause(id, { until: '1h' });
    await tasks.pause(id);
    await engine.advance('2h');
    expect((await tasks.get(id)).status).toBe('paused');
  });
});

test.each([
  [
    { type: 'every', every: '2w', startAt: '2030-12-24T09:00' },
    'At 09:00, on Tuesday, every 2 weeks',
    '2030-12-24T09:00:00 2031-01-07T09:00:00',
  ],
  [{ type: 'every', every: '90m' }, 'Every 90 minutes', '2030-12-20T22:30:00 2030-12-21T00:00:00'],
  [{ type: 'every', every: '30s' }, 'Every 30 seconds', '2030-12-20T21:00:30 2030-12-20T21:01:00'],
  [
    { type: 'rrule', rrule: 'FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1;BYHOUR=9' },
    'At 09:00, on the last weekday of the month',
    '2030-12-31T09:00:00 2031-01-31T09:00:00',
  ],
  [
    { type: 'rrule', rrule: 'FREQ=MONTHLY;BYDAY=1MO;BYHOUR=9' },
    'on the first Monday',
    '2031-01-06T09:00:00 2031-02-03T09:00:00',
  ],
  [
    { type: 'cron', cron_expression: '0 9 * * 1-5', except: ['2030-12-24', '2030-12-25'] },
    'except on 2030-12-24',
    '2030-12-23T09:00:00 2030-12-26T09:00:00',
  ],
  [
    { type: 'cron', cron_expression: ['0 9 * * *', '30 17 * * *'] },
    'At 09:00 and 17:30',
    '2030-12-21T09:00:00 2030-12-21T17:30:00',
  ],
  [{ type: 'once', at: '20m' }, 'Once', '2030-12-20T21:20:00'],
])('a model schedules %j, and can send its definition back', async (schedule, words, fires) => {
  const { engine } = await stage();
  const offered = await createSchedulingTools(engine.client, {
    owner: 'user:a',
    runtime: RUNTIME,
    timezone: 'Asia/Seoul',
  });
  const call = (name, input) => offered.find((tool) => tool.name === name).execute(input);
  const reply = await call('schedule_task', { name: 'test', schedule, routine: NOOP });
  expect(reply.schedule).toContain(words);
  expect(reply.next_fires.slice(0, 2)).toEqual(fires.split(' ').map((fire) => `${fire}+09:00`));
  const { task_id, next_fires } = reply;
  const { definition } = await call('get_scheduled_task', { task_id });
  expect(await call('update_scheduled_task', { task_id, schedule: definition.schedule })).toMatchObject({
    next_fires,
  });
  const paused = await call('pause_scheduled_task', { task_id, until: '2031-01-02T08:00' });
  expect(paused.paused_until).toBe('2031-01-02T08:00:00+09:00');
});

describe('on Redis', () => {
  test('a batch of rules that are costly to check is cut short, and its other tasks are stored', async () => {
    const { tasks } = await createIdleWorld();
    const task = (schedule) => ({ name: 'test', runtime: RUNTIME, routine: NOOP, schedule });
    const costly = Array.from({ length: 999 }, (_, index) =>
      task({ rrule: 'FREQ=DAILY;BYHOUR=1;BYSETPOS=1;COUNT=100000', startAt: toInstant(index * DAY) }),
    );
    const { items } = await tasks.registerBatch({ tasks: [...costly, task({ every: '1h' })] });
    expect([items[0].code, items[998].code, items[999].change]).toEqual([
      'invalid_request',
      'too_large',
      'created',
    ]);
  });

  test('a week of downtime under every 10s is one row, and the task goes on', async () => {
    const world = await createIdleWorld();
    const start = Date.now() - 7 * DAY - SECOND;
    const task = await world.register(NOOP, { schedule: { every: '10s', startAt: toInstant(start) } });
    await world.editTask(task.id, (record) => (record.watermark = start));
    const timers = world.keyOf(task.id, 'timers:default');
    await world.redis.zadd(timers, start + 10 * SECOND, task.id);
    await world.start();
    const [missed, run] = await world.settled(task, 2);
    const ticks = (Date.parse(run.scheduledFor) - start) / (10 * SECOND);
    expect(ticks).toBeGreaterThanOrEqual(7 * 8640);
    expect(outline([missed, run])).toEqual([`MISSED superseded x${ticks - 1}`, 'SUCCESS']);
    expect(Number(await world.redis.zscore(timers, task.id))).toBeGreaterThan(Date.parse(run.scheduledFor));
  });

  test('tasks with different starts share their wake-up jobs, and far ones have none', async () => {
    const world = await createIdleWorld({ noop }, { partitions: 1, lease: '10m' });
    const now = Date.now();
    const register = (first) =>
      world.registerMany(
        Array.from({ length: 200 }, (_, index) => ({
          name: 'test',
          runtime: RUNTIME,
          routine: NOOP,
          schedule: { every: '1d', startAt: toInstant(first + index * 5) },
        })),
      );
    const ticks = await world.queue('ticks');
    await register(now + HOUR);
    expect(await ticks.getDelayedCount()).toBe(0);
    await register(now + 60 * SECOND);
    expect([1, 2]).toContain(await ticks.getDelayedCount());
  });

  test('each sweep wakes the next, with no help from maintenance', async () => {
    const world = await createIdleWorld({ noop }, { partitions: 1, lease: '10m' });
    await world.start();
    const second = Math.ceil(Date.now() / SECOND) * SECOND + 2 * SECOND;
    const [first, cancelled, last] = await Promise.all(
      [200, 700, 900].map((offset) =>
        world.register(NOOP, { schedule: { every: '1h', startAt: toInstant(second + offset) } }),
      ),
    );
    await world.settled(first);
    await world.tasks.cancel(cancelled.id);
    await eventually(async () => (await world.history(last)).length === 1);
  });
});
