import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { DAY, HOUR, MINUTE, toInstant } from '../input/time.ts';
import { parseCron, parseTimetable } from './index.ts';

const CHANGES = {
  'America/New_York': ['2027-03-14', '2027-11-07'],
  'Australia/Lord_Howe': ['2027-04-03', '2027-10-02'],
  'Antarctica/Troll': ['2027-03-28', '2027-10-31'],
  'America/Santiago': ['2027-04-04', '2027-09-05'],
  'America/Nuuk': ['2027-03-28', '2027-10-31'],
  'Pacific/Chatham': ['2027-04-03', '2027-09-25'],
  'Africa/Casablanca': ['2024-03-10', '2024-04-14'],
  // Changes at midnight UTC, where our days meet.
  'Europe/Chisinau': ['2021-03-28', '2021-10-31'],
  // A whole day skipped, and 23 hours repeated.
  'Pacific/Apia': ['2011-12-30'],
  'Pacific/Kwajalein': ['1969-09-30'],
};
const windows = Object.entries(CHANGES).flatMap(([zone, dates]) => dates.map((date) => [zone, date]));

/** What a clock on the wall shows at each minute of five days around a date. */
function watchClock(timeZone, date) {
  const format = new Intl.DateTimeFormat('sv-SE', { timeZone, dateStyle: 'short', timeStyle: 'short' });
  const start = Date.parse(date) - 2 * DAY;
  return Array.from({ length: 5 * 24 * 60 }, (_, index) => {
    const time = start + index * MINUTE;
    return { time, wall: Date.parse(`${format.format(time).replace(' ', 'T')}Z`) };
  });
}

/** The rules applied one minute at a time. It shares no code with the product. */
function search(clock, [minutes, hours, days, months, weekdays]) {
  const matches = (wall) => {
    const date = new Date(wall);
    if (!minutes.has(date.getUTCMinutes()) || !hours.has(date.getUTCHours())) return false;
    const onDay = [days.has(date.getUTCDate()), weekdays.has(date.getUTCDay())];
    const isEither = days.size < 31 && weekdays.size < 7;
    return months.has(date.getUTCMonth() + 1) && (isEither ? onDay.includes(true) : !onDay.includes(false));
  };
  if (hours.size === 24) return clock.filter(({ wall }) => matches(wall)).map(({ time }) => time);
  const fires = new Set<number>();
  let unseen = clock[0].wall;
  for (const { time, wall } of clock) {
    for (let skipped = unseen; skipped < wall; skipped += MINUTE) {
      if (matches(skipped)) fires.add(time + skipped - unseen);
    }
    if (wall >= unseen && matches(wall)) fires.add(time);
    unseen = Math.max(unseen, wall + MINUTE);
  }
  return [...fires].sort((a, b) => a - b);
}

const walk = (from, to, step = 1) =>
  Array.from({ length: Math.floor((to - from) / step) + 1 }, (_, index) => from + index * step);

/** A field's text beside the values that it stands for. */
function field(min, max, { stars = 1, size = max - min + 1, likely = walk(min, max) } = {}) {
  const value = fc.oneof(fc.integer({ min, max }), fc.constantFrom(...likely));
  const step = fc.integer({ min: 1, max: size });
  const range = fc.tuple(value, value).map((ends) => ends.toSorted((a, b) => a - b));
  const item = fc.oneof(
    value.map((one) => [`${one}`, [one]]),
    range.map(([from, to]) => [`${from}-${to}`, walk(from, to)]),
    fc.tuple(value, step).map(([from, by]) => [`${from}/${by}`, walk(from, max, by)]),
    fc.tuple(range, step).map(([[from, to], by]) => [`${from}-${to}/${by}`, walk(from, to, by)]),
  );
  const star = { text: '*', values: new Set(walk(min, min + size - 1)) };
  const list = fc.array(item, { minLength: 1, maxLength: 3 }).map((items) => ({
    text: items.map(([text]) => text).join(','),
    values: new Set(items.flatMap(([, values]) => values.map((each) => min + ((each - min) % size)))),
  }));
  return fc.oneof(
    { weight: stars, arbitrary: fc.constant(star) },
    { weight: 3, arbitrary: list.map((each) => (each.values.size === size ? star : each)) },
  );
}

const expressions = fc
  .tuple(
    field(0, 59),
    field(0, 23, { likely: [23, 0, 1, 2, 3] }),
    field(1, 31, { stars: 6 }),
    field(1, 12, { stars: 12 }),
    field(0, 7, { stars: 4, size: 7, likely: [0, 6, 7] }),
  )
  .filter(([, , days, months]) => Math.min(...days.values) < 30 || months.text === '*')
  .map((fields) => ({
    text: fields.map(({ text }) => text).join(' '),
    sets: fields.map(({ values }) => values),
  }));

describe('against a minute-by-minute search', () => {
  it.each(windows)('%s around %s', (zone, date) => {
    const clock = watchClock(zone, date);
    expect(new Set(clock.map(({ time, wall }) => wall - time)).size).toBe(2);
    const [start, end] = [clock[0].time, clock.at(-1).time];
    const instant = fc.integer({ min: start, max: end });

    const agrees = ({ text, sets }, probes) => {
      const expected = search(clock, sets);
      const cron = parseCron(text, zone);
      const forwards = [];
      for (let fire = cron.next(start - 1); fire <= end; fire = cron.next(fire)) forwards.push(fire);
      const backwards = [];
      for (let fire = cron.previous(end); fire >= start; fire = cron.previous(fire - 1)) backwards.push(fire);
      expect(forwards.join()).toBe(expected.join());
      expect(backwards.reverse().join()).toBe(expected.join());

      for (const probe of probes) {
        const passed = expected.filter((fire) => fire <= probe).length;
        expect(cron.count(start, probe)).toBe(passed);
        expect(cron.count(probe + 1, end)).toBe(expected.length - passed);
        if (passed > 0) expect(cron.previous(probe)).toBe(expected[passed - 1]);
        if (passed < expected.length) expect(cron.next(probe)).toBe(expected[passed]);
      }
      const gaps = expected.slice(1).map((fire, index) => fire - expected[index]);
      expect(cron.smallestGap(start)).toBeLessThanOrEqual(Math.min(...gaps));
    };
    const probes = fc.array(instant, { minLength: 4, maxLength: 4 });
    fc.assert(fc.property(expressions, probes, agrees), { seed: Date.parse(date) / DAY, numRuns: 40 });
  });
});

describe('any expression', () => {
  const zones = fc.constantFrom('UTC', 'Asia/Kathmandu', ...Object.keys(CHANGES));
  const instants = fc.integer({ min: Date.parse('2020-01-01'), max: Date.parse('2110-01-01') });

  it('has no fire between previous and next, and reads back from its timetable', () => {
    const holds = ({ text }, zone, time) => {
      const cron = parseCron(text, zone);
      const [before, after] = [cron.previous(time), cron.next(time)];
      expect(before).toBeLessThanOrEqual(time);
      expect(after).toBeGreaterThan(time);
      expect([cron.next(before), cron.previous(after - 1), cron.count(before, after)]).toEqual([
        after,
        before,
        2,
      ]);

      const copy = parseTimetable(cron.timetable);
      expect(cron.timetable).not.toContain(':');
      expect([copy.timetable, copy.previous(time), copy.next(time)]).toEqual([cron.timetable, before, after]);
    };
    fc.assert(fc.property(expressions, zones, instants, holds), { seed: 1, numRuns: 600 });
  });
});

it('finds a leap day eight years back', () => {
  const fire = parseCron('0 0 29 2 *').previous(Date.parse('2104-02-28'));
  expect(toInstant(fire)).toBe('2096-02-29T00:00:00.000Z');
});

it('counts a year of fires through both clock changes', () => {
  const year = [Date.parse('2027-01-01T05:00Z'), Date.parse('2028-01-01T05:00Z') - 1];
  expect(parseCron('* * * * *', 'America/New_York').count(...year)).toBe(365 * 1440);
  expect(parseCron('30 1,2,3 * * *', 'America/New_York').count(...year)).toBe(365 * 3 - 1);
});

it.each([
  ['*/25 * * * *', 'UTC', 10 * MINUTE],
  ['0 1,23 * * MON', 'UTC', 22 * HOUR],
  ['0 1,23 * * MON,TUE', 'UTC', 2 * HOUR],
  ['0 0 1 * *', 'UTC', 28 * DAY],
  ['0 0 13 * FRI', 'UTC', DAY],
  ['0 7 * * *', 'Europe/Berlin', 23 * HOUR],
  ['15,40 2 * * *', 'Australia/Lord_Howe', 5 * MINUTE],
])('the smallest gap of %s in %s', (text, zone, gap) => {
  expect(parseCron(text, zone).smallestGap(Date.parse('2027-01-01'))).toBe(gap);
});

it.each([NaN, Infinity, 9e15])('throws for the time %s instead of searching for ever', (time) => {
  expect(() => parseCron('0 0 1 1 *').next(time)).toThrow(RangeError);
  expect(() => parseCron('* * * * *').previous(time)).toThrow(RangeError);
});
