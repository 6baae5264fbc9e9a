import { PermanentError } from '@tickwright/runtime';
import { describe, expect, test } from 'vitest';
import { startTestEngine } from './stage.ts';
import { TestFleet } from './test-fleet.ts';

const runtime = 'agent:test';
const tools = {
  work: {
    run: (input) => (input?.fails ? Promise.reject(new PermanentError('it broke')) : 'done'),
  },
};
const routine = [{ tool: 'work', params: { fails: '${{ has(input.fails) }}' } }];
const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);
const causesIn = ({ items }) =>
  items.map(({ status, reason, count }) => (count ? `${reason} ${count}` : status));

const registrarOf =
  (client) =>
  (schedule, more = {}) =>
    client.tasks.register({ name: 'test', runtime, owner: 'user:a', schedule, routine, input: {}, ...more });

async function stage(now = '2030-01-01T00:00:30Z') {
  const engine = await startTestEngine({ tools, now, settings: { partitions: 2 } });
  return { engine, ...engine.client, register: registrarOf(engine.client) };
}

/** The pool `gpu` has been published, and has no worker. */
async function idleFleet() {
  const fleet = new TestFleet();
  const config = { id: runtime, pool: 'gpu', tools };
  await Promise.all([(await fleet.start(config)).close(), fleet.advance('1s')]);
  return { fleet, config, ...fleet.client, register: registrarOf(fleet.client) };
}

describe('the coming load', () => {
  const HOURLY = { cron: '0 * * * *' };
  const cases = {
    'a plain timetable': [24, ({ register }) => register(HOURLY)],
    'a start in 55 days': [0, ({ register }) => register({ ...HOURLY, startAt: '2030-02-25T00:00:00Z' })],
    'a start this evening': [7, ({ register }) => register({ ...HOURLY, startAt: '2030-01-01T18:00:00Z' })],
    'an end this morning': [6, ({ register }) => register({ ...HOURLY, endAt: '2030-01-01T06:00:00Z' })],
    'maxRuns on a timetable': [2, ({ register }) => register({ cron: '* * * * *', maxRuns: 2 })],
    'maxRuns on a timer': [3, ({ register }) => register({ every: '90m', maxRuns: 3 })],
    'one-offs': [2, ({ register }) => Promise.all(['1h', '1h', '25h'].map((at) => register({ at })))],
    'bounded and plain tasks on one timetable': [
      24 + 2 + 5,
      ({ register }) => Promise.all([undefined, 2, 5].map((maxRuns) => register({ ...HOURLY, maxRuns }))),
    ],
    'a bound that an update removed': [
      24,
      async ({ register, tasks }) =>
        tasks.update((await register({ ...HOURLY, maxRuns: 2 })).id, { schedule: { maxRuns: null } }),
    ],
    'a bound that an update added': [
      2,
      async ({ register, tasks }) => tasks.update((await register(HOURLY)).id, { schedule: { maxRuns: 2 } }),
    ],
    'a pause that ends by itself': [
      5,
      async ({ register, tasks }) =>
        tasks.pause((await register(HOURLY)).id, { until: '2030-01-01T20:00:00Z' }),
    ],
    'a paused owner beside another': [
      24,
      async ({ register, owners }) => {
        for (const schedule of [HOURLY, { ...HOURLY, maxRuns: 2 }, { at: '1h' }]) await register(schedule);
        await register(HOURLY, { owner: 'user:b' });
        await owners.pause('user:a');
      },
    ],
  };

  test.each(Object.entries(cases))('foresees the runs of %s', async (_name, [ticks, setUp]) => {
    const staged = await stage();
    await setUp(staged);
    const { hours } = await staged.overview.load();
    expect(sum(hours.map((hour) => hour.ticks))).toBe(ticks);

    await staged.engine.advance('24h');
    const { items } = await staged.runs.list({ status: 'SUCCESS', limit: 100 });
    const ranIn = ({ from, to }) =>
      items.filter(({ scheduledFor }) => scheduledFor >= from && scheduledFor < to);
    expect(hours.map((hour) => ranIn(hour).length)).toEqual(hours.map((hour) => hour.ticks));
  });
});

describe('next fires', () => {
  const firesOf = async ({ overview }, { id }) =>
    (await overview.tasks({ ids: [id] })).items[0].nextFires.map((fire) => fire.slice(11, 16));

  test('leave out overdue ticks, whose catch-up still uses maxRuns', async () => {
    const idle = await idleFleet();
    const [plain, bounded] = [
      await idle.register({ cron: '0 * * * *' }),
      await idle.register({ cron: '0 * * * *', maxRuns: 2 }),
    ];
    await idle.fleet.advance('210m');
    expect(await firesOf(idle, plain)).toEqual(['04:00', '05:00', '06:00']);
    expect(await firesOf(idle, bounded)).toEqual(['04:00']);
  });

  test('begin where a timed pause ends, and are none in any other pause', async () => {
    const staged = await stage();
    const task = await staged.register({ cron: '0 * * * *' });
    await staged.tasks.pause(task.id, { until: '2030-01-01T05:00:00Z' });
    expect(await firesOf(staged, task)).toEqual(['05:00', '06:00', '07:00']);
    await staged.tasks.pause(task.id);
    expect(await firesOf(staged, task)).toEqual([]);
    await staged.tasks.resume(task.id);
    await staged.owners.pause('user:a');
    expect(await firesOf(staged, task)).toEqual([]);
  });
});

test.each([
  ['30 2 * * *', '2030-03-09T12:00:00Z', ['10T07:30', '11T06:30']],
  ['30 1 * * *', '2030-11-02T12:00:00Z', ['03T05:30', '04T06:30']],
])('"%s" fires once a day through the clock change after %s, as foreseen', async (cron, now, expected) => {
  const { engine, overview, tasks, register } = await stage(now);
  const { id } = await register({ cron, timezone: 'America/New_York' });
  const [{ nextFires }] = (await overview.tasks({ ids: [id] })).items;
  await engine.advance('2d');
  const started = (await tasks.history(id)).items.map(({ startedAt }) => startedAt).reverse();
  expect(started.map((instant) => instant.slice(8, 16))).toEqual(expected);
  expect(started).toEqual(nextFires.slice(0, 2));
});

test.each([
  ['spring', '2030-03-10T05:00:30Z', 23],
  ['autumn', '2030-11-03T04:00:30Z', 25],
])('an hourly task fires in each hour of the local day of the change in %s', async (_season, now, hours) => {
  const { engine, overview, tasks, register } = await stage(now);
  const { id } = await register({ cron: '0 * * * *', timezone: 'America/New_York' });
  expect((await overview.load()).hours.map(({ ticks }) => ticks)).toEqual([0, ...Array(24).fill(1)]);
  await engine.advance(`${hours}h`);
  const { items } = await tasks.history(id);
  expect(items.map(({ status }) => status)).toEqual(Array(hours).fill('SUCCESS'));
  expect(new Set(items.map(({ startedAt }) => startedAt)).size).toBe(hours);
});

test('a run leaves the counts of the hour after 60 minutes, and those of the day after 24 hours', async () => {
  const { engine, overview, register } = await stage();
  await register({ at: '2030-01-01T00:10:00Z' });
  await register({ at: '2030-01-01T01:05:00Z' }, { owner: 'user:b', input: { fails: true } });
  const countsAt = async (instant) => {
    await engine.advance(`${Date.parse(instant) - engine.now.getTime()}ms`);
    const ranges = await Promise.all(['hour', 'day'].map((range) => overview.runs({ range })));
    return ranges.map(({ items }) =>
      items.flatMap(({ ended }, index) => Object.keys(ended).map((status) => `${index} ${status}`)),
    );
  };
  expect(await countsAt('2030-01-01T00:10:00Z')).toEqual([['59 SUCCESS'], ['23 SUCCESS']]);
  expect(await countsAt('2030-01-01T01:09:59Z')).toEqual([
    ['0 SUCCESS', '55 FAILURE'],
    ['22 SUCCESS', '23 FAILURE'],
  ]);
  expect(await countsAt('2030-01-01T01:10:00Z')).toEqual([['54 FAILURE'], ['22 SUCCESS', '23 FAILURE']]);
  expect(await countsAt('2030-01-01T23:59:59Z')).toEqual([[], ['0 SUCCESS', '1 FAILURE']]);
  expect(await countsAt('2030-01-02T00:00:00Z')).toEqual([[], ['0 FAILURE']]);
  expect(await countsAt('2030-01-02T01:00:00Z')).toEqual([[], []]);
});

test.each(['skip', 'allow'])(
  'a task with overlap %s is failing from a failed run until a success, a resume or its end',
  async (overlap) => {
    const { engine, overview, tasks, register } = await stage();
    const { id } = await register(undefined, { overlap, pauseAfterFailures: 2 });
    const run = async (input) => {
      await tasks.run(id, { input });
      await engine.advance('1s');
    };
    const failing = async () => {
      const { items } = await overview.failing();
      expect((await overview.attention()).failingTasks).toBe(items.length);
      return items;
    };

    await run({ fails: true });
    expect(await failing()).toMatchObject([
      { id, failures: 1, lastFailure: { error: expect.stringContaining('it broke') } },
    ]);
    expect((await engine.client.as('user:b').overview.failing()).items).toEqual([]);
    await engine.client.runs.resume((await failing())[0].lastFailure.id);
    await engine.advance('1s');
    expect(await failing()).toMatchObject([{ status: 'active', failures: 1 }]);
    await run({});
    expect(await failing()).toEqual([]);
    await run({ fails: true });
    await run({ fails: true });
    expect(await failing()).toMatchObject([{ status: 'paused', failures: 2 }]);
    await run({});
    expect(await failing()).toMatchObject([{ status: 'paused', lastFailure: { error: expect.any(String) } }]);
    await tasks.resume(id);
    expect(await failing()).toEqual([]);
    await run({ fails: true });
    await tasks.cancel(id);
    expect(await failing()).toEqual([]);
  },
);

test.each(['skip', 'allow'])(
  'a resumed run keeps its place among the failures in a row, under overlap %s',
  async (overlap) => {
    let isBroken = true;
    const work = { run: () => (isBroken ? Promise.reject(new PermanentError('it broke')) : 'done') };
    const engine = await startTestEngine({ tools: { work } });
    const { tasks, runs, overview } = engine.client;
    const task = await registrarOf(engine.client)(undefined, { overlap });
    const ids = [];
    // How a run ends, the count after that, and which run it is if it is a resumed one.
    const moves = [
      ['fail', 1],
      ['succeed', 0],
      ['fail', 0, 0],
      ['fail', 1],
      ['fail', 2],
      ['fail', 3],
      ['succeed', 3, 0],
      ['fail', 3, 3],
      ['succeed', 2, 2],
      ['succeed', 0, 4],
      ['succeed', 0, 3],
    ];
    for (const [end, failures, resumed] of moves) {
      isBroken = end === 'fail';
      if (resumed === undefined) ids.push((await tasks.run(task.id)).id);
      else await runs.resume(ids[resumed]);
      await engine.advance('1s');
      expect((await overview.failing()).items.map((each) => each.failures)).toEqual(
        failures ? [failures] : [],
      );
    }
  },
);

describe('a pool with no worker', () => {
  test('needs attention until one starts', async () => {
    const { fleet, config, overview, register } = await idleFleet();
    const pool = { pool: 'gpu', cause: 'no_worker', runtimes: [runtime] };
    expect((await overview.attention()).pools).toEqual([{ ...pool, hasWork: false }]);
    await register({ cron: '0 * * * *' });
    expect((await overview.attention()).pools).toEqual([{ ...pool, hasWork: true }]);
    await fleet.start(config);
    expect((await overview.attention()).pools).toEqual([]);
  });

  test("stays its tick's cause after a pause, and the ticks in the pause have theirs", async () => {
    const { fleet, tasks, register } = await idleFleet();
    const { id } = await register({ cron: '0 * * * *' });
    await fleet.advance('150m');
    await tasks.pause(id, { reason: 'holiday' });
    expect(await tasks.why(id)).toMatchObject({
      cause: 'no_worker',
      pausedBy: 'admin',
      explanation: expect.stringContaining('holiday'),
    });
    await fleet.advance('1h');
    expect(await tasks.why(id)).toMatchObject({ cause: 'task_paused' });
    await tasks.resume(id);
    expect((await tasks.history(id)).items).toMatchObject([
      { status: 'SKIPPED', reason: 'paused', count: 1 },
      { status: 'SKIPPED', reason: 'no_worker', count: 2 },
    ]);
  });

  test("stays its tick's cause after its owner is paused", async () => {
    const { fleet, config, tasks, owners, register } = await idleFleet();
    const { id } = await register({ cron: '0 * * * *' });
    await fleet.advance('90m');
    await owners.pause('user:a');
    expect(await tasks.why(id)).toMatchObject({ cause: 'no_worker', pausedBy: 'admin' });
    await fleet.start(config);
    await fleet.advance('1m');
    expect((await tasks.history(id)).items).toMatchObject([{ status: 'SKIPPED', reason: 'no_worker' }]);
    expect(await tasks.why(id)).toMatchObject({ cause: 'no_worker', pausedBy: 'admin' });
  });

  test.each(['latest', 'all', 'none'])(
    "is not blamed for the ticks in an owner's pause, with catchUp %s",
    async (catchUp) => {
      const { fleet, config, tasks, owners, register } = await idleFleet();
      const { id } = await register({ cron: '0 * * * *' }, { catchUp });
      await fleet.advance('150m');
      await owners.pause('user:a');
      await fleet.advance('3h');
      await fleet.start(config);
      await fleet.advance('1m');
      expect((await tasks.history(id)).items).toMatchObject([
        { status: 'SKIPPED', reason: 'owner_paused', count: 3 },
        { status: 'SKIPPED', reason: 'no_worker', count: 2 },
      ]);
    },
  );

  test.each([
    ['latest', '0s', ['owner_paused 3', 'no_worker 2']],
    ['none', '0s', ['owner_paused 3', 'no_worker 2']],
    ['all', '0s', ['owner_paused 3', 'SUCCESS', 'SUCCESS']],
    ['latest', '3h', ['SUCCESS', 'superseded 2', 'owner_paused 3', 'no_worker 2']],
    ['none', '3h', ['too_late 3', 'owner_paused 3', 'no_worker 2']],
  ])(
    'keeps each cause if the owner is resumed first, with catchUp %s and %s more',
    async (catchUp, more, rows) => {
      const { fleet, config, tasks, owners, register } = await idleFleet();
      const { id } = await register({ cron: '0 * * * *' }, { catchUp });
      await fleet.advance('150m');
      await owners.pause('user:a');
      await fleet.advance('3h');
      await owners.resume('user:a');
      await fleet.advance(more);
      await fleet.start(config);
      await fleet.advance('1m');
      expect(causesIn(await tasks.history(id))).toEqual(rows);
    },
  );

  test("keeps each cause through two of an owner's pauses", async () => {
    const { fleet, config, tasks, owners, register } = await idleFleet();
    const { id } = await register({ cron: '0 * * * *' });
    await fleet.advance('90m');
    await owners.pause('user:a');
    await fleet.advance('2h');
    await owners.resume('user:a');
    await fleet.advance('3h');
    await owners.pause('user:a');
    await fleet.advance('4h');
    await fleet.start(config);
    await fleet.advance('1m');
    expect(causesIn(await tasks.history(id))).toEqual([
      'owner_paused 4',
      'no_worker 3',
      'owner_paused 2',
      'no_worker 1',
    ]);
  });
});

test('a resumed run is counted once, by its last end', async () => {
  const { engine, overview, tasks, runs, register } = await stage();
  const { id } = await tasks.run((await register(undefined)).id, { input: { fails: true } });
  const counted = async (range) =>
    (await overview.runs({ range })).items.flatMap(({ ended }) => Object.entries(ended));
  for (const wait of ['1s', '5m', '2h', '25h']) {
    await engine.advance(wait);
    await runs.resume(id);
    await engine.advance('1s');
    expect([await counted('hour'), await counted('day')]).toEqual([[['FAILURE', 1]], [['FAILURE', 1]]]);
  }
});

test.each(['task', 'owner'])(
  'a tick that waited for a slot says so after its %s is paused',
  async (paused) => {
    const fleet = new TestFleet();
    const { tasks, owners, runs } = fleet.client;
    const hog = { run: () => fleet.sleep('4m') };
    await fleet.startWith({
      config: { runtimes: [{ id: runtime, tools: { ...tools, hog } }] },
      concurrency: 1,
    });
    await runs.start({ runtime, tool: 'hog' });
    const { id } = await registrarOf(fleet.client)({ cron: '1 * * * *' });
    await fleet.advance('3m');
    expect(await tasks.why(id)).toMatchObject({ cause: 'queued' });
    await (paused === 'task' ? tasks.pause(id) : owners.pause('user:a'));
    await fleet.advance('3m');
    expect((await tasks.history(id)).items).toMatchObject([{ status: 'SKIPPED', reason: 'workers_busy' }]);
    expect(await tasks.why(id)).toMatchObject({
      cause: 'missed',
      pausedBy: 'admin',
      explanation: expect.stringContaining('no worker had a free slot'),
    });
  },
);

test('the runs that a range counts are those listed as ended in it, however old they are', async () => {
  const { engine, overview, runs } = await stage();
  const start = (sleep) => runs.start({ runtime, routine: [{ sleep }] });
  const [long] = [await start('150m'), await start('1m'), await start('9h')];
  await engine.advance('3h');
  const { items: spans } = await overview.runs({ range: 'hour' });
  expect(sum(spans.map(({ ended }) => ended.SUCCESS ?? 0))).toBe(1);
  expect((await runs.list({ endedSince: spans[0].from })).items).toMatchObject([{ id: long.id }]);
});
