import { clock } from '../cron/describe.ts';
import { WEEKDAYS, nameOf } from '../cron/field.ts';
import { DAYS_OF_CHANGES_CHECKED, type Series } from '../cron/local-times.ts';
import type { Zone } from '../cron/zone.ts';
import { DAY, HOUR, MINUTE, SECOND } from '../input/time.ts';

const WEEK = 7 * DAY;
const UNITS = Object.entries({ week: WEEK, day: DAY, hour: HOUR, minute: MINUTE, second: SECOND });

/** `start` and each multiple of `length` on either side of it. Whole days keep the local time, and the rest is elapsed time. */
export class Interval implements Series {
  readonly #length: number;
  readonly #start: number;
  readonly #wall: number;
  /** Only set where local time counts. */
  readonly #zone: Zone | undefined;

  constructor(length: number, start: number, zone: Zone, wall = zone.wallAt(start)) {
    this.#length = length;
    this.#start = start;
    this.#wall = wall;
    this.#zone = length % DAY === 0 ? zone : undefined;
  }

  next(after: number): number {
    return this.#tick(this.#indexAt(after) + 1);
  }

  previous(atOrBefore: number): number {
    return this.#tick(this.#indexAt(atOrBefore));
  }

  count(first: number, last: number): number {
    return this.#indexAt(last) - this.#indexAt(first - 1);
  }

  smallestGap(from: number): number {
    const first = this.#indexAt(from);
    const checked = this.#zone ? Math.ceil((DAYS_OF_CHANGES_CHECKED * DAY) / this.#length) : 0;
    let gap = this.#length;
    for (let index = first; index < first + checked; index++)
      gap = Math.min(gap, this.#tick(index + 1) - this.#tick(index));
    return gap;
  }

  describe(): string {
    const length = this.#length;
    const [unit, size] = UNITS.find(([, each]) => length % each === 0) ?? ['second', SECOND];
    const pace = length === size ? unit : `${length / size} ${unit}s`;
    if (!this.#zone) return `Every ${pace}`;
    const wall = new Date(this.#wall);
    const seconds = wall.getUTCSeconds() > 0 ? [wall.getUTCSeconds()] : [];
    const weekday = size === WEEK ? `, on ${nameOf(WEEKDAYS, wall.getUTCDay())}` : '';
    return `At ${clock(wall.getUTCHours(), wall.getUTCMinutes(), ...seconds)}${weekday}, every ${pace}`;
  }

  #tick(index: number): number {
    const elapsed = index * this.#length;
    // The start may lie in the second pass of a repeated hour.
    if (!this.#zone || index === 0) return this.#start + elapsed;
    return this.#zone.instantOf(this.#wall + elapsed);
  }

  /** Of the last tick at or before the instant. Clock changes move it by a day at most. */
  #indexAt(instant: number): number {
    let index = Math.floor((instant - this.#start) / this.#length);
    while (this.#tick(index) > instant) index -= 1;
    while (this.#tick(index + 1) <= instant) index += 1;
    return index;
  }
}
