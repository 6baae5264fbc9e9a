import { describe, expect, it } from 'vitest';
import { DAY, HOUR, MINUTE, toInstant } from '../input/time.ts';
import { resolveSchedule } from './resolve-schedule.ts';
import { jitterOffset, nextTick, ticksBetween, ticksOf } from './schedule.ts';

const NOW = Date.parse('2027-01-04T00:00:00Z');
const hour = (count) => NOW + count * HOUR;
const cron = '0 * * * *';

describe('resolveSchedule', () => {
  it("keeps the user's spelling, and stores the zone's own and UTC instants", () => {
    const input = {
      cron: '0  7 * * mon',
      timezone: 'asia/seoul',
      startAt: '2027-02-01T09:00:00+09:00',
      maxRuns: 2,
    };
    expect(resolveSchedule(input, { timezone: 'Europe/Paris' }, NOW)).toStrictEqual({
      ...input,
      timezone: 'Asia/Seoul',
      startAt: '2027-02-01T00:00:00.000Z',
    });
  });

  it("falls back to the runtime's defaults, then to UTC", () => {
    const defaults = { timezone: 'Europe/Paris', jitter: '5m' };
    expect(resolveSchedule({ cron }, defaults, NOW)).toStrictEqual({ cron, ...defaults });
    expect(resolveSchedule({ cron }, undefined, NOW)).toStrictEqual({ cron, timezone: 'UTC' });
    expect(resolveSchedule({ cron, jitter: '0s' }, defaults, NOW).jitter).toBe('0s');
    expect(resolveSchedule({ at: 'now' }, defaults, NOW)).toStrictEqual({ at: toInstant(NOW) });
  });

  it('shrinks a default jitter that does not fit', () => {
    expect(resolveSchedule({ cron: '* * * * *' }, { jitter: '5m' }, NOW).jitter).toBe('30s');
  });

  it.each([
    ['NOW', NOW],
    ['1h30m', hour(1.5)],
    ['p2d', hour(48)],
    ['2027-01-04t10:00:00+09:00', hour(1)],
  ])('reads at: %s', (at, time) => {
    expect(resolveSchedule({ at }, undefined, NOW)).toEqual({ at: toInstant(time) });
  });

  it.each([
    [{}, 'cron', 'is required'],
    [{ cron, at: 'now' }, 'at', 'beside cron'],
    [{ at: 'now', timezone: 'UTC' }, 'timezone', 'only applies to cron'],
    [{ at: 'now', jitter: '1s' }, 'jitter', 'only applies to cron'],
    [{ at: '90' }, 'at', 'ambiguous'],
    [{ at: '9999d' }, 'at', 'limit'],
    [{ at: '2027-01-05T07:00:00' }, 'at', 'with an offset'],
    [{ at: '2027-02-30T07:00:00Z' }, 'at', 'not a time'],
    [{ at: toInstant(NOW - 1) }, 'at', 'in the past'],
    [{ cron: '' }, 'cron', 'is empty'],
    [{ cron, timezone: 'Asia/Seol' }, 'timezone', 'Asia/Seoul'],
    [{ cron, startAt: toInstant(hour(2)), endAt: toInstant(hour(2)) }, 'endAt', 'after startAt'],
    [{ cron, endAt: toInstant(hour(1) - 1) }, 'endAt', 'never run'],
    [{ cron, startAt: toInstant(hour(2.1)), endAt: toInstant(hour(2.9)) }, 'endAt', 'never run'],
    [{ cron, jitter: '1h' }, 'jitter', 'which is 1h'],
    [{ cron: '0 7 * * *', timezone: 'Europe/Berlin', jitter: '23h30m' }, 'jitter', 'which is 23h'],
  ])('refuses %j', (input, field, message) => {
    expect(() => resolveSchedule(input, undefined, NOW)).toThrow(
      expect.objectContaining({ field: `schedule.${field}`, message: expect.stringContaining(message) }),
    );
  });
});

describe('ticks', () => {
  const bounded = resolveSchedule(
    { cron, startAt: toInstant(hour(2)), endAt: toInstant(hour(4)) },
    undefined,
    NOW,
  );
  const once = { at: toInstant(hour(1)) };

  it('include startAt and endAt, and nothing outside them', () => {
    expect([0, 2, 3, 4].map((at) => nextTick(bounded, hour(at)))).toEqual([
      hour(2),
      hour(3),
      hour(4),
      undefined,
    ]);
    expect([1.9, 2, 9].map((at) => ticksOf(bounded).previous(hour(at)))).toEqual([
      undefined,
      hour(2),
      hour(4),
    ]);
  });

  it('come once for at', () => {
    expect([nextTick(once, hour(1) - 1), nextTick(once, hour(1))]).toEqual([hour(1), undefined]);
    expect([ticksOf(once).previous(hour(1) - 1), ticksOf(once).previous(hour(1))]).toEqual([
      undefined,
      hour(1),
    ]);
    expect(ticksBetween(once, hour(1), hour(9), 5)).toEqual([hour(1)]);
  });

  it('have one key for every spelling and jitter, and another for any other bound, zone or instant', () => {
    const daily = { cron: '0 9 * * 1', timezone: 'UTC' };
    expect(ticksOf({ ...daily, cron: '00 9 * * MON', jitter: '5m' }).key).toBe(ticksOf(daily).key);
    const changes = [
      {},
      { timezone: 'Asia/Seoul' },
      { startAt: once.at },
      { endAt: once.at },
      { maxRuns: 2 },
    ];
    const others = [...changes.map((change) => ({ ...daily, ...change })), once, { at: toInstant(hour(2)) }];
    expect(new Set(others.map((other) => ticksOf(other).key)).size).toBe(others.length);
  });

  it('are listed for a backfill with both ends, whatever startAt says', () => {
    expect(ticksBetween(bounded, hour(-1), hour(1), 100)).toEqual([hour(-1), NOW, hour(1)]);
    expect(ticksBetween(bounded, NOW, NOW + 9999 * DAY, 2)).toEqual([NOW, hour(1)]);
  });
});

describe('jitterOffset', () => {
  const schedule = { cron, timezone: 'UTC', jitter: '10m' };

  it('is 0 without jitter', () => {
    expect(jitterOffset({ cron, timezone: 'UTC' }, 'task')).toBe(0);
  });

  it('spreads neighbouring ids evenly below the jitter', () => {
    const perMinute = Array(10).fill(0);
    for (let id = 0; id < 5000; id++) perMinute[Math.floor(jitterOffset(schedule, `task_${id}`) / MINUTE)]++;
    expect(perMinute.map((count) => Math.abs(count - 500) < 100)).toEqual(Array(10).fill(true));
  });

  it('does not change between releases', () => {
    expect(jitterOffset(schedule, 'task_1')).toMatchInlineSnapshot(`403126`);
  });
});
