import { expect, test } from 'vitest';
import { simulate } from './simulate.ts';

test('a seed replays exactly', { timeout: 180_000 }, async () => {
  const plan = { seed: 2, tasks: 20, minutes: 1 };
  const { trace } = await simulate(plan);
  expect((await simulate(plan)).trace).toBe(trace);
});
