import fc from 'fast-check';
import { expect, test } from 'vitest';
import { nextTurn, sleep } from '../store/timers.ts';
import { VirtualClock } from './virtual-clock.ts';

test('timers fire at their instants, in order, unless they were stopped', async () => {
  const timers = fc.array(fc.record({ delay: fc.nat(20), isStopped: fc.boolean() }), { size: 'medium' });
  const property = fc.asyncProperty(timers, async (timers) => {
    const [clock, fired] = [new VirtualClock(100), []];
    timers.forEach(({ delay, isStopped }, index) => {
      const stop = clock.start(delay, () => fired.push([clock.now() - 100, index]));
      if (isStopped) stop();
    });
    await clock.advance(15);
    const due = timers.flatMap(({ delay, isStopped }, index) =>
      isStopped || delay > 15 ? [] : [[delay, index]],
    );
    expect([clock.now(), fired]).toEqual([115, due.sort(([a], [b]) => a - b)]);
  });
  await fc.assert(property, { seed: 1 });
});

test('time waits for work that takes several turns', async () => {
  const [clock, seen] = [new VirtualClock(0), []];
  const work = async () => {
    for (let round = 0; round < 3; round += 1) {
      await sleep(clock, 10);
      for (let turn = 0; turn < 5; turn += 1) await nextTurn(clock);
      seen.push(clock.now());
    }
  };
  await Promise.all([work(), clock.advance(1000)]);
  expect(seen).toEqual([10, 20, 30]);
});
