import { DAY, HOUR, MINUTE, SECOND } from '../input/time.ts';
import type { Values } from './field.ts';
import { dayOf } from './zone.ts';

/** Dates and weekdays line up again after 28 years. */
export const CALENDAR_CYCLE_DAYS = 28 * 365.25;
/** Four years of a daily schedule, and a whole cycle of a weekly one. */
const DAYS_COMPARED = 1500;

/** Milliseconds after midnight, ascending. An array is one. */
export interface Times {
  readonly length: number;
  at(index: number): number | undefined;
}

export const NO_TIMES: Times = [];

/** Every combination of some hours, minutes and seconds, without the memory that a list of them would take. */
export class ClockTimes implements Times {
  readonly length: number;

  constructor(
    private readonly hours: Values,
    private readonly minutes: Values,
    private readonly seconds: Values = [0],
  ) {
    this.length = hours.length * minutes.length * seconds.length;
  }

  at(index: number): number {
    const { hours, minutes, seconds } = this;
    const minute = Math.floor(index / seconds.length);
    return (
      (hours[Math.floor(minute / minutes.length)] ?? 0) * HOUR +
      (minutes[minute % minutes.length] ?? 0) * MINUTE +
      (seconds[index % seconds.length] ?? 0) * SECOND
    );
  }
}

/** A negative index counts from the end. */
export function timeAt(times: Times, index: number): number {
  return times.at(index < 0 ? times.length + index : index) ?? 0;
}

export function countBelow(values: Times, limit: number): number {
  let [low, high] = [0, values.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (timeAt(values, middle) < limit) low = middle + 1;
    else high = middle;
  }
  return low;
}

export function smallestGapIn(times: Times): number {
  let gap = Infinity;
  for (let index = 1; index < times.length; index++)
    gap = Math.min(gap, timeAt(times, index) - timeAt(times, index - 1));
  return gap;
}

/** Days and times on a clock that never changes. A wall time is counted as if it were UTC. */
export abstract class Calendar {
  abstract timesOn(day: number): Times;

  /** The nearest day with a time, from `start` on in that direction, or an infinity. */
  abstract seekDay(start: number, direction: 1 | -1): number;

  firstFrom(wall: number): number {
    const today = dayOf(wall);
    const times = this.timesOn(today);
    const passed = countBelow(times, wall - today * DAY);
    if (passed < times.length) return today * DAY + timeAt(times, passed);
    return this.#wallOn(this.seekDay(today + 1, 1), 0);
  }

  lastBefore(wall: number): number {
    const today = dayOf(wall);
    const times = this.timesOn(today);
    const passed = countBelow(times, wall - today * DAY);
    if (passed > 0) return today * DAY + timeAt(times, passed - 1);
    return this.#wallOn(this.seekDay(today - 1, -1), -1);
  }

  /** How many times lie from `from` up to, but not including, `to`. */
  count(from: number, to: number): number {
    let total = 0;
    for (let day = dayOf(from); from < to && day * DAY < to; day++) {
      const times = this.timesOn(day);
      total += countBelow(times, to - day * DAY) - countBelow(times, from - day * DAY);
    }
    return total;
  }

  smallestGap(firstDay: number): number {
    const seen = new Set<Times>();
    let [gap, last] = [Infinity, -Infinity];
    let day = this.seekDay(firstDay, 1);
    for (let left = DAYS_COMPARED; left > 0 && day < Infinity; left--) {
      const times = this.timesOn(day);
      if (!seen.has(times)) gap = Math.min(gap, smallestGapIn(times));
      seen.add(times);
      gap = Math.min(gap, day * DAY + timeAt(times, 0) - last);
      if (gap < Infinity && day > firstDay + CALENDAR_CYCLE_DAYS) break;
      last = day * DAY + timeAt(times, -1);
      day = this.seekDay(day + 1, 1);
    }
    return gap;
  }

  #wallOn(day: number, index: number): number {
    return Number.isFinite(day) ? day * DAY + timeAt(this.timesOn(day), index) : day;
  }
}
