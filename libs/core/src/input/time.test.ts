import fc from 'fast-check';
import { expect, it } from 'vitest';
import { parseInput } from './parse-input.ts';
import {
  DAY,
  HOUR,
  MINUTE,
  durationSchema,
  formatDuration,
  instantSchema,
  positiveDurationSchema,
  readDuration,
  timezoneSchema,
} from './time.ts';

it.each([
  ['500ms', 500],
  ['500MS', 500],
  ['1m5ms', MINUTE + 5],
  [' 1H 30m ', 90 * MINUTE],
  ['1.5h', 90 * MINUTE],
  ['pt5m', 5 * MINUTE],
  ['P1W', 7 * DAY],
  ['P1DT2H0.5S', DAY + 2 * HOUR + 500],
])('reads the duration %j', (text, millis) => {
  expect(readDuration(text)).toBe(millis);
});

it.each(['', 'P', 'PT', 'P1DT', 'P1M', 'P1Y', '-5s', '5s5s', '30m1h', 'h', '1e3s', '5 minutes'])(
  'refuses the duration %j',
  (text) => {
    expect(() => parseInput(durationSchema, text)).toThrow('is not a duration');
  },
);

it.each([90, '90', ' 90 ', '1.5', 1.5])('calls the bare number %j ambiguous', (value) => {
  expect(() => parseInput(durationSchema, value)).toThrow(`add a unit: "${Number(value)}s"`);
});

it.each(['1M', ' 6M ', '1.5M'])('calls %j ambiguous, as it may be months', (text) => {
  expect(() => parseInput(durationSchema, text)).toThrow(`ambiguous; write "${text.trim().toLowerCase()}"`);
});

it.each(['1H30M', '5M30S', 'PT1M', '1MS'])('takes %s, where the other units tell', (text) => {
  expect(parseInput(durationSchema, text)).toBe(text);
});

it.each([1893456000, '1893456000', 1893456000000, '1893456000000000', 1893456000.25])(
  'gives the instant for the epoch number %j',
  (value) => {
    expect(() => parseInput(instantSchema, value)).toThrow('write the instant: "2030-01-01T00:00:00.000Z"');
  },
);

it.each([
  ['EST', 'America/New_York'],
  ['mst', 'America/Denver'],
])('refuses the zone %s, which would be an hour off all summer', (zone, place) => {
  expect(() => parseInput(timezoneSchema, zone)).toThrow(place);
  expect(parseInput(timezoneSchema, place)).toBe(place);
});

it('bounds durations', () => {
  expect(parseInput(durationSchema, '3650d')).toBe('3650d');
  expect(() => parseInput(durationSchema, '3650d1ms')).toThrow('limit of 3650d');
  expect(() => parseInput(positiveDurationSchema, 'PT0S')).toThrow('longer than 0s');
});

it('reads back every duration that it writes, rounded to the millisecond', () => {
  const holds = (tenths) => readDuration(formatDuration(tenths / 10)) === Math.round(tenths / 10);
  fc.assert(fc.property(fc.integer({ min: 0, max: 36_500 * DAY }), holds), { seed: 1 });
  expect(formatDuration(59_999.6)).toBe('1m');
});

it('reads the short and the ISO spelling of any duration alike, in any letter case', () => {
  const amount = fc.option(fc.nat(999));
  const holds = (days, hours, minutes, seconds, isUpper) => {
    const spell = (amounts, units) =>
      amounts.map((each, at) => (each === null ? '' : each + units[at])).join('');
    const [date, time] = [spell([days], 'd'), spell([hours, minutes, seconds], 'hms')];
    const millis = days * DAY + hours * HOUR + minutes * MINUTE + seconds * 1000;
    for (const text of [date + time, `p${date}${time && 't'}${time}`])
      expect(readDuration(isUpper ? text.toUpperCase() : text)).toBe(date + time ? millis : undefined);
  };
  fc.assert(fc.property(amount, amount, amount, amount, fc.boolean(), holds), { seed: 2, numRuns: 500 });
});

it('refuses any text with one short message, or reads it as whole milliseconds within the limit', () => {
  const piece = fc.constantFrom(
    ...'0 1 90 1.5 . - e P T w d h m s ms M Y ٣ ſ , 999999999999999'.split(' '),
    ' ',
    '\n',
  );
  const texts = fc.oneof(fc.string({ unit: piece, maxLength: 6 }), fc.string({ unit: 'binary' }));
  let accepted = 0;
  const holds = (text) => {
    const { error } = durationSchema.safeParse(text);
    if (error) return error.issues.length === 1 && error.issues[0].message.length < 200;
    accepted += 1;
    const millis = readDuration(text);
    return Number.isInteger(millis) && millis >= 0 && millis <= 3650 * DAY && !/[^\d.\sptwdhms]/i.test(text);
  };
  fc.assert(fc.property(texts, holds), { seed: 3, numRuns: 4000 });
  expect(accepted).toBeGreaterThan(10);
});

it('takes an instant in any letter case', () => {
  expect(parseInput(instantSchema, '2030-01-31t07:00:00.123456z')).toBe('2030-01-31T07:00:00.123456Z');
});

it.each(['2030-01-31', '2030-01-31T07:00:00', '2030-02-29T07:00:00Z', '2030-01-31T07:00:00+25:00'])(
  'refuses the instant %s',
  (text) => {
    expect(() => parseInput(instantSchema, text)).toThrow('not an instant with an offset');
  },
);
