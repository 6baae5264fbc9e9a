import { countBelow } from '../cron/calendar.ts';
import { listOf } from '../cron/describe.ts';
import type { Series } from '../cron/local-times.ts';
import { type Zone, dayOf } from '../cron/zone.ts';
import { DAY } from '../input/time.ts';

const MOST_DATES_LISTED = 5;

/** A series without its ticks on some local dates, which are in order. */
export class WithoutDates implements Series {
  readonly #series: Series;
  readonly #zone: Zone;
  /** The dates as days from the epoch, each read when a search comes to it. */
  readonly #days: { length: number; at(index: number): number };

  constructor(series: Series, dates: readonly string[], zone: Zone) {
    this.#series = series;
    this.#zone = zone;
    this.#days = { length: dates.length, at: (index) => dayOf(Date.parse(dates[index] ?? '')) };
  }

  next(after: number): number {
    let tick = this.#series.next(after);
    while (this.#isLeftOut(tick))
      tick = this.#series.next(Math.max(tick, this.#startOf(this.#dayAt(tick) + 1) - 1));
    return tick;
  }

  previous(atOrBefore: number): number {
    let tick = this.#series.previous(atOrBefore);
    while (this.#isLeftOut(tick))
      tick = this.#series.previous(Math.min(tick, this.#startOf(this.#dayAt(tick))) - 1);
    return tick;
  }

  count(first: number, last: number): number {
    let total = this.#series.count(first, last);
    const end = countBelow(this.#days, this.#dayAt(last) + 1);
    for (let index = countBelow(this.#days, this.#dayAt(first)); index < end; index++) {
      const day = this.#days.at(index);
      total -= this.#series.count(
        Math.max(first, this.#startOf(day)),
        Math.min(last, this.#startOf(day + 1) - 1),
      );
    }
    return total;
  }

  smallestGap(from: number): number {
    return this.#series.smallestGap(from);
  }

  #isLeftOut(tick: number): boolean {
    if (!Number.isFinite(tick)) return false;
    const day = this.#dayAt(tick);
    return this.#days.at(countBelow(this.#days, day)) === day;
  }

  #dayAt(instant: number): number {
    return dayOf(this.#zone.wallAt(instant));
  }

  #startOf(day: number): number {
    return this.#zone.instantOf(day * DAY);
  }
}

export function describeExcept(dates: readonly string[]): string {
  return dates.length <= MOST_DATES_LISTED
    ? `except on ${listOf([...dates])}`
    : `except on ${dates.length} dates from ${dates[0]} to ${dates.at(-1)}`;
}
