import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { DAY, HOUR, MINUTE, SECOND, toInstant } from '../input/time.ts';
import { parseInput } from '../input/parse-input.ts';
import { previewCron } from '../tasks/preview.ts';
import { resolveSchedule } from '../tasks/resolve-schedule.ts';
import { ticksBetween, ticksOf } from '../tasks/schedule.ts';
import { scheduleSchema } from '../tasks/task-schema.ts';
import { planTicks } from '../tasks/tick-plan.ts';
import cases from './cases.json' with { type: 'json' };

const NOW = Date.parse('2030-01-01T12:00:00Z');
const resolve = (input, now = NOW) =>
  resolveSchedule(parseInput(scheduleSchema, input, ['schedule']), undefined, now);

it.each(cases)('gives the fires of case %#', ({ after, fires, ...schedule }) => {
  const preview = previewCron({ ...schedule, after: Date.parse(after), count: 6 });
  expect(preview.fires.map(Date.parse)).toEqual(fires.map(Date.parse));
});

it.each([
  [{ every: '90m' }, 'Every 90 minutes'],
  [{ every: '60m' }, 'Every hour'],
  [{ every: '2w', timezone: 'Asia/Seoul' }, 'At 21:00, on Tuesday, every 2 weeks'],
  [{ cron: ['30 17 * * *', '0 9 * * *'] }, 'At 09:00 and 17:30, every day'],
  [{ cron: ['0 9 * * 1-5', '0 11 * * 6'] }, 'At 09:00, on Monday to Friday; also at 11:00, on Saturday'],
  [
    { cron: '0 9 * * *', except: ['2030-12-26', '2030-12-25'] },
    'At 09:00, every day, except on 2030-12-25 and 2030-12-26',
  ],
  ...[
    ['MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1', 'on the last weekday of the month'],
    ['MONTHLY;BYDAY=1MO,-2FR', 'on the first Monday and the second to last Friday of the month'],
    ['MONTHLY;BYMONTHDAY=15,-1', 'on day 15 and the last day of the month'],
    ['MONTHLY;BYMONTHDAY=13;BYDAY=FR', 'on day 13 of the month if that is Friday'],
    ['MONTHLY;BYMONTHDAY=13;BYDAY=FR,MO', 'on day 13 of the month if that is Monday or Friday'],
    ['MONTHLY;INTERVAL=3;COUNT=4', 'on day 1 of the month, every 3 months, 4 times'],
    ['WEEKLY;INTERVAL=2;UNTIL=20301231', 'on Tuesday, every 2 weeks, until 2030-12-31'],
    ['YEARLY;BYMONTH=11;BYDAY=4TH', 'on the fourth Thursday of November'],
    ['YEARLY;BYWEEKNO=20;BYDAY=MO', 'on Monday in week 20 of the year'],
    ['DAILY;BYMONTH=6,7,8', 'in June to August'],
    [
      'MONTHLY;BYMONTHDAY=28,29,30;BYSETPOS=-1',
      'on days 28 to 30 of the month, but only the last of these times in each month',
    ],
  ].map(([rule, words]) => [{ rrule: `FREQ=${rule};BYHOUR=9` }, `At 09:00, ${words}`]),
])('puts %j in words', (input, words) => {
  expect(ticksOf(resolve(input)).describe()).toBe(words);
});

it('refuses a rule with the longest list of weeks in little processor time', () => {
  const weeks = Array.from({ length: 53 }, (_, index) => -1 - index);
  const rrule = `FREQ=YEARLY;WKST=TH;BYWEEKNO=${weeks};BYMONTH=2;BYMONTHDAY=30`;
  const before = process.cpuUsage();
  expect(() => resolve({ rrule })).toThrow('never fires');
  expect(process.cpuUsage(before).user / 1000).toBeLessThan(1500);
});

const datesFrom = (start, length) =>
  Array.from({ length }, (_, day) => toInstant(start + day * DAY).slice(0, 10));

it.each([
  [{ every: '9s' }, 'every', 'limit of 10s'],
  [{ every: '90' }, 'every', 'ambiguous'],
  [{ every: '1M' }, 'every', 'a monthly schedule takes cron or rrule'],
  [{ every: '1h', jitter: '1h' }, 'jitter', 'which is 1h'],
  [{ every: '1d', timezone: 'Europe/Berlin', jitter: '23h' }, 'jitter', 'which is 23h'],
  [{ every: '1h', endAt: toInstant(NOW + MINUTE) }, 'endAt', 'never run'],
  [{ every: '1h', cron: '* * * * *' }, 'every', 'beside cron'],
  [{ cron: ['0 9 * * *', '5 9 * * 1'], jitter: '5m' }, 'jitter', 'which is 5m'],
  [{ cron: ['0 9 * * *', '0 25 * * *'] }, 'cron[1]', 'outside'],
  [{ cron: [] }, 'cron', 'empty'],
  [{ cron: Array(11).fill('0 9 * * *') }, 'cron', 'limit of 10'],
  [{ at: '1h', except: ['2030-01-01'] }, 'except', 'only applies'],
  [{ every: '1h', except: ['2030-02-30'] }, 'except[0]', 'not a date'],
  [{ every: '1h', except: datesFrom(NOW, 1001) }, 'except', 'limit of 1000'],
  [{ rrule: 'FREQ=DAILY;COUNT=2', except: ['2030-01-02'] }, 'except', 'leaves no tick'],
  [{ rrule: 'FREQ=DAILY', startAt: '0001-01-01T00:00:00Z' }, 'startAt', '1900'],
  ...[
    ['', 'no FREQ'],
    ['FREQ=HOURLY;INTERVAL=2', 'every, such as "2h"'],
    ['FREQ=DAILY;BYHOURS=9', 'did you mean "BYHOUR"'],
    ['FREQ=DAILY;BYHOUR=24', '0 to 23'],
    ['FREQ=DAILY;BYHOUR=9;BYHOUR=10', 'twice'],
    ['FREQ=DAILY;INTERVAL=0', '1 to 10000'],
    ['FREQ=MONTHLY;BYMONTHDAY=0', 'from the end'],
    ['FREQ=WEEKLY;BYDAY=MON', 'MO, TU'],
    ['FREQ=WEEKLY;BYDAY=1MO', 'needs FREQ=MONTHLY'],
    ['FREQ=DAILY;UNTIL=20300230', 'not valid in UNTIL'],
    ['DTSTART:20300101T090000Z\nRRULE:FREQ=DAILY', 'goes in startAt'],
    ['FREQ=DAILY;BYSECOND=0,5', '5s apart'],
    ['FREQ=DAILY;UNTIL=20291231', 'never fires: its COUNT or UNTIL'],
    ['FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30', 'never fires'],
    [
      'FREQ=DAILY;INTERVAL=7;BYDAY=MO',
      'never fires: no day in 50 years fits all of its parts; INTERVAL counts',
    ],
    ['FREQ=WEEKLY;BYDAY=MO,TU;BYSETPOS=3', 'never fires'],
    ['FREQ=MONTHLY;BYDAY=6MO', 'never fires'],
    [`FREQ=YEARLY;BYYEARDAY=${Array.from({ length: 54 }, (_, day) => day + 1)}`, 'limit of 53'],
    ['FREQ=YEARLY;COUNT=5000', 'fewer than COUNT=5000'],
  ].map(([rrule, message]) => [{ rrule }, 'rrule', message]),
])('refuses row %#', (input, field, message) => {
  expect(() => resolve(input)).toThrow(
    expect.objectContaining({ field: `schedule.${field}`, message: expect.stringContaining(message) }),
  );
});

it.each([
  ['2028-01-01', 20, ['2028-05-15', '2030-05-13']],
  ['2024-12-30', 20, ['2026-05-11', '2028-05-15']],
  ['2024-12-30', 1, ['2024-12-30', '2027-01-04']],
])('counts every other year from %s, for week %i', (start, week, days) => {
  const rrule = `FREQ=YEARLY;INTERVAL=2;BYWEEKNO=${week};BYDAY=MO`;
  const { fires } = previewCron({ rrule, startAt: `${start}T09:00:00Z`, after: Date.parse(start), count: 2 });
  expect(fires).toEqual(days.map((day) => `${day}T09:00:00.000Z`));
});

it('stores the start, and backfills before it', () => {
  const [interval, rule] = [{ every: '90m' }, { rrule: 'FREQ=DAILY;INTERVAL=2', timezone: 'Asia/Seoul' }].map(
    (each) => resolve(each),
  );
  expect([interval.startAt, rule.startAt]).toEqual([
    toInstant(NOW + 90 * MINUTE),
    '2029-12-31T15:00:00.000Z',
  ]);
  expect(ticksBetween(interval, NOW - 2 * HOUR, NOW, 9)).toEqual([NOW - 90 * MINUTE, NOW]);
  expect(ticksBetween(rule, NOW - 4 * DAY, NOW, 9)).toEqual([NOW - 69 * HOUR, NOW - 21 * HOUR]);
});

it('answers a week or a thousand years of an interval without walking them', () => {
  const schedule = resolve({ every: '10s' });
  for (const days of [7, 365_000]) {
    const now = NOW + days * DAY;
    const plan = planTicks(
      { schedule },
      { watermark: NOW, upTo: now, now, scheduledRuns: 0 },
      { lateAfter: MINUTE, maxQueuedRuns: 100 },
    );
    expect(plan).toMatchObject({
      ticks: [now],
      missed: { first: NOW + 10 * SECOND, count: days * 8640 - 1 },
    });
  }
});

describe('against a plain search', () => {
  const CODES = ['SU', 'MO', 'TU', 'WE', 'TH', 'FR', 'SA'];
  const zones = fc.constantFrom(
    'UTC',
    'America/New_York',
    'Europe/Berlin',
    'Australia/Lord_Howe',
    'America/Santiago',
  );
  const formats = new Map();
  const wallOf = (instant, timeZone) => {
    if (!formats.has(timeZone))
      formats.set(
        timeZone,
        new Intl.DateTimeFormat('sv', { timeZone, dateStyle: 'short', timeStyle: 'medium' }),
      );
    return Date.parse(`${formats.get(timeZone).format(instant).replace(' ', 'T')}Z`);
  };
  const instantOf = (wall, zone) => {
    const tries = [-DAY, DAY].map((side) => wall - (wallOf(wall + side, zone) - (wall + side)));
    return tries.find((instant) => wallOf(instant, zone) === wall) ?? tries[0];
  };
  const some = (arbitrary) => fc.uniqueArray(arbitrary, { minLength: 1, maxLength: 3 });
  const maybe = (arbitrary) => fc.oneof(fc.constant(undefined), arbitrary);
  const rarely = (arbitrary) =>
    fc.oneof({ weight: 4, arbitrary: fc.constant(undefined) }, { weight: 1, arbitrary });
  const signed = (max) => fc.integer({ min: -max, max }).filter(Boolean);
  const starts = fc
    .integer({ min: Date.UTC(2027, 0) / 1000, max: Date.UTC(2033, 0) / 1000 })
    .map((second) => second * 1000);
  const excepts = fc.array(fc.nat(40), { maxLength: 15 });

  /** `all` are the ticks up to `end` before the excepted dates, which are given as indexes of ticks. */
  function check(input, all, excepted, end) {
    const dateOf = (tick) => toInstant(wallOf(tick, input.timezone)).slice(0, 10);
    const except = excepted.flatMap((index) => (all[index * 3] ? dateOf(all[index * 3]) : []));
    const expected = [...new Set(all)]
      .filter((tick) => tick <= end && !except.includes(dateOf(tick)))
      .sort((a, b) => a - b);
    if (expected.length === 0) return 0;
    const start = Date.parse(input.startAt);
    const ticks = ticksOf(resolve({ ...input, except }, start - 1));
    const found = [];
    for (let tick = ticks.next(start - DAY); tick <= end; tick = ticks.next(tick)) found.push(tick);
    expect(found.map(toInstant)).toEqual(expected.map(toInstant));
    expect(expected.map((tick) => ticks.previous(tick - 1))).toEqual([undefined, ...expected.slice(0, -1)]);
    expect(ticks.count(expected[0], expected.at(-1))).toBe(expected.length);
    expect(ticks.describe()).not.toMatch(/undefined|false|NaN/);
    return 1;
  }

  const rules = fc
    .record({
      FREQ: fc.constantFrom('DAILY', 'WEEKLY', 'MONTHLY', 'YEARLY'),
      INTERVAL: maybe(fc.integer({ min: 1, max: 4 })),
      WKST: rarely(fc.constantFrom(...CODES)),
      COUNT: rarely(fc.integer({ min: 1, max: 9 })),
      BYMONTH: rarely(some(fc.integer({ min: 1, max: 12 }))),
      BYWEEKNO: maybe(some(fc.constantFrom(1, 2, 20, 52, 53, -1, -52, -53))),
      BYYEARDAY: rarely(some(signed(366))),
      BYMONTHDAY: rarely(some(signed(31))),
      BYDAY: maybe(some(fc.tuple(maybe(signed(5)), fc.constantFrom(...CODES)))),
      BYHOUR: maybe(some(fc.constantFrom(0, 1, 2, 3, 9, 23))),
      BYMINUTE: maybe(some(fc.constantFrom(0, 15, 30))),
      BYSETPOS: rarely(some(signed(4))),
    })
    .map((rule) => {
      const { FREQ } = rule;
      const BYWEEKNO = FREQ === 'YEARLY' ? rule.BYWEEKNO : undefined;
      const takesNth = ['MONTHLY', 'YEARLY'].includes(FREQ) && !BYWEEKNO;
      return {
        ...rule,
        BYWEEKNO,
        BYYEARDAY: FREQ === 'YEARLY' ? rule.BYYEARDAY : undefined,
        BYMONTHDAY: FREQ === 'WEEKLY' ? undefined : rule.BYMONTHDAY,
        BYDAY: rule.BYDAY?.map(([nth, code]) => `${(takesNth && nth) || ''}${code}`),
        BYSETPOS: rule.BYHOUR && rule.BYSETPOS,
      };
    });

  function wallTimesOf(rule, start, days) {
    const first = new Date(start);
    const weekStart = (wall) =>
      wall - ((new Date(wall).getUTCDay() - CODES.indexOf(rule.WKST ?? 'MO') + 7) % 7) * DAY;
    const periodOf = (wall) => {
      const date = new Date(rule.BYWEEKNO ? weekStart(wall) + 3 * DAY : wall);
      const year = date.getUTCFullYear();
      return {
        DAILY: wall / DAY,
        WEEKLY: Math.floor(weekStart(wall) / DAY / 7),
        MONTHLY: year * 12 + date.getUTCMonth(),
        YEARLY: year,
      }[rule.FREQ];
    };
    /** A day's place from the start and from the end, in days or in weeks. */
    const places = (wall, from, to, unit = 1) => [
      Math.floor((wall - from) / DAY / unit) + 1,
      -Math.ceil((to - wall) / DAY / unit),
    ];
    const has = (list, values) => !list || values.some((value) => list.includes(value));
    const isInNamedWeek = (wall) =>
      !rule.BYWEEKNO ||
      has(
        rule.BYWEEKNO,
        places(weekStart(wall) + 3 * DAY, Date.UTC(periodOf(wall), 0), Date.UTC(periodOf(wall) + 1, 0), 7),
      );
    const fits = (wall) => {
      const date = new Date(wall);
      const [year, month] = [date.getUTCFullYear(), date.getUTCMonth()];
      const [inYear, inMonth] = [
        [Date.UTC(year, 0), Date.UTC(year + 1, 0)],
        [Date.UTC(year, month), Date.UTC(year, month + 1)],
      ];
      const code = CODES[date.getUTCDay()];
      const nths = places(wall, ...(rule.FREQ === 'YEARLY' && !rule.BYMONTH ? inYear : inMonth), 7);
      const namesDays =
        rule.BYDAY ?? rule.BYMONTHDAY ?? rule.BYYEARDAY ?? (rule.FREQ === 'DAILY' || undefined);
      const isLikeStart =
        rule.FREQ === 'WEEKLY' || rule.BYWEEKNO
          ? date.getUTCDay() === first.getUTCDay()
          : date.getUTCDate() === first.getUTCDate() &&
            (rule.FREQ === 'MONTHLY' || rule.BYMONTH || month === first.getUTCMonth());
      return (
        (namesDays || isLikeStart) &&
        has(rule.BYMONTH, [month + 1]) &&
        has(rule.BYMONTHDAY, places(wall, ...inMonth)) &&
        has(rule.BYYEARDAY, places(wall, ...inYear)) &&
        has(rule.BYDAY, [code, ...nths.map((nth) => nth + code)]) &&
        isInNamedWeek(wall)
      );
    };
    const times = (rule.BYHOUR ?? [first.getUTCHours()])
      .flatMap((hour) =>
        (rule.BYMINUTE ?? [first.getUTCMinutes()]).map(
          (minute) => hour * HOUR + minute * MINUTE + (start % MINUTE),
        ),
      )
      .sort((a, b) => a - b);
    const midnight = start - (start % DAY);
    const firstPeriod = isInNamedWeek(midnight) ? periodOf(midnight) : first.getUTCFullYear();
    const sets = new Map();
    for (let wall = midnight - 380 * DAY; wall < midnight + (days + 380) * DAY; wall += DAY) {
      if (!fits(wall) || (periodOf(wall) - firstPeriod) % (rule.INTERVAL ?? 1) !== 0) continue;
      sets.set(periodOf(wall), [...(sets.get(periodOf(wall)) ?? []), ...times.map((time) => wall + time)]);
    }
    return [...sets.values()]
      .flatMap((set) => set.filter((_, index) => has(rule.BYSETPOS, [index + 1, index - set.length])))
      .filter((wall) => wall >= start && wall < start + (days + 2) * DAY)
      .slice(0, rule.COUNT);
  }

  it('a rule has the same ticks', () => {
    let checked = 0;
    const holds = (rule, start, timezone, excepted) => {
      const days = { DAILY: 200, WEEKLY: 370, MONTHLY: 800, YEARLY: 2200 }[rule.FREQ];
      const all = wallTimesOf(rule, wallOf(start, timezone), days).map((wall) => instantOf(wall, timezone));
      if (all.length < (rule.COUNT ?? 0)) return;
      const rrule = Object.entries(rule)
        .flatMap(([name, value]) => (value ? `${name}=${value}` : []))
        .join(';');
      checked += check({ rrule, timezone, startAt: toInstant(start) }, all, excepted, start + days * DAY);
    };
    fc.assert(fc.property(rules, starts, zones, excepts, holds), { seed: 17, numRuns: 200 });
    expect(checked).toBeGreaterThan(120);
  }, 60_000);

  it('an interval has the same ticks', () => {
    const holds = (minutes, start, timezone, excepted) => {
      const all = Array.from({ length: 150 }, (_, index) => index * minutes * MINUTE).map((elapsed) =>
        minutes % 1440 === 0 && elapsed > 0
          ? instantOf(wallOf(start, timezone) + elapsed, timezone)
          : start + elapsed,
      );
      expect(
        check({ every: `${minutes}m`, timezone, startAt: toInstant(start) }, all, excepted, all.at(-1)),
      ).toBe(1);
    };
    const lengths = fc.oneof(fc.integer({ min: 60, max: 5000 }), fc.constantFrom(1440, 2880, 20_160));
    fc.assert(fc.property(lengths, starts, zones, excepts, holds), { seed: 17, numRuns: 50 });
  }, 60_000);

  it('a list has the ticks of each of its expressions, once', () => {
    const field = (...choices) => fc.constantFrom(...choices);
    const cron = fc
      .tuple(
        field('0', '30', '0,30'),
        field('*', '2', '1-3', '0,23'),
        field('*'),
        field('*'),
        field('*', '0', '1-5'),
      )
      .map((parts) => parts.join(' '));
    const nearChanges = field('03-08', '03-29', '04-05', '09-06', '10-04', '10-25', '11-01').map((date) =>
      Date.parse(`2030-${date}T00:00:00Z`),
    );
    const holds = (crons, start, timezone, excepted) => {
      const end = start + 8 * DAY;
      const all = crons.flatMap((each) => ticksBetween({ cron: each, timezone }, start, end, Infinity));
      check({ cron: crons, timezone, startAt: toInstant(start) }, all, excepted, end);
    };
    fc.assert(
      fc.property(fc.array(cron, { minLength: 1, maxLength: 4 }), nearChanges, zones, excepts, holds),
      { seed: 17, numRuns: 50 },
    );
  }, 60_000);
});
