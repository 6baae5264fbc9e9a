import { expect, test } from 'vitest';
import { figuresOf } from '../chaos/report.ts';
import { REPLACED } from './faults.ts';
import { simulate } from './simulate.ts';

test('a short simulation breaks no promise', { timeout: 180_000 }, async () => {
  const plan = { seed: 2, tasks: 20, minutes: 1 };
  const { verdicts, evidence, faults, commits } = await simulate(plan);
  expect(verdicts.filter(({ violations }) => violations.length > 0)).toEqual([]);

  // A run in which nothing happened proves nothing.
  const {
    runs,
    takeovers,
    approvals,
    rewakes,
    events,
    'durable calls': durable,
  } = figuresOf(evidence, faults);
  expect(Math.min(takeovers, approvals, rewakes, events, durable, commits.conflicts)).toBeGreaterThan(0);
  expect(runs).toBeGreaterThan(200);
  expect(new Set(faults).size).toBeGreaterThan(10);
  expect(faults).toContain(REPLACED);
});
