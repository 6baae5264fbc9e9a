import { CronExpressionParser } from 'cron-parser';
import { quote } from '../errors.ts';
import { DAYS, type Field, HOURS, MINUTES, type Values, WEEKDAYS, shortNameOf } from './field.ts';
import { Memo } from './memo.ts';
import { Refusal } from './refusal.ts';

const ITEM = /^(?:\*|(\d+|[a-z]+)(?:-(\d+|[a-z]+))?)(?:\/(\d+))?$/i;

const EXTENSIONS: [pattern: RegExp, meaning: string, fields?: Field[]][] = [
  [/^(?:\d*|[a-z]{3})L$|^L(?:W|-\d+)$/i, 'L (last)', [DAYS, WEEKDAYS]],
  [/^\d*W$/i, 'W (nearest working day)', [DAYS]],
  [/#/, '# (nth weekday of the month)', [WEEKDAYS]],
  [/^H(?:$|[(/])/i, 'H (a hashed value)'],
];

interface Range {
  from: number;
  to: number;
  step: number;
}

const expansions = new Memo<string, Values>(5000);

/** The values of one item of a comma-separated list. A refusal's rewrite replaces that item. */
export function expandItem(field: Field, item: string): Values {
  return expansions.get(`${field.index}${item}`, () => expand(field, readRange(field, item)));
}

/** cron-parser gets one checked item at a time: it refuses items that overlap, and accepts more than we do. */
function expand(field: Field, { from, to, step }: Range): Values {
  const expression = ['*', '*', '*', '*', '*'].with(field.index, `${from}-${to}/${step}`).join(' ');
  const { minute, hour, dayOfMonth, month, dayOfWeek } = CronExpressionParser.parse(expression, {
    currentDate: new Date(0),
    tz: 'UTC',
  }).fields;
  const values = [minute, hour, dayOfMonth, month, dayOfWeek][field.index]?.values ?? [];
  return values.map((value) => wrap(field, Number(value)));
}

function wrap(field: Field, value: number): number {
  return field.min + ((value - field.min) % field.size);
}

function readRange(field: Field, item: string): Range {
  refuseExtensions(field, item);
  const match = ITEM.exec(item);
  if (!match) throw notAnItem(field, item);
  const [, first, last, stepText] = match;
  const step = readStep(field, stepText);
  if (first === undefined) return { from: field.min, to: field.max, step };
  const from = readValue(field, first, item);
  if (last === undefined) return { from, to: stepText === undefined ? from : field.max, step };
  const to = readRangeEnd(field, from, last, item);
  if (from <= to) return { from, to, step };
  const spell = (value: number): string => (/^\d/.test(first) ? String(value) : shortNameOf(field, value));
  throw new Refusal(
    `the ${field.label} range ${quote(item)} wraps around, and a range must run upwards`,
    unwrap(field, { from, to, step }, spell),
  );
}

function refuseExtensions(field: Field, item: string): void {
  // Outside the day fields, some programs read it as the time at which they were started.
  if (item === '?' && (field === DAYS || field === WEEKDAYS))
    throw new Refusal(`"?" is not part of five-field cron, where "*" means any ${field.label}`, '*');
  const extension = EXTENSIONS.find(
    ([pattern, , fields]) => pattern.test(item) && (fields?.includes(field) ?? true),
  );
  if (!extension) return;
  const [, meaning, fields] = extension;
  const fix = fields
    ? "a task's schedule takes an rrule for such days"
    : "pick a number, and spread the load with the schedule's jitter";
  throw new Refusal(`${quote(item)} uses ${meaning}, which five-field cron cannot say; ${fix}`);
}

function notAnItem(field: Field, item: string): Refusal {
  if (item === '')
    return new Refusal(`the ${field.label} list has an empty item; remove the stray comma or blank`);
  return new Refusal(
    `${quote(item)} is not valid in the ${field.label} field, which takes ${choicesOf(field)}, ` +
      'lists (1,3), ranges (1-5), steps (*/2) and *',
  );
}

function choicesOf(field: Field): string {
  const numbers = `${field.min}-${field.max}`;
  if (field.names.length === 0) return numbers;
  return `${numbers} or ${shortNameOf(field, field.min)}-${shortNameOf(field, field.min + field.size - 1)}`;
}

function readStep(field: Field, text = '1'): number {
  const step = Number(text);
  if (step === 0) throw new Refusal(`the ${field.label} step is 0, and must be at least 1`);
  if (step <= field.size) return step;
  throw new Refusal(
    `the step ${quote(text)} is larger than the ${field.label} field, which starts again after ${field.size} values; ` +
      "no single five-field cron takes such a step, so list the times, or give a task's schedule an interval in every",
  );
}

function readValue(field: Field, text: string, item: string): number {
  if (!/^\d/.test(text)) return readName(field, text, item);
  const value = Number(text);
  if (value >= field.min && value <= field.max) return value;
  const hint = value === field.size && (field === HOURS || field === MINUTES) ? ' (count from 0)' : '';
  throw new Refusal(`${quote(text)} is outside the ${field.label} field's ${choicesOf(field)}${hint}`);
}

function readName(field: Field, text: string, item: string): number {
  const lowered = text.toLowerCase();
  const index = field.names.findIndex((name) => text.length >= 3 && name.toLowerCase().startsWith(lowered));
  if (index < 0) throw notAnItem(field, item);
  if (text.length === 3) return field.min + index;
  const shortened = item.replace(/[a-z]+/gi, (name) => name.slice(0, 3).toUpperCase());
  throw new Refusal(`${quote(text)} is too long: names have three letters`, shortened);
}

function readRangeEnd(field: Field, from: number, text: string, item: string): number {
  const to = readValue(field, text, item);
  if (field !== WEEKDAYS || to !== 0) return to;
  if (from > 0) return field.max;
  if (/^\d/.test(text)) return to;
  throw new Refusal(`${quote(item)} can mean one day or the whole week; write "SUN" or "*"`);
}

function unwrap(field: Field, { from, to, step }: Range, spell: (value: number) => string): string {
  const end = field.min + field.size - 1;
  if (step > 1) {
    const length = Math.floor((to + field.size - from) / step) + 1;
    return Array.from({ length }, (_, index) => spell(wrap(field, from + index * step))).join(',');
  }
  const range = (low: number, high: number): string =>
    low === high ? spell(low) : `${spell(low)}-${spell(high)}`;
  return from > end ? range(field.min, to) : `${range(from, end)},${range(field.min, to)}`;
}
