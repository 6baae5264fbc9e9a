import { resolveSettings } from '@tickwright/core';
import { expect, test } from 'vitest';
import { REAL_TIMERS, nextTurn } from '../store/timers.ts';
import { Shares } from './shares.ts';
import { Slots } from './slots.ts';

/** Gives how often the calls asked. Those that `givesUp` picks do not ask again after a wait. */
async function pace(calls, givesUp = () => false) {
  const shares = new Shares(new Slots(1000, REAL_TIMERS), resolveSettings({}), REAL_TIMERS);
  let asked = 0;
  const ask = () => ((asked += 1), shares.paceCall('user:kim'));
  await Promise.all(
    Array.from({ length: calls }, async (_, index) => {
      for (let pause = ask(); pause; pause = givesUp(index) ? undefined : ask()) await pause;
    }),
  );
  await nextTurn(REAL_TIMERS);
  return asked;
}

test('a call that has to wait is woken when it may begin, and not at every turn', async () => {
  expect(await pace(1000)).toBe(1900);
});

test('calls that were interrupted while they waited hold up none behind them', async () => {
  expect(await pace(1000, (index) => index < 900)).toBe(1100);
});
