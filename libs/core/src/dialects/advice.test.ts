import { CronExpressionParser } from 'cron-parser';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { DAY } from '../input/time.ts';
import { previewCron } from '../tasks/preview.ts';

const NOW = Date.parse('2030-01-01T00:00:00Z');

function refusalOf(cron) {
  try {
    previewCron({ cron, after: NOW, count: 1 });
  } catch (error) {
    expect(error.code).toBe('invalid_cron');
    return error.message;
  }
  return undefined;
}

it.each([
  ['0 9 L * *', 'as in BullMQ, write {"rrule":"FREQ=MONTHLY;BYMONTHDAY=-1;BYHOUR=9;BYMINUTE=0;BYSECOND=0"}'],
  ['0 9 * * MON#1', 'BYDAY=1MO;BYHOUR=9'],
  ['0 0 9 LW * ?', 'as in Quartz and Spring, write {"rrule":"FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1;'],
  ['0 9 LW * *', 'as in Spring, write'],
  ['0 15 6 ? * 2-6', 'as in Quartz, write "15 6 * * 1-5"; as in Spring and BullMQ, write "15 6 * * 2-6"'],
  ['0 0 9 13 * FRI', 'as in Spring, write {"rrule":"FREQ=MONTHLY;BYMONTHDAY=13;BYDAY=FR;'],
  ['*/30 * * * * *', 'write {"every":"30s","startAt":"2020-01-01T00:00:00Z"}'],
  ['*/5 * * * * *', 'no schedule fires alike (every: "5s" is below the limit of 10s)'],
  ['*/90 * * * *', 'as in "every 90m", write {"every":"90m"}; as in BullMQ, write "0 * * * *"'],
  ['cron(0/90 * * * ? *)', 'write {"every":"90m"}'],
  ['*/90 9-17 * * *', 'as in BullMQ, write "0 9-17 * * *"'],
  ['TZ=Asia/Seol 0 7 * * *', 'did you mean "Asia/Seoul"'],
  ['0 6 */45 * *', 'FREQ=DAILY;INTERVAL=45;BYHOUR=6'],
  ['rate(5 minutes)', 'as in EventBridge, write {"every":"5m"}'],
  ['rate(1 day)', 'write {"every":"1d","timezone":"UTC"}'],
  ['at(2031-02-03T04:05:06)', 'write {"at":"2031-02-03T04:05:06+00:00"}'],
  ['cron(0 9 ? * 2#1 *)', 'BYDAY=1MO;'],
  [
    'cron(0 9 * * ? 2031)',
    '{"cron":"0 9 * * *","startAt":"2031-01-01T00:00:00+00:00","endAt":"2031-12-31T23:59:59+00:00"}',
  ],
  ['0 0 9 15W * ?', 'no schedule fires alike (a rule cannot move day 15'],
  ['0 0 9 1 1 ? 2031,2033', 'no schedule fires alike (its years have gaps'],
  ['TZ=asia/seoul 0 7 * * *', 'as in Kubernetes, write {"timezone":"Asia/Seoul","cron":"0 7 * * *"}'],
  ['CRON_TZ=Asia/Seoul @daily', 'write {"timezone":"Asia/Seoul","cron":"0 0 * * *"}'],
  ['@every 1h30m', 'as in Kubernetes, write {"every":"1h30m"}'],
  ['0 0 9 * * *', 'drop the seconds; write "0 9 * * *"'],
  [
    '0 0 9 ? * MON-FRI/2',
    'as in Quartz, write "0 9 * * 1-5"; as in Spring and BullMQ, write "0 9 * * 1,3,5"',
  ],
  ['0 0 9 1 JAN/3 ?', 'as in Quartz, write "0 9 1 1 *"'],
  ['0 0 9 ? * 0', 'cron; as in Spring and BullMQ, write "0 9 * * 0"'],
  ['0 0 9 ? * 0#1', 'cron; as in Spring and BullMQ, write {"rrule":"FREQ=MONTHLY;BYDAY=1SU;'],
  ['0 0 9 L-1W * ?', 'no schedule fires alike (a rule cannot move day L-1'],
  ['0 9 * * 1#1,3#2', 'cron; as in Spring, write {"rrule":"FREQ=MONTHLY;BYDAY=1MO,2WE;'],
  ['0 0 9 * * ? 2020', 'no schedule fires alike (endAt: comes before the first tick'],
  [
    'TZ=Europe/Berlin */45 * * * * *',
    'no schedule fires alike in the hour that a clock change repeats; for all others, write {',
  ],
  ['TZ=Asia/Seoul */45 * * * * *', 'BullMQ, write {"timezone":"Asia/Seoul","rrule"'],
  [['0 9 L * *', '0 10 * * *'], 'BYSECOND=0"}, in a task of its own'],
  ['0 25 * JUL WED', 'outside the hour field'],
])('advises on %s', (cron, advice) => {
  expect(refusalOf(cron)).toContain(advice);
});

it.each([
  'cron(0 9 ? * 0 *)',
  '0 0 9 ? * 0 *',
  '0 0 9 ? * 8',
  '0 0 9 ? * 2-8',
  '0 0 ? ? * 2 *',
  '0 0 9 ? * ?,2 *',
])('suggests nothing for %s, which no program takes', (cron) => {
  expect(refusalOf(cron)).not.toContain('write');
});

/** What a refusal suggests to one who came from this dialect: null if it says that there is nothing. */
function suggestionFor(dialect, refusal) {
  const readings = refusal.split('; as in ').slice(1);
  const own =
    readings.length > 0
      ? readings.find((each) => each.split(/, (?:write|no schedule) /)[0].includes(dialect))
      : refusal;
  if (own?.includes('no schedule fires alike')) return null;
  const written = JSON.parse(/write (["{].*)$/.exec(own)[1]);
  return typeof written === 'string' ? { cron: written } : written;
}

const FIRES = 12;
const pick = (...choices) => fc.constantFrom(...choices);
const times = {
  second: pick('0', '0', '0', '30', '*/20', '10/25'),
  minute: pick('0', '15,45', '*/20', '*'),
  hour: pick('9', '8-10', '*', '3/12'),
  month: pick('*', '*', '2', 'JAN,JUL', '2/3'),
};
const weekdays = pick('2', '2-6', '1,7', 'MON-FRI', 'SUN', '*/2', '3/2', '6L', '7L', '2#1', 'FRI#5', '1#2');
const dates = pick('*', '1', '13', '10-20/5', 'L', 'L-2', 'LW', '1W', '15W');

/** A plain reading of the fields, day by day, as the manuals of Quartz, Spring and EventBridge describe them. */
function firesIn(dialect, { second, minute, hour, date, month, weekday, year = '*' }) {
  const isSpring = dialect === 'Spring';
  const names = { JAN: 1, JUL: 7, SUN: isSpring ? 7 : 1, MON: isSpring ? 1 : 2, FRI: isSpring ? 5 : 6 };
  const has = (field, value, min, max) =>
    field.split(',').some((item) => {
      const [range, step] = item.split('/');
      const [from, to] = /[*?]/.test(range)
        ? [min, max]
        : range.split('-').map((each) => names[each] ?? Number(each));
      return value >= from && value <= (to ?? (step ? max : from)) && (value - from) % (step ?? 1) === 0;
    });
  const upTo = (field, length) =>
    Array.from({ length }, (_, value) => value).filter((value) => has(field, value, 0, length - 1));
  const [minutes, seconds] = [upTo(minute, 60), upTo(second, 60)];
  const clock = upTo(hour, 24).flatMap((h) =>
    minutes.flatMap((m) => seconds.map((s) => ((h * 60 + m) * 60 + s) * 1000)),
  );
  const fires = [];
  for (let day = NOW; fires.length <= FIRES && day < NOW + 1200 * DAY; day += DAY) {
    const at = new Date(day);
    if (!has(month, at.getUTCMonth() + 1, 1, 12) || !has(year, at.getUTCFullYear(), 1970, 2199)) continue;
    const [number, length] = [
      at.getUTCDate(),
      new Date(Date.UTC(at.getUTCFullYear(), at.getUTCMonth() + 1, 0)).getUTCDate(),
    ];
    const nearest = (target) =>
      Array.from({ length }, (_, index) => index + 1)
        .filter((each) => new Date(day + (each - number) * DAY).getUTCDay() % 6 !== 0)
        .sort((a, b) => Math.abs(a - target) - Math.abs(b - target))[0];
    const isDate = date.endsWith('W')
      ? number === nearest(parseInt(date) || length)
      : date.startsWith('L')
        ? number === length + Number(date.slice(1))
        : has(date, number, 1, 31);
    const [name, nth] = weekday.split(/[#L]/);
    const isWeekday =
      has(name, isSpring ? at.getUTCDay() || 7 : at.getUTCDay() + 1, 1, 7) &&
      (nth === undefined || (nth ? Math.ceil(number / 7) === Number(nth) : number + 7 > length));
    if (!isDate || !isWeekday) continue;
    fires.push(...clock.map((time) => day + time));
  }
  return fires.filter((fire) => fire > NOW).slice(0, FIRES);
}

/** BullMQ reads its patterns with this library, and Kubernetes reads plain ones alike. */
function firesInBullMq(pattern, tz = 'UTC') {
  return CronExpressionParser.parse(pattern, { currentDate: NOW, tz })
    .take(FIRES)
    .map((fire) => fire.getTime());
}

const oneDayField = fc.oneof(
  fc.record({ date: dates, weekday: pick('?') }),
  fc.record({ date: pick('?'), weekday: weekdays }),
);
const year = pick('*', '2031', '2030-2032');
const withTimes = (days, more = {}) =>
  fc.tuple(fc.record({ ...times, ...more }), days).map(([a, b]) => ({ ...a, ...b }));
const five = ({ minute, hour, date, month, weekday }) => [minute, hour, date, month, weekday].join(' ');
const six = (fields) => `${fields.second} ${five(fields)}`;
const bullMqDays = fc.record({
  date: pick('*', '?', '13', 'L', '1,L'),
  weekday: fc.oneof(pick('*'), weekdays),
});
const unixDays = fc.record({ date: pick('*', '?', '13', '1-7'), weekday: pick('*', '0', 'MON-FRI', '2,6') });

it.each([
  ['Quartz', withTimes(oneDayField), six],
  ['Quartz', withTimes(oneDayField, { year }), (fields) => `${six(fields)} ${fields.year}`],
  [
    'Spring',
    withTimes(fc.oneof(oneDayField, fc.record({ date: pick('*', '13', 'L'), weekday: weekdays }))),
    six,
  ],
  [
    'EventBridge',
    withTimes(oneDayField, { second: pick('0'), year }),
    (fields) => `cron(${five(fields)} ${fields.year})`,
  ],
  [
    'EventBridge',
    withTimes(oneDayField, { second: pick('0'), year }),
    (fields) => `${five(fields)} ${fields.year}`,
  ],
  ['BullMQ', withTimes(bullMqDays), six],
  ['BullMQ', withTimes(bullMqDays), five],
  ['Kubernetes', withTimes(unixDays), (fields) => `TZ=Asia/Kathmandu ${five(fields)}`],
])(
  'what it suggests fires as the expression does in %s (%#)',
  (dialect, arbitrary, write) => {
    let compared = 0;
    const holds = (fields) => {
      const text = write(fields);
      const refusal = refusalOf(text);
      const suggestion = refusal && suggestionFor(dialect, refusal);
      if (!suggestion) return;
      const expected =
        dialect === 'Kubernetes'
          ? firesInBullMq(five(fields), 'Asia/Kathmandu')
          : dialect === 'BullMQ'
            ? firesInBullMq(text)
            : firesIn(dialect, fields);
      const fires = previewCron({ ...suggestion, after: NOW, count: FIRES }).fires.map(Date.parse);
      const isNear = (fire) => fire < NOW + 1200 * DAY;
      expect(fires.filter(isNear), refusal).toEqual(expected.filter(isNear));
      compared += 1;
    };
    fc.assert(fc.property(arbitrary, holds), { seed: 17, numRuns: 80 });
    expect(compared).toBeGreaterThan(25);
  },
  60_000,
);
