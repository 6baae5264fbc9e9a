import { z } from 'zod';
import { quote } from '../errors.ts';

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

export const LONGEST_DURATION = 3650 * DAY;
const AMOUNT = String.raw`(\d{1,15}(?:\.\d{1,9})?)`;
const part = (unit: string): string => `(?:${AMOUNT}${unit} ?)?`;
const BARE = new RegExp(`^${AMOUNT}$`);
const MINUTES_OR_MONTHS = new RegExp(`^${AMOUNT}M$`);
const UNITS = [7 * DAY, DAY, HOUR, MINUTE, SECOND, 1];
const SHORT = new RegExp(`^${['w', 'd', 'h', 'm(?!s)', 's', 'ms'].map(part).join('')}$`, 'i');
const ISO = new RegExp(`^P${part('W')}${part('D')}(?:T(?=\\d)${['H', 'M', 'S'].map(part).join('')})?$`, 'i');

/** Milliseconds in `500ms`, `1h30m` or `PT5M`; undefined for anything else, a bare number included. */
export function readDuration(text: string): number | undefined {
  const trimmed = text.trim();
  const amounts: (string | undefined)[] = (SHORT.exec(trimmed) ?? ISO.exec(trimmed))?.slice(1) ?? [];
  if (amounts.every((amount) => amount === undefined)) return undefined;
  return Math.round(UNITS.reduce((total, unit, index) => total + Number(amounts[index] ?? 0) * unit, 0));
}

/** For a duration that `durationSchema` has already passed. */
export function toMillis(duration: string): number {
  const millis = readDuration(duration);
  if (millis === undefined) throw new RangeError(notADuration(duration));
  return millis;
}

export function formatDuration(duration: number): string {
  const millis = Math.round(duration);
  const parts = [
    [Math.floor(millis / DAY), 'd'],
    [Math.floor((millis % DAY) / HOUR), 'h'],
    [Math.floor((millis % HOUR) / MINUTE), 'm'],
    [Math.floor((millis % MINUTE) / SECOND), 's'],
    [millis % SECOND, 'ms'],
  ] as const;
  return parts.map(([amount, unit]) => (amount > 0 ? `${amount}${unit}` : '')).join('') || '0s';
}

function notADuration(value: unknown): string {
  const text = typeof value === 'number' || typeof value === 'string' ? String(value).trim() : '';
  if (!BARE.test(text))
    return `${quote(value)} is not a duration; write it like "500ms", "90s", "1h30m", "2d" or "PT5M"`;
  return `the bare number ${text} is ambiguous; add a unit: "${text}s" or "${text}ms"`;
}

/** Why a caller's text is not taken as a duration, with the fix; undefined if it is. */
export function durationFault(text: string): string | undefined {
  const [, amount] = MINUTES_OR_MONTHS.exec(text.trim()) ?? [];
  if (amount !== undefined)
    return `${quote(text)} is ambiguous; write "${amount}m" for minutes, or count months in days, such as "30d"; a monthly schedule takes cron or rrule`;
  return readDuration(text) === undefined ? notADuration(text) : undefined;
}

export const durationSchema = z
  .string({ error: (issue) => (issue.input === undefined ? undefined : notADuration(issue.input)) })
  .trim()
  .superRefine((text, context) => {
    const fault = durationFault(text);
    if (fault) context.addIssue(fault);
    else if (toMillis(text) > LONGEST_DURATION) context.addIssue(`${quote(text)} is over the limit of 3650d`);
  })
  .describe('A duration such as 500ms, 90s, 1h30m, 2d or PT5M');

export const positiveDurationSchema = durationSchema.refine(
  (text) => readDuration(text) !== 0,
  'must be longer than 0s',
);

/** For a number that looks like the seconds, milliseconds, microseconds or nanoseconds from 1970 to a date after 2001. */
export function epochFault(value: unknown): string | undefined {
  const text = typeof value === 'number' || typeof value === 'string' ? String(value).trim() : '';
  const [, seconds, millis = '000'] =
    /^([1-9]\d{9})(?:(\d{3})(?:\d{3}){0,2})?(?:\.\d{1,9})?$/.exec(text) ?? [];
  if (seconds === undefined) return undefined;
  return `${text} looks like an epoch number; write the instant: "${toInstant(Number(seconds + millis))}"`;
}

export const instantSchema = z
  .string({ error: (issue) => epochFault(issue.input) })
  .toUpperCase()
  .check(
    z.iso.datetime({
      offset: true,
      error: (issue) =>
        epochFault(issue.input) ??
        `${quote(issue.input)} is not an instant with an offset; write it like "2030-01-31T07:00:00+09:00"`,
    }),
  );

/** IANA has these two as fixed offsets, but most who write them mean a place that changes its clocks. */
const FIXED_ABBREVIATIONS = new Map([
  ['EST', '"America/New_York", or "America/Panama" for the same offset all year'],
  ['MST', '"America/Denver", or "America/Phoenix" for the same offset all year'],
]);

export function abbreviationFault(zone: string): string | undefined {
  const places = FIXED_ABBREVIATIONS.get(zone.toUpperCase());
  return places && `${quote(zone)} does not follow daylight saving time; write ${places}`;
}

/** A zone as a caller names it. `parseCron` checks that it exists. */
export const timezoneSchema = z.string().superRefine((zone, context) => {
  const fault = abbreviationFault(zone);
  if (fault) context.addIssue(fault);
});

export function toInstant(millis: number): string {
  return new Date(millis).toISOString();
}
