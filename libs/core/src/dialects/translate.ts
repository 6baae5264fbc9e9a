import {
  DAYS,
  HOURS,
  MONTHS,
  type Values,
  WEEKDAYS,
  ascending,
  formatFields,
  isEvery,
} from '../cron/field.ts';
import { formatLocal, instantOfLocal } from '../cron/local-time.ts';
import { Refusal } from '../cron/refusal.ts';
import { SECOND, formatDuration, toInstant } from '../input/time.ts';
import { formatWeekday } from '../recurrence/read-rule.ts';
import type { ScheduleFields } from '../tasks/task-schema.ts';
import type { Reading } from './read-dialects.ts';

const EVERY_DATE = Array.from({ length: DAYS.size }, (_, index) => index + 1);
const EVERY_WEEKDAY = Array.from({ length: WEEKDAYS.size }, (_, index) => index);
/** Any whole minute would do. */
const A_MINUTE = Date.UTC(2020, 0);
const MOST_POSITIONS = 100;

/** Our schedule with the same fires, of the plainest kind. Throws a `Refusal` that says why there is none. */
export function translate(given: Reading, timezone: string): ScheduleFields {
  const reading = withoutWholeFields(given);
  const schedule = asCron(reading) ?? asInterval(reading) ?? asRule(reading);
  return reading.years ? { ...schedule, ...boundsOf(reading.years, timezone) } : schedule;
}

/** A day field that covers every day says nothing, or under "either" cancels the other. */
function withoutWholeFields(reading: Reading): Reading {
  const { dates, weekdays, matchesEither } = reading;
  const hasAllDates =
    dates &&
    isEvery(
      DAYS,
      dates.filter((date) => date > 0),
    );
  const hasAllWeekdays = weekdays && isEvery(WEEKDAYS, plainWeekdays(reading));
  return {
    ...reading,
    dates: hasAllDates || (hasAllWeekdays && matchesEither) ? undefined : dates,
    weekdays: hasAllWeekdays || (hasAllDates && matchesEither) ? undefined : weekdays,
  };
}

function plainWeekdays({ weekdays = [] }: Reading): Values {
  return ascending(weekdays.filter(({ nth }) => nth === 0).map(({ weekday }) => weekday));
}

function asCron(reading: Reading): ScheduleFields | undefined {
  const { seconds, dates, weekdays, nearestTo, matchesEither } = reading;
  const isPlain = !nearestTo && !dates?.some((date) => date < 0) && !weekdays?.some(({ nth }) => nth !== 0);
  if (seconds.join() !== '0' || !isPlain || (dates && weekdays && !matchesEither)) return undefined;
  const days = { days: dates ?? EVERY_DATE, weekdays: weekdays ? plainWeekdays(reading) : EVERY_WEEKDAY };
  return { cron: formatFields({ ...reading, ...days }) };
}

function asInterval(reading: Reading): ScheduleFields | undefined {
  const { seconds, minutes, hours, months, dates, weekdays, nearestTo, years } = reading;
  if (dates ?? weekdays ?? nearestTo ?? years) return undefined;
  if (!isEvery(HOURS, hours) || !isEvery(MONTHS, months)) return undefined;
  // An interval that divides a quarter of an hour fits the clocks of every zone.
  const times = minutes.flatMap((minute) => seconds.map((second) => minute * 60 + second));
  const [first = 0, length] = [times[0], 3600 / times.length];
  if (900 % length !== 0 || times.some((time, index) => time !== first + index * length)) return undefined;
  return {
    every: formatDuration(length * SECOND),
    startAt: toInstant(A_MINUTE + first * SECOND).replace('.000', ''),
  };
}

function asRule(reading: Reading): ScheduleFields {
  const { seconds, minutes, hours, months, dates, weekdays, nearestTo, matchesEither } = reading;
  if (dates && weekdays && matchesEither)
    throw new Refusal('a day need only match one of its two day fields, so make a task for each');
  const isMonthly = nearestTo ?? dates ?? weekdays?.some(({ nth }) => nth !== 0);
  const parts = {
    FREQ: isMonthly ? 'MONTHLY' : 'DAILY',
    BYMONTH: isEvery(MONTHS, months) ? undefined : months,
    BYMONTHDAY: dates,
    BYDAY: weekdays && [...new Set(weekdays.map(formatWeekday))],
    ...(nearestTo && nearestWorkingDay(reading, nearestTo)),
    BYHOUR: hours,
    BYMINUTE: minutes,
    BYSECOND: seconds,
  };
  const given = Object.entries(parts).filter(([, value]) => value !== undefined);
  return { rrule: given.map(([name, value]) => `${name}=${String(value)}`).join(';') };
}

function nearestWorkingDay({ seconds, minutes, hours, weekdays }: Reading, date: number): object {
  const length = seconds.length * minutes.length * hours.length;
  if (Math.abs(date) !== 1)
    throw new Refusal(
      `a rule cannot move day ${date < 0 ? `L${date + 1}` : date} back from a Saturday and on from a Sunday`,
    );
  if (weekdays || length > MOST_POSITIONS)
    throw new Refusal('a rule cannot pick a working day together with its other fields');
  // BYSETPOS counts times, not days.
  return { BYDAY: 'MO,TU,WE,TH,FR', BYSETPOS: Array.from({ length }, (_, index) => date * (index + 1)) };
}

function boundsOf(years: Values, timezone: string): ScheduleFields {
  const [first = 0, last = 0] = [years[0], years.at(-1)];
  if (last - first >= years.length)
    throw new Refusal('its years have gaps, so make a task for each with startAt and endAt');
  const startOf = (year: number): number => instantOfLocal(`${year}-01-01T00:00:00`, timezone);
  return {
    startAt: formatLocal(startOf(first), timezone),
    endAt: formatLocal(startOf(last + 1) - SECOND, timezone),
  };
}
