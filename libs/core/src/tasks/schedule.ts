import { type Cron, describeCron, parseCron } from '../cron/index.ts';
import { toMillis } from '../input/time.ts';

export interface CronSchedule {
  cron: string;
  timezone: string;
  startAt?: string;
  endAt?: string;
  maxRuns?: number;
  jitter?: string;
}

interface OneOffSchedule {
  at: string;
}

/** A schedule as it is stored: checked, with defaults applied and instants in UTC. */
export type Schedule = CronSchedule | OneOffSchedule;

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
  /** How many ticks lie from the tick `first` to the tick `last`, both included. */
  count(first: number, last: number): number;
  /** The same, with no `startAt` or `endAt`. */
  unbounded(): Ticks;
  /** In words, without its bounds. */
  describe(showInstant?: (instant: string) => string): string;
  /** As short as a cell of a table needs it. */
  label(showInstant?: (instant: string) => string): string;
}

/** The one place that asks which kind a schedule is. It also takes a task's `schedule` as the API gives it. */
export function ticksOf(schedule: Partial<CronSchedule & OneOffSchedule>): Ticks {
  return schedule.at === undefined ? new CronTicks(schedule as CronSchedule) : new OneTick(schedule.at);
}

class CronTicks implements Ticks {
  readonly repeats = true;
  readonly maxRuns: number | undefined;
  readonly jitter: string | undefined;
  readonly #schedule: CronSchedule;
  readonly #start: number;
  readonly #end: number;

  constructor(schedule: CronSchedule) {
    this.maxRuns = schedule.maxRuns;
    this.jitter = schedule.jitter;
    this.#schedule = schedule;
    this.#start = schedule.startAt === undefined ? -Infinity : Date.parse(schedule.startAt);
    this.#end = schedule.endAt === undefined ? Infinity : Date.parse(schedule.endAt);
  }

  /** Parsed on use, so that a client can show a schedule whose zone it does not know. */
  get #cron(): Cron {
    return parseCron(this.#schedule.cron, this.#schedule.timezone);
  }

  get key(): string {
    return [this.timetable, this.#start, this.#end, this.maxRuns].join(' ');
  }

  get timetable(): string {
    return this.#cron.timetable;
  }

  next(after: number): number | undefined {
    const tick = this.#cron.next(Math.max(after, this.#start - 1));
    return tick <= this.#end ? tick : undefined;
  }

  previous(atOrBefore: number): number | undefined {
    const tick = this.#cron.previous(Math.min(atOrBefore, this.#end));
    return tick >= this.#start ? tick : undefined;
  }

  count(first: number, last: number): number {
    return first === last ? 1 : this.#cron.count(first, last);
  }

  unbounded(): Ticks {
    return new CronTicks({ ...this.#schedule, startAt: undefined, endAt: undefined });
  }

  describe(): string {
    return describeCron(this.#schedule.cron);
  }

  label(): string {
    return `${this.#schedule.cron} ${this.#schedule.timezone}`;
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

  label(showInstant: (instant: string) => string = String): string {
    return `once at ${showInstant(this.key)}`;
  }
}

export function nextTick(schedule: Schedule, after: number): number | undefined {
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
