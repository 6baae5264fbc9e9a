import { DAY, toInstant } from '@tickwright/core';
import { PermanentError } from '@tickwright/runtime';
import { expect, test } from 'vitest';
import {
  NOOP,
  configWith,
  createIdleWorld,
  createWorld,
  eventually,
  gate,
  outline,
  startProxy,
} from '../support/index.ts';
import { createFleet } from './fleet.ts';

const twenty = (call) => Promise.all(Array.from({ length: 20 }, (_, index) => call(index)));

test('twenty concurrent upserts and resumes leave one task, with one run at the next tick', async () => {
  const world = await createIdleWorld(undefined, { taskQuota: 1 });
  const saved = await twenty((index) =>
    world.register(NOOP, { owner: 'user:alice', key: 'k', name: `v${index % 2}` }),
  );
  const [task] = saved;
  expect(new Set(saved.map(({ id }) => id)).size).toBe(1);
  expect(saved.filter(({ change }) => change === 'created')).toHaveLength(1);
  await world.tasks.pause(task.id);
  await twenty(() => world.tasks.resume(task.id));

  await world.passDays(1);
  const workers = await Promise.all([world.start(), world.start()]);
  await world.settled(task);
  await Promise.all(workers.map((worker) => worker.close()));
  expect(outline(await world.history(task))).toEqual(['SUCCESS']);
});

test('workers whose clocks are 5 s apart run each tick once, and none early', async () => {
  const fleet = await createFleet();
  const NODE_OPTIONS = `--import=${new URL('skew-clock.js', import.meta.url).href}`;
  const workers = await Promise.all(
    ['4000', '-1000'].map((CLOCK_SKEW) => fleet.spawn({ env: { NODE_OPTIONS, CLOCK_SKEW } })),
  );
  await eventually(async () => {
    const skews = (await fleet.engine.workers.list()).items.map(({ clockSkewMs }) =>
      Math.round(clockSkewMs / 1000),
    );
    expect(skews.sort()).toEqual([-1, 4]);
  });

  const routine = [{ tool: 'charge' }];
  const oneOffs = await twenty((index) =>
    fleet.register(routine, { schedule: { at: `${600 + index * 40}ms` } }),
  );
  const daily = await twenty(() => fleet.register(routine));
  await fleet.fire(daily);
  for (const task of [...oneOffs, ...daily]) {
    const [run, ...more] = await fleet.settled(task);
    expect([run.status, run.startedAt >= run.scheduledFor, more]).toEqual(['SUCCESS', true, []]);
  }
  await Promise.all(workers.map((worker) => worker.stop()));
  expect(fleet.calls()).toHaveLength(40);
});

/** Loses the first reply to each commit that has one of the `always` words, and to one with each of the `once` words. */
function loseReplies(proxy, always, once) {
  const [calls, lost] = [new Set(), new Set()];
  const matches = ([, , , , , callId, plan]) => {
    if (!plan?.includes('verdictLife') || calls.has(callId)) return false;
    const marks = [...always, ...once.filter((mark) => !lost.has(mark))];
    const found = marks.filter((mark) => plan.includes(mark));
    if (found.length === 0) return false;
    calls.add(callId);
    for (const mark of found) lost.add(mark);
    queueMicrotask(() => proxy.dropNextReply(matches));
    return true;
  };
  void proxy.dropNextReply(matches);
  return lost;
}

test('a commit whose reply is lost and that is sent again has the same result', async () => {
  const changes = [
    'task.registered',
    'task.updated',
    'task.paused',
    'task.resumed',
    'task.cancelled',
    'taskQuota',
    'run.resumed',
  ];
  const writes = [
    'task.started',
    'step.completed',
    'step.retrying',
    'task.failed',
    'task.completed',
    ':outbox-jobs',
  ];
  const maintenance = [':meta', ':workers', ':sweep-cursors:', ':reachable', ':seat:retention'];
  const proxy = await startProxy();
  const always = [...changes, ...writes];
  const lost = loseReplies(proxy, always, maintenance);
  const world = createWorld({ url: proxy.url });
  const { tasks, runs, owners } = world.engine;
  const calls = [];
  const hold = gate();
  const step = {
    run({ name, errors = [] }, { attempt }) {
      calls.push(name);
      if (errors[attempt - 1])
        throw errors[attempt - 1] === 'permanent' ? new PermanentError('no') : new Error('again');
    },
  };
  await world.startWorker(configWith({ step, hold: hold.tool }));

  const owner = 'user:alice';
  await owners.update(owner, { taskQuota: 1 });
  const task = await world.register([{ tool: 'hold' }], { owner });
  const routine = [{ name: 'a' }, { name: 'b', errors: ['retry', 'permanent'] }].map((params) => ({
    tool: 'step',
    params,
    retryDelay: '1ms',
  }));
  const [held] = (
    await tasks.backfill(task.id, { from: toInstant(world.tick - DAY), to: toInstant(world.tick - DAY) })
  ).items;
  await hold.entered();
  // While the tool waits, only a renewal names the lease.
  always.push(':lease:');
  await eventually(() => lost.has(':lease:'));
  await runs.cancel(held.id);
  await world.ended(held);

  expect((await tasks.update(task.id, { routine })).change).toBe('updated');
  await tasks.pause(task.id);
  await tasks.resume(task.id);
  await world.fire(task);
  const [, failed] = await world.settled(task, 2);
  expect(failed.status).toBe('PARTIAL');
  await world.ended(await runs.resume(failed.id));
  expect((await owners.get(owner)).tasks).toBe(1);
  await tasks.cancel(task.id);

  expect(outline(await world.history(task))).toEqual(['CANCELLED cancelled', 'SUCCESS']);
  expect([hold.calls.length, calls]).toEqual([1, ['a', 'b', 'b', 'b']]);
  expect((await owners.get(owner)).tasks).toBe(0);
  expect([...lost]).toEqual(expect.arrayContaining([...changes, ...writes, ...maintenance]));
});
