import {
  type EndStatus,
  type StepChanges,
  type StepPath,
  type StepRecord,
  hasUnknownCall,
  runOutputJson,
} from '@tickwright/runtime';
import { raiseAlert } from '../alerts.ts';
import type { Change } from '../change/change.ts';
import { membersOf } from '../change/ranges.ts';
import { clearFailures, countFailure, failuresOf } from '../tasks/failure-count.ts';
import { type TaskRecord, noteLatest } from '../tasks/task-record.ts';
import { pause } from '../tasks/task-status.ts';
import { makeDue } from '../work/leases.ts';
import { tellParent } from './children.ts';
import { dropIfUnused } from './editions.ts';
import { saveFailedRun } from './failed-runs.ts';
import { type Row, type RunExtra, addRow, moveInIndexes, outputBytesOf, peekRow } from './history.ts';
import { takeLateResults } from './late-results.ts';
import { type OpenRun, deleteOpenRun, emitOfRun, loadRun, saveRun } from './open-run.ts';
import { announceSteps, deleteProgress, loadSteps, storeSteps } from './open-steps.ts';
import { type RunCode, outlineForRow } from './outlines.ts';
import { leaveKeyQueue, makeReady } from './readiness.ts';
import { expiryOf, retentionOf, trimIfNeeded } from './retention.ts';
import { keepWholeOutput } from './run-body.ts';
import { countRuns } from './run-counts.ts';
import { cancelWaits, keepPlaces } from './run-waits.ts';
import { stepsForHistory, withChanges } from './step-records.ts';
import { noteUnknown } from './unknown-runs.ts';

// The end of a run, and all that follows from it for its task. The caller saves the task.

export interface Ending<Status = EndStatus> {
  status: Status;
  /** The last records of its steps. */
  changes?: StepChanges;
  extra?: RunExtra;
}

export const ACTIVITY_OF_END: Record<EndStatus | 'SKIPPED', string> = {
  SUCCESS: 'task.completed',
  PARTIAL: 'task.failed',
  FAILURE: 'task.failed',
  CANCELLED: 'task.cancelled',
  SKIPPED: 'task.skipped',
};

const NO_CHANGES: StepChanges = new Map();

/** A holder passes what it has in memory, so that none of it has to be read. */
export function endRun(
  change: Change,
  task: TaskRecord | undefined,
  run: OpenRun,
  { status, changes: last = NO_CHANGES, extra = {} }: Ending<EndStatus | 'SKIPPED'>,
  steps: ReadonlyMap<StepPath, StepRecord> = loadSteps(change, run),
  code?: RunCode,
): void {
  const outline = outlineForRow(change, run, code);
  const { routine, resumedAt } = run.rare;
  const { id, taskId, trigger, tick, totalSteps, startedAt } = run;
  const changes = run.rare.hasLateResults
    ? new Map([...last, ...takeLateResults(change, run, withChanges(steps, last))])
    : last;
  cancelWaits(change, run);
  keepPlaces(change, run, undefined);
  announceSteps(change, run, changes);

  const whole = withChanges(steps, changes);
  const outputBytes = outputBytesOf(change, task);
  const kept = stepsForHistory(whole, outputBytes);
  const completedAt = Math.max(change.now, startedAt ?? 0);
  addRow(change, task ?? { owner: run.owner }, {
    id,
    taskId,
    status,
    trigger,
    tick,
    totalSteps,
    startedAt,
    completedAt,
    extra: (outline ?? routine) ? { ...extra, routine: routine?.name, resumedAt, outline } : extra,
    steps: kept,
  });
  moveInIndexes(change, id, 'RUNNING', status);
  const isUnknown = hasUnknownCall(kept);
  noteUnknown(change, run, isUnknown);
  countRuns(change, status, 1);
  emitOfRun(
    change,
    ACTIVITY_OF_END[status],
    run,
    JSON.stringify({ status, reason: extra.reason, error: extra.error }),
  );

  leaveKeyQueue(change, run);
  if (task) leaveTask(change, task, run);
  else {
    deleteOpenRun(change, run);
    change.tally(change.keys.startedCounts, run.owner, -1);
    change.addMember(change.keys.runExpiries, id, expiryOf(change, { status, completedAt }, isUnknown));
  }
  if (status === 'SUCCESS' && (trigger === 'start' || trigger === 'manual')) {
    const output = runOutputJson(whole);
    if (Buffer.byteLength(output) > outputBytes) {
      keepWholeOutput(change, run, output);
      if (task) task.hasRunBodies = true;
    }
  }
  if (mayGoOn({ status, trigger }, isUnknown)) keepWhole(change, run, changes);
  else deleteProgress(change, run);
  if (run.rare.parent) tellParent(change, run, { status, extra, steps: whole });
  if (task && (isUnknown || hasFailedStatus(status))) task.hasKeptRuns = true;
  if (task) moveTaskOn(change, task, run, status, extra);
}

function moveTaskOn(
  change: Change,
  task: TaskRecord,
  { id, startedAt, edition, rare }: OpenRun,
  status: EndStatus | 'SKIPPED',
  { reason, error }: RunExtra,
): void {
  if (startedAt !== undefined) noteLatest(change, task, { lastStatus: status });
  const newer = rare.reopenedFrom && change.peek(() => newerFailures(change, task, id));
  if (hasFailedStatus(status)) {
    // A run that fails again after a resume has been counted, and one before a success is not in the row.
    const isNews = !newer || (rare.reopenedFrom === 'SUCCESS' && newer.reachRun);
    if (isNews) noteFailure(change, task, { runId: id, status, reason, error });
  } else {
    dropIfUnused(change, task, edition);
    if (status === 'SUCCESS') noteSuccess(change, task, id, newer?.count);
  }
  startNextInQueue(change, task);
  // An old run that was opened again would be the first to go, before anybody could read how it ended.
  if (!rare.reopenedFrom || (task.rows ?? 0) <= retentionOf(change, task).most) trimIfNeeded(change, task);
}

/** Deletes the run's record, and takes it off the task's lists. */
export function leaveTask(change: Change, task: TaskRecord, run: OpenRun): void {
  const { id, trigger } = run;
  deleteOpenRun(change, run);
  const debounced = run.rare.debounce?.name;
  if (debounced && change.field(change.keys.debouncing, debounced) === id)
    change.setField(change.keys.debouncing, debounced, undefined);
  if (task.exclusive === id) task.exclusive = undefined;
  else if (task.queued?.includes(id))
    setQueue(
      task,
      task.queued.filter((each) => each !== id),
    );
  else change.removeMember(change.keys[trigger === 'event' ? 'eventRuns' : 'overlapping'] + task.id, id);
}

export function setQueue(task: TaskRecord, ids: string[]): void {
  task.queued = ids.length > 0 ? ids : undefined;
}

export function hasFailedStatus(status: string): status is 'PARTIAL' | 'FAILURE' {
  return status === 'PARTIAL' || status === 'FAILURE';
}

/** Whether a run that has ended so can be resumed, or have a call retried. A cancelled child goes on with its parent. */
export function mayGoOn({ status, trigger }: Pick<Row, 'status' | 'trigger'>, isUnknown: boolean): boolean {
  if (status === 'CANCELLED') return trigger === 'parent';
  return hasFailedStatus(status) || (status === 'SUCCESS' && isUnknown);
}

function keepWhole(change: Change, run: OpenRun, changes: StepChanges): void {
  storeSteps(change, run, changes);
  Object.assign(run.work, { takeovers: 0, cancel: undefined });
  saveFailedRun(change, run);
}

/** A run that is further back than this in its history does not change the count of failures in a row. */
const NEWER_ROWS_READ = 100;

/** The failures in a row among the runs that are newer than a reopened one, and whether that row reaches back to it. */
function newerFailures(change: Change, task: TaskRecord, id: string): { count: number; reachRun: boolean } {
  const ids = change.members(change.keys.history + task.id, { limit: NEWER_ROWS_READ, isReversed: true });
  let count = 0;
  for (const each of ids) {
    if (each <= id) return { count, reachRun: true };
    const { status = '' } = peekRow(change, each);
    if (status === 'SUCCESS') return { count, reachRun: false };
    if (hasFailedStatus(status)) count += 1;
  }
  return { count: Infinity, reachRun: false };
}

/** Who paused a task that `pauseAfterFailures` stopped. */
const FOR_FAILURES = 'tickwright';

function noteFailure(
  change: Change,
  task: TaskRecord,
  failure: { runId: string; status: 'PARTIAL' | 'FAILURE'; reason?: string; error?: string },
): void {
  const about = { taskId: task.id, owner: task.owner, runtime: task.runtime };
  countFailure(change, task);
  task.isFailing ??= raiseAlert(change, 'task.failing', { ...about, ...failure }) || undefined;
  if (task.status !== 'active' || !task.pauseAfter) return;
  const failures = failuresOf(change, task);
  if (failures < task.pauseAfter) return;
  const reason = `${failures} runs in a row failed, the last with: ${failure.error ?? failure.status}`;
  pause(change, task, FOR_FAILURES, reason);
  raiseAlert(change, 'task.paused', { ...about, runId: failure.runId, reason });
}

function noteSuccess(change: Change, task: TaskRecord, runId: string, failuresSince = 0): void {
  const left = failuresSince && Math.min(failuresSince, failuresOf(change, task));
  // A run that succeeds does not start the schedule again, so a task that was stopped still needs attention.
  if (task.paused?.by !== FOR_FAILURES) clearFailures(change, task, left);
  if (left > 0) return;
  if (task.isFailing)
    raiseAlert(change, 'task.recovered', {
      taskId: task.id,
      owner: task.owner,
      runtime: task.runtime,
      runId,
    });
  if (task.isFailing) task.isFailing = undefined;
}

/** Whether runs that were allowed to overlap are open, though the task no longer allows it. */
export function hasLeftovers(change: Change, task: TaskRecord): boolean {
  return (
    task.overlap !== 'allow' &&
    task.hasOverlapped === true &&
    !change.isBelow(membersOf(change.keys.overlapping + task.id), 1)
  );
}

export function makeExclusive(task: TaskRecord, run: OpenRun): void {
  task.exclusive = run.id;
  run.work.leaseName = task.id;
}

export function startNextInQueue(change: Change, task: TaskRecord): void {
  if (!task.queued || task.exclusive || task.status === 'cancelled' || hasLeftovers(change, task)) return;
  const [id = '', ...rest] = task.queued;
  const run = loadRun(change, id);
  if (!run) return;
  setQueue(task, rest);
  makeExclusive(task, run);
  makeReady(change, run);
  saveRun(change, run);
}

const ENDS_PER_COMMIT = 10;

/** How many of these one commit may end. A run whose steps have a hash of their own may have megabytes there, so it is the last. */
export function countThatEndTogether(runs: readonly OpenRun[]): number {
  return Math.min(ENDS_PER_COMMIT, runs.findIndex(({ spills }) => spills > 0) + 1 || Infinity);
}

/** Leaves the end of a run to the worker that claims it next. */
export function cancelThroughWorker(change: Change, run: OpenRun, reason: string): void {
  cancelWaits(change, run);
  run.work.cancel ??= reason;
  makeDue(change, run.work, change.now);
  saveRun(change, run);
}

/** A run that a worker holds is ended by that worker, which hears of it at once or at its next write. */
export function cancelOpenRun(
  change: Change,
  task: TaskRecord | undefined,
  run: OpenRun,
  reason: string,
): void {
  if (run.work.holder === undefined)
    return endRun(change, task, run, { status: 'CANCELLED', extra: { reason } });
  run.work.cancel ??= reason;
  saveRun(change, run);
  change.send('PUBLISH', change.keys.cancellations, run.id);
}

/** Ends even a held run. Its worker hears the cancellation, and the fence refuses what it still writes. */
export function stopRun(change: Change, task: TaskRecord | undefined, run: OpenRun, reason: string): void {
  if (run.work.holder !== undefined) change.send('PUBLISH', change.keys.cancellations, run.id);
  endRun(change, task, run, { status: 'CANCELLED', extra: { reason } });
}
