import {
  RUN_STATUSES,
  type RunStatus,
  SECOND,
  SYSTEM_OWNER,
  type TickSpan,
  type Trigger,
  isOpen,
} from '@tickwright/core';
import { raiseAlert } from '../alerts.ts';
import type { Change, Reader } from '../change/change.ts';
import { membersOf } from '../change/ranges.ts';
import { numberIn, parseOptional, rareColumn, textIn, timeColumn, timeIn } from '../columns.ts';
import { createdAtOf } from '../ids.ts';
import { indexRow, removeFromRuntime, unindexRow } from '../list-indexes.ts';
import { OVERHEAD, charge } from '../storage/charges.ts';
import { type TaskRecord, emitOfTask, isLive, mayOverlap, openRunsOf } from '../tasks/task-record.ts';
import { deleteFailedRun, indexAsUnknown, isIndexedAsUnknown } from './open-run.ts';
import type { PackedOutline } from './outlines.ts';
import { deleteBody, loadBody } from './run-body.ts';
import { countRuns } from './run-counts.ts';
import { type Steps, decodeSteps, encodeLines, splitLines } from './step-records.ts';

// A row is an ended run, or ticks that did not run: a header of tab-separated text, and then a line for each step.
// Its times count from its tick.
// A task's history also lists its open runs. A row with an unknown outcome that is past the task's count is set aside in
// a list of its own, where it is not counted. The caller saves the task.

/** What only some rows have. */
export interface RunExtra {
  reason?: string;
  error?: string;
  versions?: { registered: string; used: string };
  count?: number;
  first?: number;
  blockedBy?: string;
  routine?: string;
  resumedAt?: number;
  outline?: PackedOutline;
}

export interface Row {
  id: string;
  taskId: string | undefined;
  status: RunStatus;
  trigger: Trigger;
  tick: number;
  totalSteps: number;
  startedAt?: number;
  completedAt?: number;
  extra: RunExtra;
  steps: Steps;
}

export const TRIM_PAGE = 100;
const SET_ASIDE_PAGE = 20;

function encodeRow({
  taskId,
  status,
  trigger,
  tick,
  totalSteps,
  startedAt,
  completedAt,
  extra,
  steps,
}: Row): string {
  const [start, end] = [timeColumn(startedAt, tick), timeColumn(completedAt, tick)];
  const header = [taskId, status, trigger, tick, totalSteps, start, end, rareColumn(extra)];
  return header.join('\t') + encodeLines(steps, tick);
}

export function loadRow(reader: Reader, id: string): Row | undefined {
  const text = reader.get(reader.keys.row + id);
  if (text === undefined) return undefined;
  const [header = ''] = text.split('\n', 1);
  const [taskId, status, trigger, tick, totalSteps, startedAt, completedAt, extra] = header.split('\t');
  return {
    id,
    taskId: textIn(taskId),
    status: status as RunStatus,
    trigger: trigger as Trigger,
    tick: Number(tick),
    totalSteps: Number(totalSteps),
    startedAt: timeIn(startedAt, Number(tick)),
    completedAt: timeIn(completedAt, Number(tick)),
    extra: parseOptional<RunExtra>(extra) ?? {},
    steps: decodeSteps(splitLines(text), Number(tick)),
  };
}

/** A row may be large, and these come first. `taskId` is empty for a run with no task. */
export function peekRow(
  reader: Reader,
  id: string,
): { taskId?: string; status?: string; totalSteps?: number; completedAt?: number } {
  const [taskId, status, , tick, totalSteps, , completedAt] =
    reader.head(reader.keys.row + id)?.split('\t') ?? [];
  return { taskId, status, totalSteps: numberIn(totalSteps), completedAt: timeIn(completedAt, Number(tick)) };
}

/** Lets a list find the few runs with an unusual status among millions. All open runs share one index. */
export function statusIndexOf({ keys }: Pick<Reader, 'keys'>, status: RunStatus): string | undefined {
  return status === 'SUCCESS' ? undefined : keys.runsByStatus + (isOpen(status) ? 'open' : status);
}

export function moveInIndexes(
  change: Change,
  id: string,
  from: RunStatus | undefined,
  to: RunStatus | undefined,
): void {
  const [left, joined] = [from && statusIndexOf(change, from), to && statusIndexOf(change, to)];
  if (left) change.removeMember(left, id);
  if (joined) change.addMember(joined, id);
}

export function addToLists(change: Change, owner: string, id: string): void {
  change.addMember(change.keys.ownerRuns + owner, id);
  change.index(change.keys.runs, id);
}

export function addToHistory(change: Change, task: TaskRecord, id: string): void {
  change.addMember(change.keys.history + task.id, id);
  addToLists(change, task.owner, id);
}

/** A run's task, or its owner if it has none. */
export type Keeper = TaskRecord | { owner: string };

export function removeFromHistory(change: Change, keeper: Keeper, id: string): void {
  const { keys } = change;
  if ('id' in keeper) change.removeMember(keys.history + keeper.id, id);
  change.removeMember(keys.ownerRuns + keeper.owner, id);
  change.index(keys.runs, id, 'UNINDEX');
  const body = 'id' in keeper ? undefined : loadBody(change, id);
  if (body) removeFromRuntime(change, { id, owner: body.owner, runtime: body.runtime });
  if (!('id' in keeper) || keeper.hasRunBodies) deleteBody(change, id);
}

/** Runs that overlap leave the record alone, so it cannot count their rows. */
function countRows(keeper: Keeper, amount: number): void {
  if ('id' in keeper)
    keeper.rows = keeper.rows === undefined || mayOverlap(keeper) ? undefined : keeper.rows + amount;
}

export function weightOfRow(bytes: number): number {
  return bytes && bytes + OVERHEAD.row;
}

export function addRow(change: Change, keeper: Keeper, row: Row): void {
  const text = encodeRow(row);
  change.set(change.keys.row + row.id, text);
  charge(change, keeper.owner, 'history', weightOfRow(Buffer.byteLength(text)));
  countRows(keeper, 1);
  if (row.status !== 'SUCCESS') addOtherRow(change, keeper, row);
}

export function addOtherRow(change: Change, keeper: Keeper, { id, status }: Row): void {
  indexRow(change, { id, owner: keeper.owner }, status);
  if ('id' in keeper) keeper.otherRows = (keeper.otherRows ?? 0) + 1;
}

function removeIfOtherRow(change: Change, keeper: Keeper, id: string): void {
  const status = peekRow(change, id).status as RunStatus | undefined;
  if (status === undefined || status === 'SUCCESS') return;
  if (unindexRow(change, { id, owner: keeper.owner }, status) && 'id' in keeper)
    keeper.otherRows = (keeper.otherRows ?? 1) - 1 || undefined;
}

export function deleteRow(change: Change, keeper: Keeper, id: string): void {
  if (!('id' in keeper) || keeper.otherRows) removeIfOtherRow(change, keeper, id);
  const { row, storedBytes } = change.keys;
  if (keeper.owner === SYSTEM_OWNER) change.delete(row + id);
  else change.deleteMetered(row + id, storedBytes, keeper.owner, OVERHEAD.row);
  countRows(keeper, -1);
}

/** For a run that has ended. */
export function deleteRun(change: Change, keeper: Keeper, id: string): void {
  if (!('id' in keeper) || keeper.hasKeptRuns) {
    bringBack(change, keeper, id);
    indexAsUnknown(change, { id, owner: keeper.owner }, false);
    deleteFailedRun(change, id);
  }
  removeFromHistory(change, keeper, id);
  if (!('id' in keeper) || keeper.otherRows)
    for (const status of RUN_STATUSES) if (!isOpen(status)) moveInIndexes(change, id, status, undefined);
  deleteRow(change, keeper, id);
}

/** Undoes the setting aside of a row, if there was one. */
export function bringBack(change: Change, keeper: Keeper, id: string): void {
  if (!('id' in keeper) || change.score(change.keys.unsettled + keeper.id, id) === undefined) return;
  change.removeMember(change.keys.unsettled + keeper.id, id);
  change.addMember(change.keys.history + keeper.id, id);
  countRows(keeper, 1);
}

/** Whether an ended run stays until its age has passed, since somebody must still say what became of a call. */
export function awaitsSettling(reader: Reader, task: TaskRecord | undefined, id: string): boolean {
  if (task && (!task.hasKeptRuns || task.status === 'cancelled')) return false;
  return isIndexedAsUnknown(reader, id) && peekRow(reader, id).status !== 'CANCELLED';
}

export function hasNoRuns(change: Change, task: TaskRecord): boolean {
  const isEmpty = (key: string): boolean => change.isBelow(membersOf(key + task.id), 1);
  return isEmpty(change.keys.history) && (!task.hasKeptRuns || isEmpty(change.keys.unsettled));
}

/** How much of each output a row has. */
export function outputBytesOf({ settings }: Reader, task: TaskRecord | undefined): number {
  return task?.fullOutputs ? Infinity : settings.historyOutputBytes;
}

/** When a run that has no task is deleted. */
export function expiryOf(
  { settings }: Reader,
  { status, completedAt = 0 }: { status?: string; completedAt?: number },
  isUnknown: boolean,
): number {
  return completedAt + (status === 'SUCCESS' && !isUnknown ? settings.succeededRunAge : settings.historyAge);
}

/** Answers the ticks or the events of `span`. They join the newest row when that says the same. */
export function recordUnrun(
  change: Change,
  task: TaskRecord,
  status: 'SKIPPED' | 'MISSED',
  span: TickSpan & Pick<RunExtra, 'reason' | 'blockedBy' | 'error'>,
  trigger: Trigger = 'schedule',
): void {
  const { first, last, count, reason, blockedBy, error } = span;
  const [newest] = change.peek(() =>
    change.members(change.keys.history + task.id, { limit: 1, isReversed: true }),
  );
  const head = newest === undefined ? undefined : peekRow(change, newest);
  const earlier =
    newest && head?.status === status && head.totalSteps === 0 ? loadRow(change, newest) : undefined;
  const joined =
    earlier?.extra.count && earlier.extra.reason === reason && earlier.trigger === trigger
      ? earlier
      : undefined;
  const id = joined?.id ?? change.newId('run');
  if (joined) deleteRow(change, task, id);
  else {
    addToHistory(change, task, id);
    moveInIndexes(change, id, undefined, status);
    const { owner, runtime } = task;
    const missed = {
      taskId: task.id,
      owner,
      runtime,
      runId: id,
      reason,
      count,
      firstTick: first,
      lastTick: last,
    };
    if (status === 'MISSED') raiseAlert(change, 'task.missed', missed);
    else if (reason === 'quota_exceeded' || (trigger === 'event' && !reason?.endsWith('paused')))
      raiseAlert(change, 'task.skipped', missed);
  }
  const extra = {
    reason,
    count: count + (joined?.extra.count ?? 0),
    first: joined?.extra.first ?? first,
    blockedBy,
    error,
  };
  addRow(change, task, {
    id,
    taskId: task.id,
    status,
    trigger,
    tick: last,
    totalSteps: 0,
    completedAt: change.now,
    extra,
    steps: new Map(),
  });
  countRuns(change, status, count);
  emitOfTask(change, `task.${status.toLowerCase()}`, task, id, { status, reason, count });
  trimIfNeeded(change, task);
}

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
