import { quote } from '../errors.ts';
import { Refusal } from './refusal.ts';

const FIVE_FIELDS = 'minute, hour, day of month, month, weekday';

const MACROS = new Map([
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
  if (parts.length !== 5) throw wrongFieldCount(parts);
  refuseLongMinuteStep(parts);
}

function wrongFieldCount(parts: readonly string[]): Refusal {
  if (parts.length === 0)
    return new Refusal(`is empty, but takes 5 fields (${FIVE_FIELDS}) such as "0 9 * * *"`);
  const count = `${parts.length} ${parts.length === 1 ? 'field' : 'fields'}`;
  const reason = `has ${count} (${quote(parts.join(' '))}) but takes 5 (${FIVE_FIELDS})`;
  if (parts.some((part) => part.startsWith(',') || part.endsWith(','))) {
    return new Refusal(`${reason}; a list holds no blanks`, parts.join(' ').replace(/ ?, ?/g, ','));
  }
  if (parts.length < 6 || parts.length > 7 || /[a-z]{4}|\/[a-z]/i.test(parts.at(-1) ?? ''))
    return new Refusal(reason);

  // Six fields end in a year in the dialects that put "?" in the third or fifth.
  const hasYear = parts.length === 7 || /^\d{4}/.test(parts[5] ?? '') || parts[2] === '?' || parts[4] === '?';
  const hasSeconds = parts.length === 7 || !hasYear;
  const extras = [hasSeconds && 'the seconds (a minute is the finest step)', hasYear && 'the year']
    .filter(Boolean)
    .join(' and ');
  const five = hasSeconds ? parts.slice(1, 6) : parts.slice(0, 5);
  // Some of those dialects count weekdays from Sunday as 1, so the same number would be another day.
  const caution =
    five.includes('?') && /\d/.test(five[4] ?? '') ? ', and check the weekday (here 1 is Monday)' : '';
  return new Refusal(`${reason}; drop ${extras}${caution}`, five.join(' '));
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
