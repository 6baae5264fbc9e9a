import { RRuleTemporal } from 'rrule-temporal';
import { countBelow } from '../cron/calendar.ts';
import { type Values, ascending } from '../cron/field.ts';
import { Memo } from '../cron/memo.ts';
import { dayOf } from '../cron/zone.ts';
import { DAY } from '../input/time.ts';
import { type Rule, WEEKDAY_CODES, formatWeekday } from './read-rule.ts';

/** No rule ticks outside these years. */
export const FIRST_YEAR = 1900;
const LAST_YEAR = 2999;

/** By one part of a rule and a kind of year, the days that it names, counted from 1 January. */
const named = new Memo<string, Values>(5000);
const fitting = new Memo<string, Values>(2000);

export function firstDayOf(year: number, month = 0): number {
  return dayOf(Date.UTC(year, month));
}

export function yearOf(day: number): number {
  return new Date(day * DAY).getUTCFullYear();
}

/**
 * The days that fit a rule's months, weeks, dates and weekdays, whatever its start and interval. The library names
 * those of each part in each kind of year, once. There are few kinds, so a search over decades costs little more.
 */
export class RuleDays {
  /** A day fits if it is named by one small rule of each list. */
  readonly #parts: string[][];
  readonly #key: string;
  readonly #hasWeeks: boolean;
  #year = { from: 0, to: 0, days: [] as Values };

  constructor({ FREQ, WKST, BYMONTH, BYWEEKNO, BYYEARDAY, BYMONTHDAY, BYDAY }: Rule) {
    const anyDay = `BYDAY=${WEEKDAY_CODES.join()}`;
    const nthWithin = FREQ === 'YEARLY' && !BYMONTH ? 'YEARLY' : 'MONTHLY';
    this.#parts = [
      BYMONTH?.map((month) => `MONTHLY;BYMONTH=${month};${anyDay}`) ?? [`MONTHLY;${anyDay}`],
      BYMONTHDAY?.map((day) => `MONTHLY;BYMONTHDAY=${day}`),
      BYDAY?.map((day) => `${nthWithin};BYDAY=${formatWeekday(day)}`),
      BYYEARDAY && [`YEARLY;BYYEARDAY=${BYYEARDAY.join()}`],
      BYWEEKNO && [
        `YEARLY;WKST=${WEEKDAY_CODES[WKST]};BYWEEKNO=${BYWEEKNO.join()};BYDAY=${WEEKDAY_CODES[WKST]}`,
      ],
    ].filter((part) => part !== undefined);
    this.#key = JSON.stringify([
      nthWithin,
      WKST,
      BYMONTH,
      BYWEEKNO,
      BYYEARDAY,
      BYMONTHDAY,
      BYDAY?.map(formatWeekday),
    ]);
    this.#hasWeeks = BYWEEKNO !== undefined;
  }

  /** The nearest from `start` on in that direction, up to and including `limit`, or an infinity. */
  seek(start: number, direction: 1 | -1, limit: number): number {
    for (let day = start; (limit - day) * direction >= 0;) {
      const { from, to, days } = this.#yearAround(day);
      const offset =
        days[direction > 0 ? countBelow(days, day - from) : countBelow(days, day - from + 1) - 1];
      if (offset !== undefined)
        return (limit - from - offset) * direction >= 0 ? from + offset : direction * Infinity;
      day = direction > 0 ? to : from - 1;
    }
    return direction * Infinity;
  }

  /** From `from` up to, but not including, `to`. */
  between(from: number, to: number): number[] {
    const days: number[] = [];
    for (let day = this.seek(from, 1, to - 1); day < to; day = this.seek(day + 1, 1, to - 1)) days.push(day);
    return days;
  }

  #yearAround(day: number): { from: number; to: number; days: Values } {
    if (day >= this.#year.from && day < this.#year.to) return this.#year;
    const year = yearOf(day);
    const days = year >= FIRST_YEAR && year <= LAST_YEAR ? this.#daysOf(year) : [];
    return (this.#year = { from: firstDayOf(year), to: firstDayOf(year + 1), days });
  }

  /** Years have the same calendar if they start on the same weekday and are as long. Weeks reach into their neighbours. */
  #daysOf(year: number): Values {
    const lengthOf = (each: number): number => firstDayOf(each + 1) - firstDayOf(each);
    const lengths = (this.#hasWeeks ? [year - 1, year, year + 1] : [year]).map(lengthOf);
    const kind = `${new Date(firstDayOf(year) * DAY).getUTCDay()} ${lengths.join()} `;
    return fitting.get(kind + this.#key, () =>
      this.#parts
        .map((rules) => ascending(rules.flatMap((rule) => named.get(kind + rule, () => walk(rule, year)))))
        .reduce((kept, days) => kept.filter((day) => days[countBelow(days, day)] === day)),
    );
  }
}

/** The library passes over a week that reaches in from another year, unless it is asked for some of that year too. */
function walk(rule: string, year: number): Values {
  const [from, to] = [firstDayOf(year), firstDayOf(year + 1)];
  // A week is asked for by its first day alone, which costs a tenth as much.
  const length = rule.includes('BYWEEKNO') ? 7 : 1;
  return new RRuleTemporal({ rruleString: `DTSTART:${year - 2}0101T000000Z\nRRULE:FREQ=${rule}` })
    .between(new Date((from - 7) * DAY), new Date((to + 7) * DAY), true)
    .flatMap(({ epochMilliseconds }) =>
      Array.from({ length }, (_, day) => dayOf(epochMilliseconds) - from + day),
    )
    .filter((day) => day >= 0 && day < to - from);
}
