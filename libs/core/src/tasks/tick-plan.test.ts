import fc from 'fast-check';
import { expect, it } from 'vitest';
import { MINUTE, toInstant } from '../input/time.ts';
import { dueTicks, planTicks } from './tick-plan.ts';

const START = Date.parse('2027-03-13T22:00:00Z');
const minute = (count) => START + count * MINUTE;
const minutely = { cron: '* * * * *', timezone: 'America/New_York' };
const limits = { lateAfter: MINUTE, maxQueuedRuns: 4 };
const span = (first, last) => ({ first: minute(first), last: minute(last), count: last - first + 1 });
const planAt = (now, task, scheduledRuns = 0) =>
  planTicks(
    { schedule: minutely, ...task },
    { watermark: START, upTo: minute(now), now: minute(now), scheduledRuns },
    limits,
  );

it('plans nothing before a tick, and one run at it', () => {
  expect(planAt(0.9, {})).toBeUndefined();
  expect(planAt(1, {})).toStrictEqual({ watermark: minute(1), ticks: [minute(1)], following: minute(2) });
});

it.each([
  [{}, [6], 'superseded'],
  [{ catchUpWindow: '40s' }, [6], 'superseded'],
  [{ catchUpWindow: '10s' }, [], 'too_late'],
  [{ catchUp: 'all' }, [3, 4, 5, 6], 'too_many'],
  [{ catchUp: 'all', catchUpWindow: '90s' }, [5, 6], 'too_late'],
  [{ catchUp: 'all', schedule: { ...minutely, maxRuns: 2 } }, [5, 6], 'too_many'],
  [{ catchUp: 'none' }, [6], 'too_late'],
  [{ catchUp: 'none', catchUpWindow: '1s' }, [6], 'too_late'],
])('answers six overdue ticks under %j', (task, ticks, reason) => {
  expect(planAt(6.5, task)).toEqual({
    watermark: minute(6),
    ticks: ticks.map(minute),
    keepsPlace: task.catchUp === 'all' || undefined,
    missed: { ...span(1, 6 - ticks.length), reason },
    following: minute(7),
  });
});

it('under none, runs a tick at the limit of lateness and misses one past it', () => {
  const task = { catchUp: 'none', schedule: { at: toInstant(minute(1)) } };
  expect(planAt(2, task)).toEqual({ watermark: minute(1), ticks: [minute(1)], following: undefined });
  expect(planAt(2.001, task)).toMatchObject({
    ticks: [],
    missed: { ...span(1, 1), reason: 'too_late' },
    following: undefined,
  });
});

it('runs nothing once maxRuns is used up', () => {
  expect(planAt(1, { schedule: { ...minutely, maxRuns: 2 } }, 3)).toMatchObject({
    ticks: [],
    missed: span(1, 1),
  });
});

it('counts ten years of minutes', () => {
  expect(dueTicks(minutely, START, minute(5_259_600))).toEqual(span(1, 5_259_600));
});

it('runs or misses every due tick exactly once', () => {
  const optional = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
  const time = fc.integer({ min: 0, max: 2400 }).map((halves) => minute(halves / 2));
  const scenario = fc.record({
    every: fc.constantFrom(1, 5, 60),
    start: optional(time),
    end: optional(time),
    maxRuns: optional(fc.integer({ min: 1, max: 6 })),
    catchUp: fc.constantFrom(undefined, 'latest', 'all', 'none'),
    window: optional(fc.integer({ min: 1, max: 200 })),
    sweeps: fc.array(fc.tuple(time, fc.constantFrom(0, 1, 5 * MINUTE)), { minLength: 1, maxLength: 6 }),
  });
  const holds = ({ every, start, end, maxRuns, catchUp, window, sweeps }) => {
    const schedule = {
      ...minutely,
      cron: `*/${every} * * * *`,
      startAt: start && toInstant(start),
      endAt: end && toInstant(end),
      maxRuns,
    };
    const all = Array.from({ length: 1260 / every }, (_, index) => minute((index + 1) * every)).filter(
      (tick) => tick >= (start ?? 0) && tick <= (end ?? Infinity),
    );
    const lateness = catchUp === 'none' ? MINUTE : (window ?? Infinity) * MINUTE;
    let [watermark, scheduledRuns] = [START, 0];
    for (const [upTo, delay] of sweeps) {
      const now = upTo + delay;
      const task = { schedule, catchUp, catchUpWindow: window && `${window}m` };
      const plan = planTicks(task, { watermark, upTo, now, scheduledRuns }, limits);
      const due = all.filter((tick) => tick > watermark && tick <= upTo);
      expect(plan === undefined).toBe(due.length === 0);
      if (!plan) continue;

      const room = Math.min(
        catchUp === 'all' ? limits.maxQueuedRuns : 1,
        (maxRuns ?? Infinity) - scheduledRuns,
      );
      const run = due.filter((tick, index) => now - tick <= lateness && due.length - index <= room);
      const missed = due.slice(0, due.length - run.length);
      expect(plan).toEqual({
        watermark: due.at(-1),
        ticks: run,
        keepsPlace: (catchUp === 'all' && (due.length > 1 || now - due[0] > MINUTE)) || undefined,
        missed: missed[0] && {
          first: missed[0],
          last: missed.at(-1),
          count: missed.length,
          reason: expect.any(String),
        },
        following: all.find((tick) => tick > due.at(-1)),
      });
      watermark = plan.watermark;
      scheduledRuns += run.length;
    }
  };
  fc.assert(fc.property(scenario, holds), { seed: 3, numRuns: 1000 });
});
