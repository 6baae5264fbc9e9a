import { SECOND } from '@tickwright/core';
import type { Change, Reader } from '../change/change.ts';
import { membersOf } from '../change/ranges.ts';
import { createdAtOf } from '../ids.ts';
import { type TaskRecord, isLive, mayOverlap, openRunsOf } from '../tasks/task-record.ts';
import { deleteRun, peekRow } from './history.ts';
import { isIndexedAsUnknown } from './unknown-runs.ts';

// Which rows of history are dropped, and when. The caller saves the task.

export const TRIM_PAGE = 100;
const SET_ASIDE_PAGE = 20;

/** A task keeps its newest `least` rows whatever their age, and never more than `most`. */
export function retentionOf(
  { settings }: Reader,
  task: TaskRecord,
): { least: number; most: number; age: number } {
  const most = task.keepRuns ?? settings.historyRuns;
  return {
    least: isLive(task) ? Math.min(most, settings.historyKeptRuns) : 0,
    most,
    age: task.keepFor ?? settings.historyAge,
  };
}

/** When a run that has no task is deleted. */
export function expiryOf(
  { settings }: Reader,
  { status, completedAt = 0 }: { status?: string; completedAt?: number },
  isUnknown: boolean,
): number {
  return completedAt + (status === 'SUCCESS' && !isUnknown ? settings.succeededRunAge : settings.historyAge);
}

/** Whether an ended run stays until its age has passed, since somebody must still say what became of a call. */
export function awaitsSettling(reader: Reader, task: TaskRecord | undefined, id: string): boolean {
  if (task && (!task.hasKeptRuns || task.status === 'cancelled')) return false;
  return isIndexedAsUnknown(reader, id) && peekRow(reader, id).status !== 'CANCELLED';
}

/** Follows a new row. It mostly reads nothing: once a row may expire, the task has a time to be looked at again. */
export function trimIfNeeded(change: Change, task: TaskRecord): void {
  const { least, most } = retentionOf(change, task);
  const isOver = task.rows === undefined || task.rows > most;
  if (mayOverlap(task) || (!isOver && !isLive(task)))
    change.addMember(change.keys.expiries, task.id, change.now);
  else if (isOver || task.rows === least + 1) trimHistory(change, task);
}

/** Asks what `trimIfNeeded` will, for a task whose one open run is about to end. */
export function readAheadOfTrim(change: Change, task: TaskRecord): void {
  if (task.rows === undefined || task.rows < retentionOf(change, task).most) return;
  oldestRows(change, { ...task, rows: task.rows + 1, exclusive: undefined });
}

/**
 * Drops the rows past the task's count or age, a page at most, and notes when to look again. Age counts from a row's
 * end. Its id gives the earliest that this can be, which spares most rows a read.
 */
export function trimHistory(change: Change, task: TaskRecord): { hasMore: boolean } {
  const { keys, now } = change;
  const { least, most, age } = retentionOf(change, task);
  const { ids, rows } = oldestRows(change, task);
  let [left, dropped, nextLook] = [rows, 0, Infinity];
  for (const id of ids) {
    if (left <= least) break;
    const earliest = left > most ? now : createdAtOf(id) + age;
    const expiry = earliest > now || left > most ? earliest : (peekRow(change, id).completedAt ?? now) + age;
    if (expiry > now) nextLook = Math.min(nextLook, expiry);
    else {
      if (left > most && awaitsSettling(change, task, id)) {
        change.removeMember(keys.history + task.id, id);
        change.addMember(keys.unsettled + task.id, id);
      } else deleteRun(change, task, id);
      dropped += 1;
    }
    // No later row can have expired either.
    left = earliest > now ? least : left - 1;
  }
  task.rows = mayOverlap(task) ? undefined : rows - dropped;

  const hasMore = left > least && dropped > 0;
  if (left > least) nextLook = now;
  if (task.hasKeptRuns) nextLook = Math.min(nextLook, expireSetAside(change, task));
  const deletableAt = task.endedAt === undefined ? Infinity : task.endedAt + age;
  // Past that time, only the end of an open run brings the task back.
  lookAgainAt(change, task, nextLook === Infinity && deletableAt > now ? deletableAt : nextLook);
  return { hasMore };
}

/** Drops a few of the rows that were set aside and are past their age. Returns when the next may be. */
function expireSetAside(change: Change, task: TaskRecord): number {
  const { age } = retentionOf(change, task);
  const ids = change.peek(() => change.members(change.keys.unsettled + task.id, { limit: SET_ASIDE_PAGE }));
  let [nextLook, dropped] = [Infinity, 0];
  for (const id of ids) {
    const earliest = createdAtOf(id) + age;
    if (earliest > change.now) return Math.min(nextLook, earliest);
    const expiry = (peekRow(change, id).completedAt ?? change.now) + age;
    if (expiry > change.now) nextLook = Math.min(nextLook, expiry);
    else {
      deleteRun(change, task, id);
      dropped += 1;
    }
  }
  return dropped > 0 && ids.length === SET_ASIDE_PAGE ? change.now : nextLook;
}

function oldestRows(change: Change, task: TaskRecord): { ids: string[]; rows: number } {
  const { least, most } = retentionOf(change, task);
  const history = change.keys.history + task.id;
  const open = new Set([...openRunsOf(change, task), ...(task.queued ?? [])]);
  // With no count to go by, the page has a fixed size, so that it is read at the same instant as the count.
  const limit =
    task.rows === undefined
      ? TRIM_PAGE +
        2 * change.settings.maxQueuedRuns +
        (task.hasEventRuns ? change.settings.maxEventRuns : 0) +
        1
      : Math.min(TRIM_PAGE, task.rows > most ? task.rows - most + 1 : Math.max(1, task.rows - least)) +
        open.size;
  return change.peek(() => ({
    ids: change
      .members(history, { limit })
      .filter((id) => !open.has(id))
      .slice(0, TRIM_PAGE),
    rows: task.rows ?? change.count(membersOf(history)) - open.size,
  }));
}

function lookAgainAt(change: Change, task: TaskRecord, time: number): void {
  const { keys, now } = change;
  if (mayOverlap(task)) {
    // A run that ends meanwhile sets this score. While they keep coming it is left due, since no commit could expect it.
    const lastEnd = change.peek(() => change.score(keys.expiries, task.id)) ?? 0;
    if (lastEnd > now - SECOND && lastEnd <= now) return;
    change.score(keys.expiries, task.id);
  }
  if (time === Infinity) change.removeMember(keys.expiries, task.id);
  else change.addMember(keys.expiries, task.id, time);
}
