import { messageOf, parseTimetable } from '@tickwright/core';
import type { Change, WorkJob } from '../change/change.ts';
import { membersOf } from '../change/ranges.ts';
import { kindOf } from '../ids.ts';
import { loadRun } from '../runs/open-run.ts';
import { loadTask } from '../tasks/task-record.ts';
import { membersKey, splitMember } from '../tasks/task-status.ts';
import { comingTimer, deliver, packDeliveries } from './outbox.ts';

// Each keeps one commit to a few milliseconds of Redis's time.
const PAGE_SIZE = 1000;
const TIMETABLES_PER_PAGE = 250;

export interface SweptPage {
  /** The caller adds these itself, so that it can put the jobs of several pages in order. */
  jobs: WorkJob[];
  /** The timetables that are through, each with its next tick. */
  swept: { name: string; following: number }[];
  /** Those that this process cannot read. They stay due for a peer that can. */
  unreadable: { name: string; error: string }[];
  /** The caller adds a wake-up job for it, as it may have none. */
  nextTimer: [workId: string, due: number] | undefined;
  hasMore: boolean;
}

/** A one-off task, or a run after its jitter, retry or sleep, has its task's priority. Other work goes first. */
function priorityOf(change: Change, id: string): number {
  const taskId = kindOf(id) === 'run' ? loadRun(change, id)?.taskId : kindOf(id) === 'task' ? id : undefined;
  return (taskId === undefined ? undefined : loadTask(change, taskId)?.priority) ?? 0;
}

/** Moves one page of what is due into the outbox: timers first, then the members of timetables. */
export function sweepPage(
  change: Change,
  { pool, skipped }: { pool: string; skipped: ReadonlySet<string> },
): SweptPage {
  const { keys, now } = change;
  const timers = change.scored(keys.timers + pool, { max: now, limit: PAGE_SIZE });
  const due = change.peek(() => timers.map(([id]) => ({ id, priority: priorityOf(change, id) })));
  const nextTimer = comingTimer(change, pool, now + 1);
  for (const [id] of timers) change.removeMember(keys.timers + pool, id);

  const limit = TIMETABLES_PER_PAGE + skipped.size;
  const timetables = change.peek(() => change.scored(keys.timetables + pool, { max: now, limit }));
  const page: SweptPage = {
    jobs: [],
    swept: [],
    unreadable: [],
    nextTimer,
    hasMore: timetables.length === limit,
  };
  let room = PAGE_SIZE - timers.length;
  for (const [name] of timetables) {
    if (room === 0) break;
    const following = skipped.has(name) ? undefined : followingTick(name, now, page);
    if (following === undefined) continue;
    const size = Math.min(room, change.peek(() => change.count(membersOf(membersKey(keys, pool, name)))) + 1);
    const { members, isThrough } = sweepTimetable(change, { pool, name, following }, size);
    due.push(...members.map(splitMember));
    if (isThrough) page.swept.push({ name, following });
    else page.hasMore = true;
    room -= size;
  }

  for (const { id, priority } of due.sort((a, b) => a.priority - b.priority))
    deliver(change, pool, id, priority);
  packDeliveries(change);
  return { ...page, jobs: change.jobs.splice(0) as WorkJob[], hasMore: page.hasMore || room === 0 };
}

function followingTick(name: string, now: number, { unreadable }: SweptPage): number | undefined {
  try {
    return parseTimetable(name).next(now);
  } catch (error) {
    unreadable.push({ name, error: messageOf(error) });
    return undefined;
  }
}

/** A cursor lets any worker go on from here, and keeps the following tick as the first page saw it. */
function sweepTimetable(
  change: Change,
  { pool, name, following }: { pool: string; name: string; following: number },
  limit: number,
): { members: string[]; isThrough: boolean } {
  const { keys } = change;
  const cursor = change.field(keys.sweepCursors + pool, name);
  if ((change.score(keys.timetables + pool, name) ?? Infinity) > change.now)
    return { members: [], isThrough: true };
  const [, next = following, min = '-'] = /^(\d+)(.+)$/.exec(cursor ?? '') ?? [];
  const members = change.peek(() => change.members(membersKey(keys, pool, name), { min, limit }));
  const isThrough = members.length < limit;
  if (isThrough) change.addMember(keys.timetables + pool, name, Number(next));
  if (!isThrough || cursor !== undefined)
    change.setField(keys.sweepCursors + pool, name, isThrough ? undefined : `${next}(${members.at(-1)}`);
  return { members, isThrough };
}
