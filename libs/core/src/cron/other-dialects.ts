import { quote } from '../errors.ts';
import { WEEKDAYS, shortNameOf } from './field.ts';
import { Refusal } from './refusal.ts';

const FIVE_FIELDS = 'minute, hour, day of month, month, weekday';

const NO_EQUAL = 'no five-field cron fires at the same times';

const WEEKDAY_OR_YEAR = /^(?:[\d*?]|L$|SUN|MON|TUE|WED|THU|FRI|SAT)/i;

export const MACROS = new Map([
  ['@yearly', '0 0 1 1 *'],
  ['@annually', '0 0 1 1 *'],
  ['@monthly', '0 0 1 * *'],
  ['@weekly', '0 0 * * 0'],
  ['@daily', '0 0 * * *'],
  ['@midnight', '0 0 * * *'],
  ['@hourly', '0 * * * *'],
  ['@minutely', '* * * * *'],
  ['@weekdays', '0 0 * * 1-5'],
  ['@weekends', '0 0 * * 0,6'],
]);

/** Refuses the shapes that other cron programs take: macros, a zone prefix, seconds and years. */
export function refuseOtherDialects(parts: readonly string[]): void {
  const [first = '', ...rest] = parts;
  if (first.startsWith('@')) {
    throw new Refusal(
      `${quote(first)} is a macro, and cron takes 5 fields (${FIVE_FIELDS})`,
      rest.length === 0 ? MACROS.get(first.toLowerCase()) : undefined,
    );
  }
  if (/^(?:CRON_)?TZ=/i.test(first)) {
    throw new Refusal('the zone goes in the timezone field, not in the expression', rest.join(' '));
  }
  const [, wrapped] = /^cron\((.*)\)$/i.exec(parts.join(' ')) ?? [];
  if (wrapped !== undefined)
    throw new Refusal('takes the fields alone, with no "cron( )" around them', wrapped);
  if (parts.length !== 5) throw wrongFieldCount(parts);
  const [, , day, , weekday = ''] = parts;
  if (day === '?' && dependsOnNumbering(weekday))
    throw new Refusal(`"?" is not part of five-field cron, and ${unclearWeekday(weekday)}`);
  refuseLongMinuteStep(parts);
}

function wrongFieldCount(parts: readonly string[]): Refusal {
  if (parts.length === 0)
    return new Refusal(`is empty, but takes 5 fields (${FIVE_FIELDS}) such as "0 9 * * *"`);
  const count = `${parts.length} ${parts.length === 1 ? 'field' : 'fields'}`;
  const reason = `has ${count} (${quote(parts.join(' '))}) but takes 5 (${FIVE_FIELDS})`;
  if (parts.some((part) => part.startsWith(',') || part.endsWith(','))) {
    const joined = parts.join(' ').replace(/(?<=\w)(?: , ?|, )(?=\w)/g, ',');
    return new Refusal(`${reason}; a list holds no blanks`, /^,|,$| ,|, /.test(joined) ? undefined : joined);
  }
  if (parts.length < 6 || parts.length > 7 || !WEEKDAY_OR_YEAR.test(parts.at(-1) ?? ''))
    return new Refusal(reason);
  const { message, rewrite } = withoutSecondsAndYear(parts);
  return new Refusal(`${reason}; ${message}`, rewrite);
}

/**
 * Spring puts seconds first, EventBridge puts a year last, and Quartz has seconds and may have a year.
 * There is a rewrite only if it fires as the expression does in each of them that could have written it.
 */
function withoutSecondsAndYear(parts: readonly string[]): Refusal {
  // Six fields end in a year in the dialects that put "?" in the third or fifth.
  const hasYear = parts.length === 7 || /^\d{4}/.test(parts[5] ?? '') || parts[2] === '?' || parts[4] === '?';
  // In "0 9 * * 1-5 *", the range is months after seconds and weekdays before a year.
  if (!hasYear && parts[4] !== '*' && parts[5] === '*')
    return new Refusal(
      'the extra one may be seconds at the start or a year at the end, so drop the one that is',
    );
  const hasSeconds = parts.length === 7 || !hasYear;
  const fields = hasSeconds ? parts : ['0', ...parts];
  const [second = '', minute, hour, day = '', month, weekday = '', year = '*'] = fields;
  if (!/^0+$/.test(second))
    return new Refusal(`${NO_EQUAL} as the seconds ${quote(second)}, since it fires only as a minute begins`);
  if (year !== '*')
    return new Refusal(`${NO_EQUAL} as the year ${quote(year)}; limit a schedule with startAt and endAt`);
  if (![day, weekday].some((field) => field === '*' || field === '?')) {
    return new Refusal(
      `${NO_EQUAL} where a day must match both day fields, as in Spring, since here it need only match one`,
    );
  }
  if (/[a-z]\//i.test(month ?? '') && [day, weekday].includes('?'))
    return new Refusal(
      `cron programs disagree on the month ${quote(month)}, since Quartz ignores a step after a name`,
    );
  let weekdays = weekday;
  if (dependsOnNumbering(weekday)) {
    // Only Quartz and EventBridge have both a year and "?". They count Sunday as 1, and take no weekday without "?".
    const isSundayOne = hasYear && day === '?';
    const isSundayZero = !hasYear && day !== '?';
    if (weekday.includes('/') || !(isSundayOne || isSundayZero)) return new Refusal(unclearWeekday(weekday));
    if (isSundayOne) {
      if (!/^[1-7](?:[,-][1-7])*$/.test(weekday)) return new Refusal(unclearWeekday(weekday));
      weekdays = weekday.replace(/\d/g, (number) => shortNameOf(WEEKDAYS, Number(number) - 1));
    }
  }
  const extras = [hasSeconds && 'the seconds', hasYear && 'the year'].filter(Boolean).join(' and ');
  const renamed =
    weekdays === weekday ? '' : ', and name the weekdays, since here 1 is Monday and not Sunday';
  const five = [minute, hour, day, month, weekdays].map((field, index) =>
    field === '?' && (index === 2 || index === 4) ? '*' : field,
  );
  return new Refusal(`drop ${extras}${renamed}`, five.join(' '));
}

/** `L` and `#` have no rewrite whatever their number means, and get a refusal of their own. */
function dependsOnNumbering(weekday: string): boolean {
  return /\d/.test(weekday) && !/[L#]/i.test(weekday);
}

function unclearWeekday(weekday: string): string {
  return (
    `cron programs disagree on the weekday ${quote(weekday)} (1 is Sunday in Quartz and EventBridge, and Monday in ` +
    'Spring and here), so use five fields and name the days, as in MON-FRI or MON,WED'
  );
}

/** A step of whole hours in the minute field has an exact spelling in the hour field. */
function refuseLongMinuteStep([minute = '', hour, ...days]: readonly string[]): void {
  const hours = Number(/^\*\/(\d+)$/.exec(minute)?.[1]) / 60;
  if (hour !== '*' || !Number.isInteger(hours) || hours < 2 || 24 % hours !== 0) return;
  throw new Refusal(
    `the step in ${quote(minute)} is larger than the minute field, which starts again each hour`,
    ['0', hours === 24 ? '0' : `*/${hours}`, ...days].join(' '),
  );
}
