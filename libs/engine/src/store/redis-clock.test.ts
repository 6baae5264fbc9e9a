import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { RedisClock } from './redis-clock.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** Redis answers 5 ms after it is asked, and the reply takes 20 ms more. */
function hearFromRedisAheadBy(lead) {
  const clock = new RedisClock();
  const [askedAt, told] = [performance.now(), Date.now() + 5 + lead];
  vi.advanceTimersByTime(25);
  clock.hear(told, askedAt);
  return clock;
}

test('a slow reply makes its time err early, but is no skew and moves no instant', () => {
  const clock = hearFromRedisAheadBy(0);
  vi.advanceTimersByTime(100);
  expect(clock.now()).toBe(Date.now() - 20);
  expect(clock.skew).toBe(0);
});

test('clocks that differ move an instant by no more than they do', () => {
  expect(hearFromRedisAheadBy(3000).skew + 1_000_000).toBe(1_000_000 - 2980);
  expect(hearFromRedisAheadBy(-3000).skew + 1_000_000).toBe(1_000_000 + 2995);
});
