import { RUN_STATUSES, type RunStatus, SYSTEM_OWNER, type Trigger, isOpen } from '@tickwright/core';
import type { Change, Reader } from '../change/change.ts';
import { membersOf } from '../change/ranges.ts';
import { numberIn, parseOptional, rareColumn, textIn, timeColumn, timeIn } from '../columns.ts';
import { indexRow, removeFromRuntime, unindexRow } from '../list-indexes.ts';
import { OVERHEAD, charge } from '../storage/charges.ts';
import { type TaskRecord, mayOverlap } from '../tasks/task-record.ts';
import { deleteFailedRun } from './failed-runs.ts';
import type { PackedOutline } from './outlines.ts';
import { deleteBody, loadBody } from './run-body.ts';
import { type Steps, decodeSteps, encodeLines, splitLines } from './step-records.ts';
import { indexAsUnknown } from './unknown-runs.ts';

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

export function openRunIndexOf({ keys }: Pick<Reader, 'keys'>): string {
  return `${keys.runsByStatus}open`;
}

/** Lets a list find the few runs with an unusual status among millions. All open runs share one index. */
export function statusIndexOf({ keys }: Pick<Reader, 'keys'>, status: RunStatus): string | undefined {
  if (status === 'SUCCESS') return undefined;
  return isOpen(status) ? openRunIndexOf({ keys }) : keys.runsByStatus + status;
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
  if ('id' in keeper) keeper.otherRows = mayOverlap(keeper) ? 1 : (keeper.otherRows ?? 0) + 1;
}

function removeIfOtherRow(change: Change, keeper: Keeper, id: string): void {
  const status = peekRow(change, id).status as RunStatus | undefined;
  if (status === undefined || status === 'SUCCESS') return;
  if (unindexRow(change, { id, owner: keeper.owner }, status) && 'id' in keeper && !mayOverlap(keeper))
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

export function hasNoRuns(change: Change, task: TaskRecord): boolean {
  const isEmpty = (key: string): boolean => change.isBelow(membersOf(key + task.id), 1);
  return isEmpty(change.keys.history) && (!task.hasKeptRuns || isEmpty(change.keys.unsettled));
}

/** How much of each output a row has. */
export function outputBytesOf({ settings }: Reader, task: TaskRecord | undefined): number {
  return task?.fullOutputs ? Infinity : settings.historyOutputBytes;
}
