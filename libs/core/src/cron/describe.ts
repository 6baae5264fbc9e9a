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

function describeTimes({ minutes, hours }: Fields): string {
  if (hours.length * minutes.length <= MOST_TIMES_LISTED) {
    return `At ${listOf(hours.flatMap((hour) => minutes.map((minute) => clock(hour, minute))))}`;
  }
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
  const mondayFirst = weekdays.map((day) => day || WEEKDAYS.max).sort((a, b) => a - b);
  const eachWeek = `${spell(WEEKDAYS, mondayFirst)}${inMonths ? ` in ${inMonths}` : ''}`;
  const onDates = `on ${numbered('day', DAYS, days)} of ${inMonths ?? 'the month'}`;
  if (isEvery(WEEKDAYS, weekdays))
    return isEvery(DAYS, days) ? inMonths && `every day in ${inMonths}` : onDates;
  return isEvery(DAYS, days) ? `on ${eachWeek}` : `${onDates} and also on every ${eachWeek}`;
}

function numbered(noun: string, field: Field, values: Values): string {
  return `${noun}${values.length > 1 ? 's' : ''} ${spell(field, values)}`;
}

function spell(field: Field, values: Values): string {
  return listOf(
    runsOf(values).map(({ from, to }) =>
      from === to ? nameOf(field, from) : `${nameOf(field, from)} to ${nameOf(field, to)}`,
    ),
  );
}

let listFormat: Intl.ListFormat | undefined;

function listOf(items: string[]): string {
  return (listFormat ??= new Intl.ListFormat('en-GB')).format(items);
}

export function clock(hour: number, minute: number): string {
  return [hour, minute].map((part) => String(part).padStart(2, '0')).join(':');
}
