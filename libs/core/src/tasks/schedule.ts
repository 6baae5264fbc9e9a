import type { Series } from '../cron/local-times.ts';
import { toMillis } from '../input/time.ts';
import { WithoutDates, describeExcept } from '../recurrence/except.ts';
import { type Recurrence, type RecurrenceFields, recurrenceOf, zoneOf } from '../recurrence/recurrence.ts';
import type { ScheduleInput } from './task-schema.ts';

export interface RepeatingSchedule extends RecurrenceFields {
  /** In order, each once. */
  except?: string[];
  endAt?: string;
  maxRuns?: number;
  jitter?: string;
}

type Bounds = Pick<RepeatingSchedule, 'startAt' | 'endAt'>;

interface OneOffSchedule {
  at: string;
}

/** A schedule as it is stored: checked, with defaults applied and instants in UTC, but for a start at a skipped time. */
export type Schedule = (RepeatingSchedule | OneOffSchedule) & ScheduleInput;

/** What every kind of schedule answers. Times are epoch milliseconds. */
export interface Ticks {
  /** False for a one-off, whose tick is owed even if it has passed when the task is saved. */
  readonly repeats: boolean;
  /** Equal for two schedules with the same ticks and run limit, whatever their spelling or jitter. */
  readonly key: string;
  /** Set when tasks that tick together can share one repeatable job. `parseTimetable` reads it back. */
  readonly timetable?: string;
  /** Counting runs against it is left to the caller. */
  readonly maxRuns?: number;
  readonly jitter?: string;
  /** Keeps within `startAt` and `endAt`, both included, as `previous` does. */
  next(after: number): number | undefined;
  previous(atOrBefore: number): number | undefined;
  /** How many ticks lie from the tick `first` to `last`, both included and both within the bounds. */
  count(first: number, last: number): number;
  /** The same, with no `startAt` or `endAt`. */
  unbounded(): Ticks;
  /** In words, without its bounds. */
  describe(showInstant?: (instant: string) => string): string;
}

const NO_TICKS: Ticks = {
  repeats: false,
  key: 'none',
  next: () => undefined,
  previous: () => undefined,
  count: () => 0,
  unbounded: () => NO_TICKS,
  describe: () => 'No schedule',
};

/** The one place that asks which kind a schedule is. It also takes a task's `schedule` as the API gives it. */
export function ticksOf(schedule: Partial<RepeatingSchedule & OneOffSchedule> | undefined): Ticks {
  if (!schedule) return NO_TICKS;
  return schedule.at === undefined
    ? new RepeatingTicks(schedule as RepeatingSchedule)
    : new OneTick(schedule.at);
}

class RepeatingTicks implements Ticks {
  readonly repeats = true;
  readonly maxRuns: number | undefined;
  readonly jitter: string | undefined;
  readonly #schedule: RepeatingSchedule;
  readonly #start: number;
  readonly #end: number;
  #parsed: Recurrence | undefined;

  constructor(schedule: RepeatingSchedule, { startAt, endAt }: Bounds = schedule) {
    this.maxRuns = schedule.maxRuns;
    this.jitter = schedule.jitter;
    this.#schedule = schedule;
    this.#start = startAt === undefined ? -Infinity : Date.parse(startAt);
    this.#end = endAt === undefined ? Infinity : Date.parse(endAt);
  }

  /** Parsed on use, so that a client can show a schedule whose zone it does not know. */
  get #recurrence(): Recurrence {
    return (this.#parsed ??= recurrenceOf(this.#schedule));
  }

  get #series(): Series {
    const { except } = this.#schedule;
    const { series } = this.#recurrence;
    return except ? new WithoutDates(series, except, zoneOf(this.#schedule)) : series;
  }

  get #last(): number {
    return Math.min(this.#end, this.#recurrence.end ?? Infinity);
  }

  get key(): string {
    const { key, skippedStart } = this.#recurrence;
    const start = skippedStart === undefined ? this.#start : this.#schedule.startAt;
    return [key, start, this.#end, this.maxRuns, this.#schedule.except].join(' ');
  }

  get timetable(): string | undefined {
    return this.#schedule.except ? undefined : this.#recurrence.timetable;
  }

  next(after: number): number | undefined {
    const tick = this.#series.next(Math.max(after, this.#start - 1));
    return tick <= this.#last && tick < Infinity ? tick : undefined;
  }

  previous(atOrBefore: number): number | undefined {
    const tick = this.#series.previous(Math.min(atOrBefore, this.#last));
    return tick >= this.#start && tick > -Infinity ? tick : undefined;
  }

  count(first: number, last: number): number {
    return first === last ? 1 : this.#series.count(first, last);
  }

  unbounded(): Ticks {
    return new RepeatingTicks(this.#schedule, {});
  }

  describe(): string {
    const { except } = this.#schedule;
    return this.#recurrence.describe() + (except ? `, ${describeExcept(except)}` : '');
  }
}

class OneTick implements Ticks {
  readonly repeats = false;
  readonly key: string;
  readonly #tick: number;

  constructor(at: string) {
    this.key = at;
    this.#tick = Date.parse(at);
  }

  next(after: number): number | undefined {
    return this.#tick > after ? this.#tick : undefined;
  }

  previous(atOrBefore: number): number | undefined {
    return this.#tick <= atOrBefore ? this.#tick : undefined;
  }

  count(): number {
    return 1;
  }

  unbounded(): Ticks {
    return this;
  }

  describe(showInstant: (instant: string) => string = String): string {
    return `Once, at ${showInstant(this.key)}`;
  }
}

export function nextTick(
  schedule: Schedule | RepeatingSchedule | undefined,
  after: number,
): number | undefined {
  return ticksOf(schedule).next(after);
}

/** The first `most` ticks from `from` to `to`, both included. A backfill may reach past `startAt` and `endAt`. */
export function ticksBetween(schedule: Schedule, from: number, to: number, most: number): number[] {
  const unbounded = ticksOf(schedule).unbounded();
  const ticks: number[] = [];
  while (ticks.length < most) {
    const tick = unbounded.next(ticks.at(-1) ?? from - 1);
    if (tick === undefined || tick > to) break;
    ticks.push(tick);
  }
  return ticks;
}

/** How long after each tick this task starts: below `jitter`, and the same on every node. */
export function jitterOffset(schedule: Schedule, taskId: string): number {
  const { jitter } = ticksOf(schedule);
  return jitter === undefined ? 0 : Math.floor(fractionOf(taskId) * toMillis(jitter));
}

/** FNV-1a with a last mix, without which ids that differ only at the end would land close together. */
export function fractionOf(text: string): number {
  let hash = 0x811c9dc5;
  for (let index = 0; index < text.length; index++)
    hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
  return (Math.imul(hash ^ (hash >>> 16), 0x9e3779b1) >>> 0) / 2 ** 32;
}
