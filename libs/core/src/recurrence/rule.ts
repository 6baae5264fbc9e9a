import { Calendar, ClockTimes, NO_TIMES, type Times, countBelow, timeAt } from '../cron/calendar.ts';
import { ascending } from '../cron/field.ts';
import { LocalTimes } from '../cron/local-times.ts';
import { Memo } from '../cron/memo.ts';
import { Refusal } from '../cron/refusal.ts';
import { type Zone, dayOf } from '../cron/zone.ts';
import { DAY, SECOND } from '../input/time.ts';
import { describeRule } from './describe-rule.ts';
import { type CompleteRule, completeRule, readRule } from './read-rule.ts';
import { RuleDays, firstDayOf, yearOf } from './rule-days.ts';

/** A rule that has no tick for this long has ended. 29 February is a Monday at least every 40 years. */
export const YEARS_SEARCHED = 50;
const DAYS_SEARCHED = Math.ceil(YEARS_SEARCHED * 365.25);
const YEARS_COUNTED = 100;
/** Day 0 was a Thursday. */
const EPOCH_WEEKDAY = 4;

/** The days, weeks, months or years that a rule's interval counts, by number. */
interface Periods {
  of(day: number): number;
  firstDay(period: number): number;
}

function periodsOf({ FREQ, WKST, BYWEEKNO }: CompleteRule): Periods {
  const shift = EPOCH_WEEKDAY - WKST;
  const weeks: Periods = { of: (day) => Math.floor((day + shift) / 7), firstDay: (week) => week * 7 - shift };
  const startOfWeek = (day: number): number => weeks.firstDay(weeks.of(day));
  switch (FREQ) {
    case 'DAILY':
      return { of: (day) => day, firstDay: (day) => day };
    case 'WEEKLY':
      return weeks;
    case 'MONTHLY':
      return {
        of: (day) => yearOf(day) * 12 + new Date(day * DAY).getUTCMonth(),
        firstDay: (month) => firstDayOf(Math.floor(month / 12), month % 12),
      };
    case 'YEARLY':
      // A numbered week belongs to the year that has four of its days.
      return BYWEEKNO
        ? { of: (day) => yearOf(startOfWeek(day) + 3), firstDay: (year) => startOfWeek(firstDayOf(year) + 3) }
        : { of: yearOf, firstDay: firstDayOf };
  }
}

/** 1 January may lie in last year's last week. It then starts its own year, unless the rule names that week. */
function firstPeriodOf(
  { FREQ, INTERVAL, WKST, BYWEEKNO }: CompleteRule,
  periods: Periods,
  day: number,
): number {
  const period = periods.of(day);
  if (!BYWEEKNO || period === yearOf(day)) return period;
  return new RuleDays({ FREQ, INTERVAL, WKST, BYWEEKNO }).seek(day, 1, day) === day ? period : yearOf(day);
}

/** A rule's wall times, also before its start, which only sets the phase of its interval. */
class RuleCalendar extends Calendar {
  readonly #rule: CompleteRule;
  readonly #days: RuleDays;
  readonly #periods: Periods;
  readonly #firstPeriod: number;
  readonly #times: Times;
  #picked: { period: number; times: Map<number, Times> } | undefined;
  #picks: Memo<number, [index: number, times: Times][]> | undefined;
  /** A search is repeated for each side of a clock change, and a rare rule's is long. */
  #empty = { from: 0, to: 0 };

  constructor(rule: CompleteRule, start: number) {
    super();
    this.#rule = rule;
    this.#days = new RuleDays(rule);
    this.#periods = periodsOf(rule);
    this.#firstPeriod = firstPeriodOf(rule, this.#periods, dayOf(start));
    this.#times = new ClockTimes(rule.BYHOUR, rule.BYMINUTE, rule.BYSECOND);
  }

  timesOn(day: number): Times {
    if (this.#days.seek(day, 1, day) !== day) return NO_TIMES;
    const period = this.#periods.of(day);
    if (this.#periodsToSkip(period, 1) > 0) return NO_TIMES;
    return this.#rule.BYSETPOS ? (this.#pickedIn(period).get(day) ?? NO_TIMES) : this.#times;
  }

  seekDay(start: number, direction: 1 | -1): number {
    const { from, to } = this.#empty;
    const isKnown = start > from && start < to;
    const day = this.#search(
      isKnown ? (direction > 0 ? to : from) : start,
      direction,
      start + direction * DAYS_SEARCHED,
    );
    const end = Number.isFinite(day) ? day : start + direction * DAYS_SEARCHED;
    if (!isKnown && day !== start)
      this.#empty = direction > 0 ? { from: start - 1, to: end } : { from: end, to: start + 1 };
    return day;
  }

  /** The wall time of the `count`th time from `start` on. */
  nthFrom(start: number, count: number): number {
    let left = count + countBelow(this.timesOn(dayOf(start)), start - dayOf(start) * DAY);
    const limit = dayOf(start) + YEARS_COUNTED * 365.25;
    for (
      let day = this.#search(dayOf(start), 1, limit);
      day <= limit;
      day = this.#search(day + 1, 1, limit)
    ) {
      const times = this.timesOn(day);
      if (left <= times.length) return day * DAY + timeAt(times, left - 1);
      left -= times.length;
    }
    throw new Refusal(
      `has fewer than COUNT=${count} ticks in the ${YEARS_COUNTED} years from its start; check its days, or remove COUNT`,
    );
  }

  #search(start: number, direction: 1 | -1, limit: number): number {
    let day = this.#days.seek(start, direction, limit);
    while (Number.isFinite(day)) {
      const period = this.#periods.of(day);
      const skipped = this.#periodsToSkip(period, direction);
      if (skipped === 0 && !this.#rule.BYSETPOS) return day;
      const picked = skipped === 0 ? [...this.#pickedIn(period).keys()] : [];
      const found =
        direction > 0 ? picked.find((each) => each >= day) : picked.findLast((each) => each <= day);
      if (found !== undefined) return found;
      const following = period + direction * (skipped || this.#rule.INTERVAL);
      const edge =
        direction > 0 ? this.#periods.firstDay(following) : this.#periods.firstDay(following + 1) - 1;
      day = this.#days.seek(edge, direction, limit);
    }
    return day;
  }

  #periodsToSkip(period: number, direction: 1 | -1): number {
    const { INTERVAL } = this.#rule;
    return ((((this.#firstPeriod - period) * direction) % INTERVAL) + INTERVAL) % INTERVAL;
  }

  /** By day, in order, the times that BYSETPOS picks from all those of a period. */
  #pickedIn(period: number): Map<number, Times> {
    if (this.#picked?.period === period) return this.#picked.times;
    const days = this.#days.between(this.#periods.firstDay(period), this.#periods.firstDay(period + 1));
    const picks = (this.#picks ??= new Memo(32)).get(days.length, () => this.#picksAmong(days.length));
    this.#picked = { period, times: new Map(picks.map(([index, times]) => [days[index] ?? 0, times])) };
    return this.#picked.times;
  }

  #picksAmong(days: number): [index: number, times: Times][] {
    const perDay = this.#times.length;
    const size = days * perDay;
    const positions = (this.#rule.BYSETPOS ?? []).filter((position) => Math.abs(position) <= size);
    const picks = new Map<number, number[]>();
    for (const index of ascending(
      positions.map((position) => (position > 0 ? position - 1 : size + position)),
    )) {
      const day = Math.floor(index / perDay);
      picks.set(day, [...(picks.get(day) ?? []), timeAt(this.#times, index % perDay)]);
    }
    return [...picks];
  }
}

/** A rule in a zone, from a start. Get one from `parseRule`. */
export class RuleTimes extends LocalTimes {
  /** Equal for two spellings of a rule. */
  readonly key: string;
  /** Where COUNT or UNTIL ends it. Keeping to this, and to its start, is left to the caller. */
  readonly end: number;
  readonly #rule: CompleteRule;

  constructor(text: string, wallOfStart: number, zone: Zone) {
    const given = readRule(text);
    const wall = Math.ceil(wallOfStart / SECOND) * SECOND;
    const rule = completeRule(given, wall);
    const calendar = new RuleCalendar(rule, wall);
    super(calendar, zone);
    this.key = JSON.stringify(given);
    this.#rule = rule;
    const { COUNT, UNTIL } = rule;
    if (COUNT !== undefined) this.end = zone.instantOf(calendar.nthFrom(wall, COUNT));
    else if (UNTIL === undefined) this.end = Infinity;
    else this.end = UNTIL.endsWith('Z') ? Date.parse(UNTIL) : zone.instantOf(Date.parse(`${UNTIL}Z`));
  }

  /** Whether two of its ticks can lie within one minute. */
  get hasSeveralSeconds(): boolean {
    return this.#rule.BYSECOND.length > 1;
  }

  describe(): string {
    return describeRule(this.#rule);
  }
}

/**
 * The start to store: the given one, or today's midnight. No instant shows a skipped midnight, so the millisecond before
 * it stands for it, and `RuleTimes` rounds that up.
 */
export function ruleStart(given: number | undefined, now: number, zone: Zone): number {
  if (given === undefined) {
    const midnight = dayOf(zone.wallAt(now)) * DAY;
    return zone.instantOf(midnight) - (zone.skips(midnight) ? 1 : 0);
  }
  // A rule has no fractions of a second, and its first tick would fall just before such a start.
  return zone.skips(zone.wallAt(given) + 1) ? given : Math.floor(given / SECOND) * SECOND;
}

const parsed = new Memo<string, RuleTimes>(5000);

/** Throws a `Refusal`. */
export function parseRule(text: string, start: number, zone: Zone, wall = zone.wallAt(start)): RuleTimes {
  return parsed.get(`${wall} ${zone.name} ${text}`, () => new RuleTimes(text, wall, zone));
}
