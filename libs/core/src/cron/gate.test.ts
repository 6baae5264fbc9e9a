import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { TickwrightError } from '../errors.ts';
import { describeCron, parseCron } from './index.ts';
import { UNLISTED_ZONES } from './unlisted-zones.ts';

function refusalOf(...input) {
  try {
    parseCron(...input);
  } catch (error) {
    expect(error).toBeInstanceOf(TickwrightError);
    expect(error.code).toBe('invalid_cron');
    return error.message;
  }
  return undefined;
}

describe('expressions', () => {
  it.each([
    ['0 9 * * 0,6', ['0 9 * * SAT-SUN', '0 9 * * 6-7', '0 9 * * 6-0', '00 09 * * sun,Sat,7']],
    ['0 9 * * 0', ['0 9 * * 7', '0 9 * * 0-0', '0 9 * * 7-7', '0 9 * * */7', '0 9 * * 7/2']],
    ['0 9 * * 0,1,3,5', ['0 9 * * 1/2', '0 9 * * MON/2', '0 9 * * MON-SUN/2']],
    ['0 9 * * 0,2,4,6', ['0 9 * * */2', '0 9 * * SUN/2']],
    ['0 9 * * 1-5', ['0 9 * * 5,4,3,2,1', '\ufeff0\u00a09\u3000*\n*\tmon-fri\r\n']],
    ['0 9 * * *', ['0 9 * * MON-SUN', '0 9 1-31 JAN-DEC 0-7', '0 9 */1 * *', '0 9 *,5 * *']],
    ['*/15 * * * *', ['0,15,30,45 0-23 * * *', '0/15 */1 * * *']],
    ['0 0 1 1 *', ['*/60 */24 */31 */12 *']],
    ['2,22,42 0 * * *', ['2/20 0 * * *']],
    ['0 0 1,11,21,31 * 1', ['0 0 1-31/10 * MON', '0 0 1/10 * 1']],
  ])('%s is the timetable of its other spellings', (canonical, spellings) => {
    for (const text of [canonical, ...spellings]) expect(parseCron(text).timetable).toBe(`${canonical} UTC`);
  });

  it.each([
    ['0 0 9 * * *', 'has 6 fields', '0 9 * * *'],
    ['0 0 9 ? * MON-FRI', 'drop the seconds', '0 9 * * MON-FRI'],
    ['0 9 * * ? *', 'drop the year', '0 9 * * *'],
    ['0 0 9 ? * 2 *', 'here 1 is Monday', '0 9 * * MON'],
    ['15 6 ? * 2-6 *', 'here 1 is Monday', '15 6 * * MON-FRI'],
    ['cron(0 8 ? * 1,7 *)', 'no "cron( )"', '0 8 * * SUN,SAT'],
    ['0 8 ? * 6-2 *', 'drop the year', '0 8 * * FRI-SAT,SUN-MON'],
    ['0 30 9 * * 1-5', 'drop the seconds', '30 9 * * 1-5'],
    ['0 0/5 * 1/1 * ? *', 'the seconds and the year', '0/5 * 1/1 * *'],
    ['0 0 9 * * Monday', 'drop the seconds', '0 9 * * MON'],
    ['0, 30 9 * * *', 'a list holds no blanks', '0,30 9 * * *'],
    ['@DAILY', 'macro', '0 0 * * *'],
    ['@weekly', 'macro', '0 0 * * 0'],
    ['CRON_TZ=Asia/Seoul 0 7 * * *', 'timezone field', '0 7 * * *'],
    ['0 0 ? * MON', '"?"', '0 0 * * MON'],
    ['0 0 * * FRI-MON', 'wraps', '0 0 * * FRI-SAT,SUN-MON'],
    ['0 0 * * 7-2', 'wraps', '0 0 * * 0-2'],
    ['0 12,22-2 * * *', 'wraps', '0 12,22-23,0-2 * * *'],
    ['0 21-4/2 * dec-feb *', 'wraps', '0 21,23,1,3 * DEC,JAN-FEB *'],
    ['0 9 * * Monday-friday', 'three letters', '0 9 * * MON-FRI'],
    ['*/120 * * * *', 'larger than the minute field', '0 */2 * * *'],
    ['0 0 1-31 * MON', 'covers every day', '0 0 * * MON'],
    ['0 0 */1 * MON', 'covers every day', '0 0 * * MON'],
    ['0 0 15 * 1-7', 'covers every day', '0 0 15 * *'],
    ['0 0 */2 * MON', 'disagree', '0 0 1-31/2 * MON'],
    ['0 0 15 * */2', 'disagree', '0 0 15 * 0-7/2'],
  ])('refuses %s and offers what to write', (text, reason, fix) => {
    expect(refusalOf(text)).toContain(reason);
    expect(refusalOf(text)).toContain(`write "${fix}"`);
    expect(refusalOf(fix)).toBeUndefined();
  });

  it.each([
    [' \t', 'is empty'],
    ['0 9 * *', 'has 4 fields'],
    ['0 9 * * * Asia/Seoul', 'has 6 fields'],
    ['30 9 * * * UTC', 'has 6 fields'],
    ['0 0 0 L * ?', 'five-field cron cannot say'],
    ['0 9 ? * 2#1 *', 'five-field cron cannot say'],
    ['*/30 * * * * *', 'no five-field cron fires at the same times'],
    ['* * * * * *', 'no five-field cron fires at the same times'],
    ['30 0 9 * * ?', 'no five-field cron fires at the same times'],
    ['0 9 * * * 2030', 'startAt and endAt'],
    ['0 0 9 1 1 ? 2030', 'startAt and endAt'],
    ['0 0 9 13 * FRI', 'must match both day fields'],
    ['0 15 6 ? * 2-6', 'disagree on the weekday'],
    ['15 6 ? * 2-6', 'disagree on the weekday'],
    ['0 9 ? * 2/2 *', 'disagree on the weekday'],
    ['0 9 ? * 0 *', 'disagree on the weekday'],
    ['0 0 9 * * */2', 'disagree on the weekday'],
    ['0 0 9 * * 2 *', 'disagree on the weekday'],
    ['0 9 * * 1-5 *', 'seconds at the start or a year at the end'],
    ['? 9 * * *', 'not valid in the minute field'],
    ['0 0 9, * * *', 'a list holds no blanks'],
    ['0 */90 * * * *', 'no single five-field cron'],
    ['0 */48 * * *', 'no single five-field cron'],
    ['@reboot', 'macro'],
    ['*/90 * * * *', 'larger than the minute field'],
    ['0 1-5/25 * * *', 'larger than the hour field'],
    ['0 0 */32 * *', 'larger than the day-of-month field'],
    ['0 0 1 */13 *', 'larger than the month field'],
    ['0 0 * * */8', 'larger than the weekday field'],
    ['1-5/0 * * * *', 'at least 1'],
    ['0 0 LW * *', 'L (last)'],
    ['0 0 * * FRIL', 'L (last)'],
    ['0 0 1,15w * *', 'W (nearest'],
    ['0 0 * * 1#2', '# (nth'],
    ['H/15 * * * *', 'jitter'],
    ['0 0 * * SUN-SUN', 'one day or the whole week'],
    ['0 0 30,31 FEB *', 'no day 30 in February'],
    ['0 0 * 0 *', '1-12 or JAN-DEC'],
    ['0 0 * * 1,', 'empty item'],
    ...['-1', '1-', '1-2-3', '*-5', '**', '/5', '*/', '*/2/2', '1.5', '1e1', '0x1', '+1', '１', 'JAN'].map(
      (item) => [`${item} * * * *`, 'not valid in the minute field'],
    ),
    [`${'1,'.repeat(1e6)}1 * * * *`, 'limit of 1000 characters'],
  ])('refuses the expression of row %# with its reason', (text, reason) => {
    expect(refusalOf(text)).toContain(reason);
    expect(refusalOf(text)).not.toMatch(/write "[^"]* [^"]*"$/);
  });
});

describe('zones', () => {
  it.each([
    'Asia/Kolkata',
    'Asia/Calcutta',
    'Europe/Kyiv',
    'America/Port-au-Prince',
    'US/Pacific',
    'Etc/GMT+5',
    'UTC',
  ])('shows %s under that name, from any letter case', (name) => {
    expect(parseCron('0 7 * * *', name.toLowerCase()).timezone).toBe(name);
    expect(parseCron('0 7 * * *', name.toUpperCase()).timetable).toBe(`0 7 * * * ${name}`);
  });

  it('can use every name that it adds to those of Intl', () => {
    expect(UNLISTED_ZONES.map((name) => parseCron('0 7 * * *', name).timezone)).toEqual(UNLISTED_ZONES);
  });

  it.each([
    ['Asia/Seol', 'did you mean "Asia/Seoul"'],
    ['new york', 'did you mean "America/New_York"'],
    ['Europe/Tokyo', 'did you mean "Asia/Tokyo"'],
    [' UTC ', 'UTC"?'],
    ['+09:00', '"Etc/GMT-9"'],
    ['UTC-5', '"Etc/GMT+5"'],
    ['+05:30', 'an offset does not follow clock changes'],
    ['BST', 'name a place'],
    ['PST', 'name a place'],
    ['local', 'name a place'],
    ['Asia/Beijing', 'name a place'],
    ['America/San_Francisco', 'name a place'],
    ['America/New_Yrok', 'did you mean "America/New_York"'],
    ['', 'name a place'],
    ['__proto__', 'not an IANA'],
    ['x'.repeat(1e6), 'not an IANA'],
  ])('refuses the zone of row %# with its fix', (zone, fix) => {
    expect(refusalOf('0 7 * * *', zone)).toMatch(/^timezone: /);
    expect(refusalOf('0 7 * * *', zone)).toContain(fix);
  });
});

it("names the caller's fields", () => {
  const at = { cron: 'trigger.cron', timezone: 'trigger.zone' };
  expect(refusalOf('x', 'UTC', at)).toMatch(/^trigger\.cron: /);
  expect(refusalOf('* * * * *', 'x', at)).toMatch(/^trigger\.zone: /);
});

it('does not confuse two pairs that join to the same text', () => {
  parseCron('0 7 * * 0', 'GMT');
  expect(refusalOf('0 7 * * 0G', 'MT')).toBeDefined();
});

it('gives a working schedule or its own error for any text', () => {
  const token = fc.constantFrom(
    ...'* * ? / - , 0 1 2 7 29 31 60 sun SAT feb Monday L W # H @ constructor'.split(' '),
  );
  const junk = fc.array(token, { minLength: 1, maxLength: 4 }).map((tokens) => tokens.join(''));
  const part = fc.oneof(junk, fc.constantFrom('*', '2'), fc.constantFrom('*', '1-5'));
  const parts = (minLength, maxLength) =>
    fc.array(part, { minLength, maxLength }).map((all) => all.join(' '));
  const text = fc.oneof(parts(5, 5), parts(0, 8), fc.string({ unit: 'binary' }));
  const zone = fc.oneof(
    { weight: 9, arbitrary: fc.constant('Asia/Seoul') },
    { weight: 1, arbitrary: fc.string() },
  );
  let accepted = 0;
  const holds = (cron, timezone) => {
    if (refusalOf(cron, timezone) !== undefined) return;
    accepted++;
    expect(parseCron(cron, timezone).next(0)).toBeGreaterThan(0);
    expect(describeCron(cron)).toMatch(/^(At|Every) /);
  };
  fc.assert(fc.property(text, zone, holds), { seed: 2, numRuns: 3000 });
  expect(accepted).toBeGreaterThan(50);
});
