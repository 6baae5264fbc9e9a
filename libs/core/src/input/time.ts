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
  return BARE.test(text)
    ? `the bare number ${text} is ambiguous; add a unit: "${text}s" or "${text}ms"`
    : `${quote(value)} is not a duration; write it like "500ms", "90s", "1h30m", "2d" or "PT5M"`;
}

export const durationSchema = z
  .string({ error: (issue) => (issue.input === undefined ? undefined : notADuration(issue.input)) })
  .superRefine((text, context) => {
    const millis = readDuration(text);
    if (millis === undefined) context.addIssue(notADuration(text));
    else if (millis > LONGEST_DURATION) context.addIssue(`${quote(text)} is over the limit of 3650d`);
  })
  .describe('A duration such as 500ms, 90s, 1h30m, 2d or PT5M');

export const positiveDurationSchema = durationSchema.refine(
  (text) => readDuration(text) !== 0,
  'must be longer than 0s',
);

export const instantSchema = z
  .string()
  .toUpperCase()
  .check(
    z.iso.datetime({
      offset: true,
      error: (issue) =>
        `${quote(issue.input)} is not an instant with an offset; write it like "2030-01-31T07:00:00+09:00"`,
    }),
  );

export function toInstant(millis: number): string {
  return new Date(millis).toISOString();
}
