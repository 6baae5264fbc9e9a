import { DAY, HOUR } from '@tickwright/core';
import { expect, onTestFinished, test, vi } from 'vitest';
import {
  NOOP,
  configWith,
  createIdleWorld,
  createWorld,
  eventually,
  noop,
  startProxy,
  startRedis,
} from '../support/index.ts';

test('a worker waits for a bell to the millisecond, not to the next whole second', async () => {
  const proxy = await startProxy((await startRedis()).url);
  const waits: number[] = [];
  void proxy.dropNextReply(([name, key, seconds]) => {
    if (name === 'bzpopmin' && key!.includes('.ticks')) waits.push(Number(seconds));
    return false;
  });
  const world = createWorld({ url: proxy.url, lease: '30s', partitions: 1 });
  await world.startWorker(configWith({ noop }));
  await eventually(
    async () => {
      await world.settled(await world.register(NOOP, { schedule: { at: '700ms' } }));
      return waits.some((seconds) => !Number.isInteger(seconds));
    },
    { interval: 1 },
  );
  expect(Math.min(...waits)).toBeLessThan(1);
});

test('timers of one instant share a bell, which stays until the last of them goes', async () => {
  const world = createWorld({ partitions: 1 });
  await world.startWorker(configWith({ noop }));
  const ticks = await world.queue('ticks');
  const schedule = { schedule: { at: new Date(Date.now() + HOUR).toISOString() } };
  const [first, second] = await Promise.all([world.register(NOOP, schedule), world.register(NOOP, schedule)]);
  await world.engine.tasks.cancel(first.id);
  expect(await ticks.getDelayedCount()).toBe(1);

  let last = second;
  for (let round = 0; round < 20; round += 1) {
    [last] = await Promise.all([world.register(NOOP, schedule), world.engine.tasks.cancel(last.id)]);
    expect(await ticks.getDelayedCount()).toBe(1);
  }
  await world.engine.tasks.cancel(last.id);
  expect(await ticks.getDelayedCount()).toBe(0);
});

test('a new timetable has a bell for its first tick, though the host that adds it is already past it', async () => {
  const world = await createIdleWorld({ noop }, { partitions: 1 });
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + DAY, shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
  const { nextRunAt } = await world.register(NOOP);

  const bells = await (await world.queue('ticks')).getDelayed();
  expect(bells.map(({ data, opts }) => data.due ?? opts.prevMillis)).toContain(Date.parse(nextRunAt));
});
