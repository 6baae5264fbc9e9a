import { DAY, HOUR, MINUTE, SECOND } from '../input/time.ts';
import { Memo } from './memo.ts';
import { readZoneName } from './zone-name.ts';

const DAYS_REMEMBERED = 4000;

/** The offsets from UTC on either side of the instant `at`. */
export interface ClockChange {
  at: number;
  before: number;
  after: number;
}

/** A zone's offsets, read from `Intl` once per day. Days are counted in UTC from the epoch. */
export class Zone {
  readonly name: string;
  readonly #format: Intl.DateTimeFormat;
  readonly #offsets = new Memo<number, number>(DAYS_REMEMBERED);
  readonly #changes = new Memo<number, ClockChange>(DAYS_REMEMBERED);

  constructor(name: string) {
    this.name = name;
    this.#format = new Intl.DateTimeFormat('en-US', { timeZone: name, timeZoneName: 'longOffset' });
  }

  offsetAt(instant: number): number {
    const change = this.changeOn(dayOf(instant));
    return change && instant >= change.at ? change.after : this.offsetAtStartOf(dayOf(instant));
  }

  /** What the zone's clocks show, counted as if it were UTC. */
  wallAt(instant: number): number {
    return instant + this.offsetAt(instant);
  }

  /** A skipped time comes later by the gap, and a repeated one in its first pass. */
  instantOf(wall: number): number {
    const early = wall - this.offsetAt(wall - DAY);
    const late = wall - this.offsetAt(wall + DAY);
    return this.wallAt(early) !== wall && this.wallAt(late) === wall ? late : early;
  }

  skips(wall: number): boolean {
    return this.wallAt(this.instantOf(wall)) !== wall;
  }

  #readOffset(instant: number): number {
    const [, sign, hours = 0, minutes = 0, seconds = 0] =
      /GMT([+\u2212-])(\d+):(\d+)(?::(\d+))?/.exec(this.#format.format(instant)) ?? [];
    const size = Number(hours) * HOUR + Number(minutes) * MINUTE + Number(seconds) * SECOND;
    return sign === '+' ? size : 0 - size;
  }

  offsetAtStartOf(day: number): number {
    return this.#offsets.get(day, () => this.#readOffset(day * DAY));
  }

  /** The change after the day's start, up to and including its end. No zone changes twice in two days. */
  changeOn(day: number): ClockChange | undefined {
    const before = this.offsetAtStartOf(day);
    const after = this.offsetAtStartOf(day + 1);
    if (before === after) return undefined;
    return this.#changes.get(day, () => ({ at: this.#endOfOffset(before, day), before, after }));
  }

  #endOfOffset(offset: number, day: number): number {
    let low = day * DAY;
    let high = low + DAY;
    while (high - low > 1) {
      const middle = Math.floor((low + high) / 2);
      if (this.#readOffset(middle) === offset) low = middle;
      else high = middle;
    }
    return high;
  }
}

const zones = new Memo<string, Zone>(1000);

export function readZone(text: string): Zone {
  const name = readZoneName(text);
  return zones.get(name, () => new Zone(name));
}

export function dayOf(millis: number): number {
  return Math.floor(millis / DAY);
}
