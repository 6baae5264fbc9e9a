export interface Field {
  readonly label: string;
  /** Its position in an expression. */
  readonly index: number;
  readonly min: number;
  /** How many different values it has. */
  readonly size: number;
  /** The largest number that may be written. For weekdays that is 7, Sunday's second number. */
  readonly max: number;
  readonly names: readonly string[];
}

const MONTH_NAMES =
  'January February March April May June July August September October November December'.split(' ');
const WEEKDAY_NAMES = 'Sunday Monday Tuesday Wednesday Thursday Friday Saturday'.split(' ');

export const MINUTES: Field = { label: 'minute', index: 0, min: 0, size: 60, max: 59, names: [] };
export const HOURS: Field = { label: 'hour', index: 1, min: 0, size: 24, max: 23, names: [] };
export const DAYS: Field = { label: 'day-of-month', index: 2, min: 1, size: 31, max: 31, names: [] };
export const MONTHS: Field = { label: 'month', index: 3, min: 1, size: 12, max: 12, names: MONTH_NAMES };
export const WEEKDAYS: Field = { label: 'weekday', index: 4, min: 0, size: 7, max: 7, names: WEEKDAY_NAMES };

/** Ascending, with no repeats. Sunday is 0. */
export type Values = readonly number[];

export interface Fields {
  readonly minutes: Values;
  readonly hours: Values;
  readonly days: Values;
  readonly months: Values;
  readonly weekdays: Values;
}

export function ascending(values: Iterable<number>): number[] {
  return [...new Set(values)].sort((a, b) => a - b);
}

export function isEvery(field: Field, values: Values): boolean {
  return values.length === field.size;
}

export function nameOf(field: Field, value: number): string {
  return field.names[(value - field.min) % field.size] ?? String(value);
}

export function shortNameOf(field: Field, value: number): string {
  return nameOf(field, value).slice(0, 3).toUpperCase();
}

/** Splits values into runs of three or more neighbours, and single values. */
export function runsOf(values: Values): { from: number; to: number }[] {
  const runs: { from: number; to: number }[] = [];
  values.forEach((value, index) => {
    const run = runs.at(-1);
    const extendsRun = run?.to === value - 1 && (run.from < run.to || values[index + 1] === value + 1);
    if (run && extendsRun) run.to = value;
    else runs.push({ from: value, to: value });
  });
  return runs;
}

/** The step, if the values are what a star with a step above 1 gives and there are at least three. */
export function stepOf(field: Field, values: Values): number | undefined {
  const step = (values[1] ?? 0) - field.min;
  const isWholeWalk = step > 1 && values.length > 2 && values.length === Math.ceil(field.size / step);
  return isWholeWalk && values.every((value, index) => value === field.min + index * step) ? step : undefined;
}

function formatField(field: Field, values: Values): string {
  if (isEvery(field, values)) return '*';
  // A day field that starts with a star is refused beside a restricted other one.
  const step = field === DAYS || field === WEEKDAYS ? undefined : stepOf(field, values);
  if (step) return `*/${step}`;
  return runsOf(values)
    .map(({ from, to }) => (from === to ? from : `${from}-${to}`))
    .join(',');
}

/** The one spelling that all expressions with these values share. */
export function formatFields({ minutes, hours, days, months, weekdays }: Fields): string {
  return [
    formatField(MINUTES, minutes),
    formatField(HOURS, hours),
    formatField(DAYS, days),
    formatField(MONTHS, months),
    formatField(WEEKDAYS, weekdays),
  ].join(' ');
}
