import { setTimeout as sleep } from 'node:timers/promises';
import { PermanentError, type Tool } from '@tickwright/runtime';
import { describe, expect, test } from 'vitest';
import {
  RUNTIME,
  type World,
  configWith,
  createWorld,
  eventually,
  gate,
  noop,
  spawnWorker,
  startProxy,
} from '../support/index.ts';

const LIMIT_KEYS = /:(limits|limit-rules|cancelled-waiters|(permits|reservations|line|timers):.*)$/;
const SLOW = [{ tool: 'slow' }];

async function start(world: World, owner: string, routine: Parameters<World['register']>[0] = SLOW) {
  const task = await world.engine
    .as(owner)
    .tasks.register({ name: 'test', runtime: RUNTIME, schedule: { cron: world.cron }, routine });
  return world.engine.tasks.run(task.id);
}

const waiting = (world: World, { id }: { id: string }, reason = 'tool_limit') =>
  eventually(async () => {
    const run = await world.engine.runs.get(id);
    return run.status === 'WAITING' && run.reason === reason && run;
  });

async function startWaiting(world: World, owner: string, reason?: string) {
  return waiting(world, await start(world, owner), reason);
}

const limitKeys = async ({ redis, settings }: World) =>
  (await redis.keys(`${settings.prefix}:*`)).filter((key) => LIMIT_KEYS.test(key));

const leavesNothing = (world: World) => eventually(async () => expect(await limitKeys(world)).toEqual([]));

const nextReview = async ({ redis, keyOf }: World, { id }: { id: string }) =>
  Number((await redis.zrange(keyOf(id, 'limits'), '0', '0', 'WITHSCORES'))[1]);

async function statuses(world: World, runs: { id: string }[]) {
  return new Set((await Promise.all(runs.map(world.ended))).map(({ status }) => status));
}

/** A brief tool that notes the most calls that it had at once. */
function meter(more: Partial<Tool> = {}) {
  const seen = { now: 0, most: 0, keys: [] as string[] };
  const tool: Tool = {
    ...more,
    async run(_, { idempotencyKey }) {
      seen.keys.push(idempotencyKey);
      seen.most = Math.max(seen.most, (seen.now += 1));
      await sleep(5);
      seen.now -= 1;
    },
  };
  return { tool, seen };
}

describe("a tool's concurrency", () => {
  test('holds across partitions and workers, for steps, branches and items alike', async () => {
    // With a long lease no review comes in time, so every wake-up has to arrive by itself.
    const world = createWorld({ partitions: 3, lease: '10m' });
    const { tool, seen } = meter({ concurrency: 3 });
    await Promise.all([1, 2].map(() => world.startWorker(configWith({ slow: tool, noop }))));
    const routines = [
      [...SLOW, ...SLOW],
      [{ parallel: [...SLOW, { tool: 'noop' }, ...SLOW] }],
      [{ tool: 'slow', forEach: '[1, 2, 3, 4, 5, 6, 7, 8]', concurrency: 5 }],
    ];
    const runs = await Promise.all(
      Array.from({ length: 24 }, (_, index) => start(world, `user:${index}`, routines[index % 3])),
    );

    expect(await statuses(world, runs)).toEqual(new Set(['SUCCESS']));
    expect(seen.most).toBeLessThanOrEqual(3);
    expect(seen.keys).toHaveLength(8 * (2 + 2 + 8));
    expect(new Set(seen.keys).size).toBe(seen.keys.length);
  });

  test('a waiting run has no slot, no attempt and no mark, and is not looked at until there is room', async () => {
    const world = createWorld({ lease: '600ms', partitions: 1 });
    const slow = gate({ concurrency: 1 });
    await world.startWorker(configWith({ slow: slow.tool, noop }), { concurrency: 2 });
    await start(world, 'user:a');
    await slow.entered();
    const task = await world.register([{ tool: 'slow', maxRetries: 0, timeout: '1m' }]);
    await world.fire(task);
    const run = await waiting(world, await eventually(async () => (await world.history(task))[0] ?? false));

    expect(run.steps).toEqual([]);
    expect((await world.engine.tasks.why(task.id)).explanation).toContain('tool_limit');
    expect((await world.ended(await start(world, 'user:b', [{ tool: 'noop' }]))).status).toBe('SUCCESS');

    // The permit outlasts many reviews and more than a lease, and they deliver nothing.
    const [counter] = await world.redis.keys(world.keyOf(run.id, 'bull:default.runs*:id'));
    const lastJobId = () => world.redis.get(counter!);
    const [first, before] = [await nextReview(world, run), await lastJobId()];
    await eventually(async () => (await nextReview(world, run)) > first + 900);
    expect(await lastJobId()).toBe(before);
    expect(slow.calls).toHaveLength(1);

    slow.openAll();
    expect(await world.ended(run)).toMatchObject({ status: 'SUCCESS', steps: [{ attempts: 1 }] });
    await leavesNothing(world);
  });

  test('owners take turns in the line', async () => {
    const world = createWorld({ partitions: 2 });
    const slow = gate({ concurrency: 1 });
    await world.startWorker(configWith({ slow: slow.tool }));
    await start(world, 'user:first');
    await slow.entered();
    for (const name of 'aaaabbc') await startWaiting(world, `user:${name}`);

    slow.openAll();
    await slow.entered(8);
    expect(slow.calls.map(({ context }) => context.owner.slice(5)).join(' ')).toBe('first a b c a b a a');
  });

  test('cancelled waiters leave the line while the tool is still busy', async () => {
    const world = createWorld({ partitions: 2, lease: '1s' });
    const slow = gate({ concurrency: 1 });
    await world.startWorker(configWith({ slow: slow.tool }));
    await start(world, 'user:first');
    await slow.entered();
    const [one, other] = [await startWaiting(world, 'user:a'), await startWaiting(world, 'user:b')];

    await world.engine.runs.cancel(one.id);
    await world.engine.tasks.cancel(other.taskId);
    await eventually(
      async () => !(await limitKeys(world)).some((key) => /line:|cancelled-waiters/.test(key)),
    );
    slow.openAll();
    await leavesNothing(world);
    expect(slow.calls).toHaveLength(1);
  });

  test('a wake-up that was lost is made again', async () => {
    const world = createWorld({ lease: '1s' });
    const slow = gate({ concurrency: 1 });
    await world.startWorker(configWith({ slow: slow.tool }));
    await start(world, 'user:first');
    await slow.entered();
    const run = await startWaiting(world, 'user:a');

    // What a worker leaves that dies between making a reservation and waking its run.
    const lines = (await limitKeys(world)).filter((key) => key.includes(':line:'));
    const reservations = lines.sort()[0]!.replace(':line:', ':reservations:');
    await world.redis
      .multi()
      .del(lines)
      .del(reservations.replace(':reservations:', ':permits:'))
      .zadd(reservations, 0, run.id)
      .exec();
    await slow.entered(2);
    slow.openAll();
    expect((await world.ended(run)).status).toBe('SUCCESS');
  });

  test("a dead worker's permit comes back long before the step's timeout", async () => {
    const world = createWorld({ lease: '1s' });
    const doomed = await spawnWorker({
      ...world.process,
      config: new URL('stuck.config.js', import.meta.url),
    });
    const stuck = await start(world, 'user:a', [{ tool: 'slow', timeout: '30d' }]);
    await doomed.waitForLog(({ msg }) => msg === 'stuck');
    const next = await startWaiting(world, 'user:b');

    await doomed.kill();
    await world.startWorker(configWith({ slow: { concurrency: 1, run: () => 'done' } }));
    expect(await world.ended(next)).toMatchObject({ status: 'SUCCESS', steps: [{ attempts: 1 }] });
    expect(await world.ended(stuck)).toMatchObject({ status: 'FAILURE', outcomeUnknown: true });
    await leavesNothing(world);
  });

  test("a healthy worker's permit outlasts an outage that is longer than the lease", async () => {
    const world = createWorld({ lease: '600ms', partitions: 1 });
    const proxy = await startProxy(world.url);
    const slow = gate({ concurrency: 1 });
    await world.startWorker(configWith({ slow: slow.tool }), { redis: proxy.url });
    const first = await start(world, 'user:first');
    await slow.entered();
    const next = await startWaiting(world, 'user:a');

    proxy.refuse();
    await eventually(async () => !(await world.redis.exists(world.keyOf(first.id, `lease:${first.taskId}`))));
    const restoredAt = Date.now();
    proxy.accept();
    await eventually(async () => (await nextReview(world, first)) > restoredAt + 500);
    expect(slow.calls).toHaveLength(1);
    slow.openAll();
    expect(await statuses(world, [first, next])).toEqual(new Set(['SUCCESS']));
  });

  test('an item that waits is woken while another branch is still at work', async () => {
    const world = createWorld({ lease: '10m' });
    const [slow, other] = [gate({ concurrency: 1 }), gate()];
    await world.startWorker(configWith({ slow: slow.tool, other: other.tool }));
    await start(world, 'user:first');
    const first = await slow.entered();
    await start(world, 'user:a', [{ parallel: [...SLOW, { tool: 'other' }] }]);
    await other.entered();

    first.open();
    expect((await slow.entered(2)).context.owner).toBe('user:a');
  });

  test('after a failure, a branch that only waited never starts', async () => {
    const world = createWorld({ lease: '1s' });
    const slow = gate({ concurrency: 1 });
    const broken: Tool = { run: () => Promise.reject(new PermanentError('no')) };
    await world.startWorker(configWith({ slow: slow.tool, broken }));
    await start(world, 'user:first');
    await slow.entered();

    const run = await start(world, 'user:a', [{ parallel: [...SLOW, { tool: 'broken' }] }]);
    expect((await world.ended(run)).status).toBe('FAILURE');
    slow.openAll();
    await leavesNothing(world);
    expect(slow.calls).toHaveLength(1);
  });

  test('those who wait go on when a deploy removes the limit', async () => {
    const world = createWorld({ lease: '1s' });
    const old = await world.startWorker(configWith({ slow: { ...noop, rateLimit: { max: 1, per: '1d' } } }));
    await world.ended(await start(world, 'user:first'));
    const runs = [await startWaiting(world, 'user:a'), await startWaiting(world, 'user:b')];

    await old.close();
    await world.startWorker(configWith({ slow: noop }));
    expect(await statuses(world, runs)).toEqual(new Set(['SUCCESS']));
    await leavesNothing(world);
  });
});

test('a rate holds in every window, and its timer wakes those who wait', async () => {
  const world = createWorld({ partitions: 2, lease: '10m' });
  const calledAt: number[] = [];
  const slow: Tool = { rateLimit: { max: 3, per: '300ms' }, run: () => calledAt.push(Date.now()) };
  await Promise.all([1, 2].map(() => world.startWorker(configWith({ slow }))));
  const began = Date.now();
  const runs = await Promise.all(Array.from({ length: 10 }, (_, index) => start(world, `user:${index}`)));

  expect(await statuses(world, runs)).toEqual(new Set(['SUCCESS']));
  expect(calledAt).toHaveLength(10);
  // A call can be late for its permit, but never early.
  for (const [index, at] of calledAt.entries())
    expect(at - began).toBeGreaterThanOrEqual(Math.floor(index / 3) * 300);
});

describe("an owner's concurrency", () => {
  test('holds its runs back and nobody else’s, and follows a change at once', async () => {
    const world = createWorld({ lease: '10m' });
    const { owners } = world.engine;
    const slow = gate();
    await world.startWorker(configWith({ slow: slow.tool }));
    expect((await owners.get('user:a')).concurrency).toBeNull();
    await owners.update('user:a', { concurrency: 1 });
    expect((await owners.get('user:a')).concurrency).toBe(1);
    await start(world, 'user:a');
    await slow.entered();
    const runs = [];
    for (let count = 0; count < 3; count += 1) runs.push(await startWaiting(world, 'user:a', 'owner_limit'));
    await start(world, 'user:b');
    expect((await slow.entered(2)).context.owner).toBe('user:b');

    await owners.update('user:a', { concurrency: 2 });
    expect((await slow.entered(3)).context.runId).toBe(runs[0]!.id);
    expect((await world.engine.runs.get(runs[1]!.id)).steps).toEqual([]);
    await owners.update('user:a', { concurrency: null });
    await slow.entered(5);
  });

  test('wakes every run once it is lifted, though the engine that lifted it closes at once', async () => {
    // No review comes round to repeat a wake-up.
    const world = createWorld({ lease: '30m' });
    const slow = gate();
    await world.startWorker(configWith({ slow: slow.tool }));
    await world.engine.owners.update('user:a', { concurrency: 1, taskQuota: 200 });
    await start(world, 'user:a');
    await slow.entered();
    // Room is offered to 50 at a time.
    await Promise.all(Array.from({ length: 150 }, () => startWaiting(world, 'user:a', 'owner_limit')));

    await world.engine.owners.update('user:a', { concurrency: null });
    await world.engine.close();
    await slow.entered(151);
    expect(slow.calls).toHaveLength(151);
  });

  test('holds for system:system, whose tasks are in every partition, beside a limited tool', async () => {
    const world = createWorld({ partitions: 3, lease: '1s' });
    const [free, limited] = [meter(), meter({ concurrency: 1 })];
    await Promise.all(
      [1, 2].map(() => world.startWorker(configWith({ free: free.tool, slow: limited.tool }))),
    );
    await world.engine.owners.update('system:system', { concurrency: 2 });
    const tasks = await Promise.all(
      Array.from({ length: 20 }, (_, key) => world.register([{ tool: 'free' }, ...SLOW], { key: `${key}` })),
    );
    await world.fire(tasks);

    const rows = (await Promise.all(tasks.map((task) => world.settled(task)))).flat();
    expect(rows.map(({ status, steps }) => [status, steps[0]?.attempts])).toEqual(
      Array(20).fill(['SUCCESS', 1]),
    );
    expect(free.seen.most).toBeLessThanOrEqual(2);
    expect(limited.seen.most).toBe(1);
    await leavesNothing(world);
  });

  test('does not count a run that sleeps, and a wait that timed out stays so while its run is held back', async () => {
    const world = createWorld();
    const slow = gate();
    await world.startWorker(configWith({ slow: slow.tool }));
    await world.engine.owners.update('user:a', { concurrency: 1 });
    const waitFor = { eventType: 'never', eventKey: 'k', timeout: '1s', onTimeout: 'continue' } as const;
    const sleeper = await start(world, 'user:a', [{ sleep: '1d' }]);
    await waiting(world, sleeper, 'sleep');
    const listener = await start(world, 'user:a', [{ waitFor }]);
    await start(world, 'user:a');
    await slow.entered();

    await eventually(async () => {
      const { status, reason } = await world.engine.runs.get(listener.id);
      return reason === 'owner_limit' || status === 'SUCCESS';
    });
    slow.openAll();
    expect((await world.ended(listener)).status).toBe('SUCCESS');
  });
});

test('a limit that cannot be is refused by name', async () => {
  const world = createWorld();
  const startWith = (more: object) => world.startWorker(configWith({ slow: { ...noop, ...more } }));

  await expect(startWith({ concurrency: 0 })).rejects.toThrow('tools.slow.concurrency');
  await expect(startWith({ rateLimit: { max: 5, per: 60 } })).rejects.toThrow(/rateLimit.per.*add a unit/);
  await expect(world.engine.owners.update('user:a', { concurrency: 0 })).rejects.toThrow('pause the owner');
});
