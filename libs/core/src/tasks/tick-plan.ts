import { toMillis } from '../input/time.ts';
import type { Settings } from '../settings.ts';
import { type Schedule, type Ticks, ticksOf } from './schedule.ts';

export interface TickSpan {
  first: number;
  last: number;
  count: number;
}

export interface TickPlan {
  /** The latest due tick. */
  watermark: number;
  /** The due ticks before those that run. The reason is that of the newest one. */
  missed?: TickSpan & { reason: 'superseded' | 'too_late' | 'too_many' };
  /** The ticks to run, oldest first. */
  ticks: number[];
  /** They are a catch-up under `all`, and wait their turn whatever `overlap` says. */
  keepsPlace?: true;
  /** The schedule's next tick, if it has one. Whether `maxRuns` is used up depends on which of `ticks` do run. */
  following: number | undefined;
}

interface CatchUpPolicy {
  schedule?: Schedule;
  catchUp?: 'latest' | 'all' | 'none';
  catchUpWindow?: string;
}

type Limits = Pick<Settings, 'lateAfter' | 'maxQueuedRuns'>;

/** The ticks after `watermark`, up to and including `upTo`. */
export function dueTicks(
  schedule: Schedule | undefined,
  watermark: number,
  upTo: number,
): TickSpan | undefined {
  return spanOf(ticksOf(schedule), watermark, upTo);
}

function spanOf(ticks: Ticks, watermark: number, upTo: number): TickSpan | undefined {
  const first = ticks.next(watermark);
  if (first === undefined || first > upTo) return undefined;
  const last = ticks.previous(upTo) ?? first;
  return { first, last, count: ticks.count(first, last) };
}

/** Answers every due tick once: the newest that the policy allows run, and the rest are missed. */
export function planTicks(
  task: CatchUpPolicy,
  at: { watermark: number; upTo: number; now: number; scheduledRuns: number },
  limits: Limits,
): TickPlan | undefined {
  const schedule = ticksOf(task.schedule);
  const due = spanOf(schedule, at.watermark, at.upTo);
  if (!due) return undefined;

  const oldestInTime = at.now - allowedLateness(task, limits);
  const runsLeft = (schedule.maxRuns ?? Infinity) - at.scheduledRuns;
  const most = Math.min(task.catchUp === 'all' ? limits.maxQueuedRuns : 1, runsLeft);
  const ticks: number[] = [];
  let newestLeft: number | undefined = due.last;
  while (newestLeft !== undefined && newestLeft >= oldestInTime && ticks.length < most) {
    ticks.push(newestLeft);
    newestLeft = ticks.length < due.count ? schedule.previous(newestLeft - 1) : undefined;
  }

  const plan: TickPlan = {
    watermark: due.last,
    ticks: ticks.reverse(),
    following: schedule.next(due.last),
  };
  const isLate = due.count > 1 || due.last < at.now - limits.lateAfter;
  if (task.catchUp === 'all' && isLate) plan.keepsPlace = true;
  if (newestLeft === undefined) return plan;
  const isSuperseded = (task.catchUp ?? 'latest') === 'latest' && ticks.length > 0;
  const crowdedOut = task.catchUp === 'all' || ticks.length === 0 ? 'too_many' : 'superseded';
  const reason = !isSuperseded && newestLeft < oldestInTime ? 'too_late' : crowdedOut;
  return { ...plan, missed: { first: due.first, last: newestLeft, count: due.count - ticks.length, reason } };
}

function allowedLateness({ catchUp, catchUpWindow }: CatchUpPolicy, limits: Limits): number {
  if (catchUp === 'none') return limits.lateAfter;
  return catchUpWindow === undefined ? Infinity : toMillis(catchUpWindow);
}
