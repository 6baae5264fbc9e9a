import { setImmediate as nextTurn } from 'node:timers/promises';
import { DAY } from '@tickwright/core';
import { RedisExecutionGuard } from '@tickwright/engine';
import { expect, test } from 'vitest';
import { NOOP, cleanUpLater, createIdleWorld, eventually, gate, noop, outline } from '../support/index.ts';

function guardOn({ url, settings, logger }) {
  const guard = new RedisExecutionGuard({ redis: url, settings, logger });
  cleanUpLater(() => guard.close());
  return guard;
}

test('of many guards one gets a tick, and nobody gets it again once it is released', async () => {
  const world = await createIdleWorld();
  const guards = [guardOn(world), guardOn(world), guardOn(world)];
  const task = await world.register(NOOP);
  const race = async (tick) =>
    (await Promise.all([...guards, ...guards].map((guard) => guard.tryBegin(task.id, tick)))).filter(Boolean);
  expect(await race(world.tick)).toEqual([]);

  await world.passDays(2);
  for (const tick of [world.tick - DAY, new Date(world.tick)]) {
    const leases = await race(tick);
    expect(leases).toMatchObject([{ tick: Number(tick) }]);
    expect(await guards[0].renew(leases[0])).toBe('held');
    expect(await guards[0].release(leases[0])).toBe(true);
    expect(await race(tick)).toEqual([]);
  }
  expect(await race(world.tick + DAY)).toEqual([]);
  expect(await guards[0].tryBegin('no such task', world.tick)).toBeUndefined();
  expect(outline(await world.history(task))).toEqual(['SUCCESS', 'SUCCESS']);
});

test('a failure reported with no detail still counts towards a pause', async () => {
  const world = await createIdleWorld();
  const guard = guardOn(world);
  const task = await world.register(NOOP, { pauseAfterFailures: 1 });
  await world.makeDue(task);
  expect(await guard.release(await guard.tryBegin(task.id, world.tick), { status: 'FAILURE' })).toBe(true);
  expect(await world.tasks.get(task.id)).toMatchObject({ status: 'paused', lastStatus: 'FAILURE' });
});

test('a late holder takes its lease back, but once replaced cannot renew or release', async () => {
  const hold = gate({ idempotent: true });
  const world = await createIdleWorld({ hold: hold.tool }, { lease: '600ms' });
  const guard = guardOn(world);
  const task = await world.register([{ tool: 'hold' }]);
  await world.makeDue(task);
  const lease = await guard.tryBegin(task.id, world.tick);
  await eventually(async () => !(await world.redis.exists(world.keyOf(task.id, `lease:${task.id}`))));
  expect(await guard.renew(lease)).toBe('held');

  await world.start();
  await hold.entered();
  expect(await guard.renew(lease)).toBe('lost');
  expect(await guard.release(lease, { status: 'FAILURE' })).toBe(false);
  expect(outline(await world.history(task))).toEqual(['RUNNING']);
  hold.openAll();
  expect(await world.settled(task)).toMatchObject([{ id: lease.id, status: 'SUCCESS' }]);
});

test('a second delivery cannot take a run over before the time that it was offered for', async () => {
  const world = await createIdleWorld({ noop });
  const guard = guardOn(world);
  const task = await world.register(NOOP);
  await world.makeDue(task);
  const { id } = await guard.tryBegin(task.id, world.tick);
  const offerFor = (time) => world.editWork(id, () => ({ takeoverAt: time }));
  await world.redis.del(world.keyOf(id, 'deadlines'), world.keyOf(id, `lease:${task.id}`));
  await offerFor(Date.now() + DAY);
  expect(await guard.tryContinue(id)).toBeUndefined();
  await offerFor(Date.now() - DAY);
  expect(await guard.tryContinue(id)).toMatchObject({ id, takeovers: 1 });
});

test('a process that stalled while a reply was waiting still sees a tick that has just come', async () => {
  const world = await createIdleWorld();
  const guard = guardOn(world);
  const other = await world.register(NOOP);
  await world.makeDue(other);
  const lease = await guard.tryBegin(other.id, world.tick);
  const task = await world.register(NOOP, { schedule: { at: '300ms' } });

  const renewal = guard.renew(lease);
  await nextTurn();
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 400);
  await renewal;
  expect(await guard.tryBegin(task.id, Date.now())).toMatchObject({ tick: Date.parse(task.schedule.at) });
});

test('runs on their last takeover go one at a time, until the wait has been too long', async () => {
  const world = await createIdleWorld({ noop }, { partitions: 1 });
  const guard = guardOn(world);
  const abandonTwice = async (takeoverAt) => {
    const task = await world.register(NOOP);
    await world.makeDue(task);
    const { id } = await guard.tryBegin(task.id, world.tick);
    await world.redis.zrem(world.keyOf(id, 'deadlines'), id);
    await world.redis.del(world.keyOf(id, `lease:${task.id}`));
    await world.editWork(id, () => ({ takeovers: 1, takeoverAt }));
    return id;
  };
  const [first, second, overdue] = [
    await abandonTwice(Date.now()),
    await abandonTwice(Date.now()),
    await abandonTwice(Date.now() - DAY),
  ];
  const lease = await guard.tryContinue(first);
  expect(await guard.tryContinue(second)).toBeUndefined();
  expect(await guard.tryContinue(overdue)).toMatchObject({ takeovers: 2 });
  await guard.release(lease);
  expect(await guard.tryContinue(second)).toMatchObject({ takeovers: 2 });
});
