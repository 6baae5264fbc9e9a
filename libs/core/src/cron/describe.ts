import { readExpression } from './expression.ts';
import {
  DAYS,
  type Field,
  type Fields,
  HOURS,
  MINUTES,
  MONTHS,
  type Values,
  WEEKDAYS,
  isEvery,
  nameOf,
  runsOf,
  stepOf,
} from './field.ts';
import { readAs } from './gate.ts';
import { Memo } from './memo.ts';

const MOST_TIMES_LISTED = 8;

const descriptions = new Memo<string, string>(1000);

/** The expression in plain words. They come from its values, so they hold for every spelling. */
export function describeCron(cron: string): string {
  return descriptions.get(cron, () => describe(readAs('cron', readExpression, cron)));
}

function describe(fields: Fields): string {
  const days = describeDays(fields);
  if (days) return `${describeTimes(fields)}, ${days}`;
  return isEvery(HOURS, fields.hours) ? describeTimes(fields) : `${describeTimes(fields)}, every day`;
}

/** Several expressions in words. Those with the same days and few times share a clause. */
export function describeCrons(crons: readonly string[]): string {
  const all = crons.map((cron) => readAs('cron', readExpression, cron));
  const days = new Set(all.map((fields) => describeDays(fields) ?? 'every day'));
  const times = new Set(all.flatMap((fields) => (isListed(fields) ? clocksOf(fields) : [])));
  if (days.size === 1 && all.every(isListed)) return `At ${listOf([...times].sort())}, ${[...days].join()}`;
  const clauses = [...new Set(crons.map(describeCron))];
  return clauses.map((clause, index) => (index === 0 ? clause : lowerFirst(clause))).join('; also ');
}

function lowerFirst(text: string): string {
  return text.charAt(0).toLowerCase() + text.slice(1);
}

type TimeFields = Pick<Fields, 'minutes' | 'hours'>;

function isListed({ minutes, hours }: TimeFields): boolean {
  return hours.length * minutes.length <= MOST_TIMES_LISTED;
}

function clocksOf({ minutes, hours }: TimeFields): string[] {
  return hours.flatMap((hour) => minutes.map((minute) => clock(hour, minute)));
}

export function describeTimes({ minutes, hours }: TimeFields): string {
  if (isListed({ minutes, hours })) return `At ${listOf(clocksOf({ minutes, hours }))}`;
  const step = isEvery(MINUTES, minutes) ? 1 : stepOf(MINUTES, minutes);
  // A step that does not divide the hour starts again at :00, so "every 25 minutes" would be untrue.
  const isEven = step !== undefined && MINUTES.size % step === 0;
  const pace = isEven
    ? `Every ${step === 1 ? 'minute' : `${step} minutes`}`
    : `At ${numbered('minute', MINUTES, minutes)} of every hour`;
  if (isEvery(HOURS, hours)) return pace;
  if (minutes.length === 1 && runsOf(hours).length === hours.length) {
    return `At ${listOf(hours.map((hour) => clock(hour, Math.min(...minutes))))}`;
  }
  const spans = runsOf(hours).map(({ from, to }) => {
    const [first, last] = [clock(from, Math.min(...minutes)), clock(to, Math.max(...minutes))];
    return first === last ? `at ${first}` : `from ${first} to ${last}`;
  });
  return `${pace} ${listOf(spans)}`;
}

function describeDays({ days, months, weekdays }: Fields): string | undefined {
  const inMonths = isEvery(MONTHS, months) ? undefined : spell(MONTHS, months);
  const eachWeek = `${spellWeekdays(weekdays)}${inMonths ? ` in ${inMonths}` : ''}`;
  const onDates = `on ${numbered('day', DAYS, days)} of ${inMonths ?? 'the month'}`;
  if (isEvery(WEEKDAYS, weekdays))
    return isEvery(DAYS, days) ? inMonths && `every day in ${inMonths}` : onDates;
  return isEvery(DAYS, days) ? `on ${eachWeek}` : `${onDates} and also on every ${eachWeek}`;
}

export function spellWeekdays(weekdays: Values): string {
  return spell(
    WEEKDAYS,
    weekdays.map((day) => day || WEEKDAYS.max).sort((a, b) => a - b),
  );
}

export function numbered(noun: string, field: Field, values: Values): string {
  return `${noun}${values.length > 1 ? 's' : ''} ${spell(field, values)}`;
}

export function spell(field: Field, values: Values): string {
  return listOf(
    runsOf(values).map(({ from, to }) =>
      from === to ? nameOf(field, from) : `${nameOf(field, from)} to ${nameOf(field, to)}`,
    ),
  );
}

let listFormat: Intl.ListFormat | undefined;

export function listOf(items: string[]): string {
  return (listFormat ??= new Intl.ListFormat('en-GB')).format(items);
}

export function clock(...parts: number[]): string {
  return parts.map((part) => String(part).padStart(2, '0')).join(':');
}
