import { type Cron, parseCron } from '../cron/index.ts';
import { toMillis } from '../input/time.ts';

export interface CronSchedule {
  cron: string;
  timezone: string;
  startAt?: string;
  endAt?: string;
  maxRuns?: number;
  jitter?: string;
}

/** A schedule as it is stored: checked, with defaults applied and instants in UTC. */
export type Schedule = CronSchedule | { at: string };

export function cronOf(schedule: Schedule): Cron | undefined {
  return 'at' in schedule ? undefined : parseCron(schedule.cron, schedule.timezone);
}

/** The first and the last instant that may hold a tick. */
function boundsOf(schedule: Schedule): { start: number; end: number } {
  if ('at' in schedule) return { start: Date.parse(schedule.at), end: Date.parse(schedule.at) };
  return {
    start: schedule.startAt === undefined ? -Infinity : Date.parse(schedule.startAt),
    end: schedule.endAt === undefined ? Infinity : Date.parse(schedule.endAt),
  };
}

/** Keeps within `startAt` and `endAt`, both included. Counting runs against `maxRuns` is left to the caller. */
export function nextTick(schedule: Schedule, after: number): number | undefined {
  const { start, end } = boundsOf(schedule);
  const tick = cronOf(schedule)?.next(Math.max(after, start - 1)) ?? start;
  return tick > after && tick <= end ? tick : undefined;
}

export function lastTick(schedule: Schedule, atOrBefore: number): number | undefined {
  const { start, end } = boundsOf(schedule);
  const tick = cronOf(schedule)?.previous(Math.min(atOrBefore, end)) ?? end;
  return tick <= atOrBefore && tick >= start ? tick : undefined;
}

/** The first `most` ticks from `from` to `to`, both included. A backfill may reach past `startAt` and `endAt`. */
export function ticksBetween(schedule: Schedule, from: number, to: number, most: number): number[] {
  const unbounded = 'at' in schedule ? schedule : { cron: schedule.cron, timezone: schedule.timezone };
  const ticks: number[] = [];
  while (ticks.length < most) {
    const tick = nextTick(unbounded, ticks.at(-1) ?? from - 1);
    if (tick === undefined || tick > to) break;
    ticks.push(tick);
  }
  return ticks;
}

/** How long after each tick this task starts: below `jitter`, and the same on every node. */
export function jitterOffset(schedule: Schedule, taskId: string): number {
  if ('at' in schedule || schedule.jitter === undefined) return 0;
  return Math.floor(fractionOf(taskId) * toMillis(schedule.jitter));
}

/** FNV-1a with a last mix, without which ids that differ only at the end would land close together. */
function fractionOf(text: string): number {
  let hash = 0x811c9dc5;
  for (let index = 0; index < text.length; index++)
    hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
  return (Math.imul(hash ^ (hash >>> 16), 0x9e3779b1) >>> 0) / 2 ** 32;
}
