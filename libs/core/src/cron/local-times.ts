import { DAY } from '../input/time.ts';
import type { Calendar } from './calendar.ts';
import { Memo } from './memo.ts';
import { type Zone, dayOf } from './zone.ts';

/** Two years, so that each season's change is seen on two different dates. */
export const DAYS_OF_CHANGES_CHECKED = 731;

/** Real time from `from` up to, but not including, `to`, in which a wall time fires at itself less `offset`. */
interface Stretch {
  from: number;
  to: number;
  offset: number;
}

/** Instants that recur, in epoch milliseconds. Where there is none, the answer is an infinity. */
export interface Series {
  next(after: number): number;
  previous(atOrBefore: number): number;
  /** How many lie from `first` to `last`, both included. */
  count(first: number, last: number): number;
  /** The least time between two, allowing for the clock changes that follow `from`. */
  smallestGap(from: number): number;
}

/** A calendar's times as the clocks of a zone show them. */
export class LocalTimes implements Series {
  readonly #zone: Zone;
  readonly #calendar: Calendar;
  readonly #followsRealTime: boolean;
  // The tasks of a timetable ask the same few questions, each in turn.
  #ahead: { after: number; fire: number }[] = [];
  #behind = { fire: 0, upTo: -1 };
  #wholeDayCounts: Memo<string, number> | undefined;
  #gap: { day: number; millis: number } | undefined;

  constructor(calendar: Calendar, zone: Zone, followsRealTime = false) {
    this.#zone = zone;
    this.#calendar = calendar;
    this.#followsRealTime = followsRealTime;
  }

  next(after: number): number {
    for (const known of this.#ahead) if (after >= known.after && after < known.fire) return known.fire;
    const fire = this.firstFrom(Math.floor(after) + 1);
    // Two, since each claim asks for the due tick and for the one after it.
    this.#ahead = [{ after, fire }, ...this.#ahead.filter((known) => known.fire !== fire).slice(0, 1)];
    return fire;
  }

  previous(atOrBefore: number): number {
    const isKnown = atOrBefore >= this.#behind.fire && atOrBefore <= this.#behind.upTo;
    if (!isKnown) this.#behind = { fire: this.lastBefore(Math.floor(atOrBefore) + 1), upTo: atOrBefore };
    return this.#behind.fire;
  }

  /** The cost follows days, not fires. */
  count(first: number, last: number): number {
    const firstDay = dayOf(first);
    const lastDay = dayOf(last);
    const countOn = (day: number): number => this.countOn(day, first, last + 1);
    if (lastDay <= firstDay) return countOn(firstDay);
    this.#wholeDayCounts ??= new Memo(16);
    const between = this.#wholeDayCounts.get(`${firstDay} ${lastDay}`, () => {
      let total = 0;
      for (let day = firstDay + 1; day < lastDay; day++) total += countOn(day);
      return total;
    });
    return countOn(firstDay) + between + countOn(lastDay);
  }

  smallestGap(from: number): number {
    const today = dayOf(from);
    if (this.#gap?.day === today) return this.#gap.millis;
    let millis = this.#calendar.smallestGap(today);
    for (let day = today; day < today + DAYS_OF_CHANGES_CHECKED; day++) {
      const change = this.#zone.changeOn(day);
      if (!change) continue;
      const settled = change.at + Math.abs(change.after - change.before);
      const before = this.lastBefore(change.at);
      for (let fire = before > -Infinity ? before : this.firstFrom(change.at); fire < settled;) {
        const following = this.firstFrom(fire + 1);
        millis = Math.min(millis, following - fire);
        fire = following;
      }
    }
    this.#gap = { day: today, millis };
    return millis;
  }

  protected firstFrom(start: number): number {
    for (let day = dayOf(start); ;) {
      let first = Infinity;
      for (const { from, to, offset } of this.#stretchesOf(day, start, Infinity)) {
        const fire = this.#calendar.firstFrom(from + offset) - offset;
        if (fire < to) first = Math.min(first, fire);
      }
      if (first < Infinity) return first;
      // A fire is less than a day from its wall time, so the days before that one are empty.
      day = Math.max(day + 1, dayOf(this.#calendar.firstFrom(day * DAY)) - 1);
      if (day === Infinity) return day;
    }
  }

  protected lastBefore(end: number): number {
    for (let day = dayOf(end - 1); ;) {
      let last = -Infinity;
      for (const { from, to, offset } of this.#stretchesOf(day, -Infinity, end)) {
        const fire = this.#calendar.lastBefore(to + offset) - offset;
        if (fire >= from) last = Math.max(last, fire);
      }
      if (last > -Infinity) return last;
      day = Math.min(day - 1, dayOf(this.#calendar.lastBefore((day + 1) * DAY)) + 1);
      if (day === -Infinity) return day;
    }
  }

  protected countOn(day: number, start: number, end: number): number {
    const calendar = this.#calendar;
    const stretches = this.#stretchesOf(day, start, end);
    let total = stretches.reduce(
      (sum, { from, to, offset }) => sum + calendar.count(from + offset, to + offset),
      0,
    );
    const [early, late] = stretches;
    if (!early || !late) return total;
    // A skipped time that is shifted onto a real one is a single fire.
    const lateFireFrom = (from: number): number => calendar.firstFrom(from + late.offset) - late.offset;
    for (let fire = lateFireFrom(late.from); fire < early.to; fire = lateFireFrom(fire + 1)) {
      total -= calendar.count(fire + early.offset, fire + early.offset + 1);
    }
    return total;
  }

  /**
   * The clock-change rule, for the part of a UTC day between `start` and `end`. A wall-time schedule keeps the old
   * offset for the length of a gap, which shifts the skipped times, and sits out the second pass of a repeat.
   */
  #stretchesOf(day: number, start: number, end: number): Stretch[] {
    const from = Math.max(start, day * DAY);
    const to = Math.min(end, (day + 1) * DAY);
    const change = this.#zone.changeOn(day) ?? this.#zone.changeOn(day - 1);
    if (!change) return [{ from, to, offset: this.#zone.offsetAtStartOf(day) }];
    const jump = this.#followsRealTime ? 0 : change.after - change.before;
    return [
      { from, to: Math.min(to, change.at + Math.max(0, jump)), offset: change.before },
      { from: Math.max(from, change.at + Math.max(0, -jump)), to, offset: change.after },
    ];
  }
}
