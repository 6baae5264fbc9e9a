import type { WaitKind } from '@tickwright/runtime';
import { type State, type StepChanges, type Wait, withState } from '@tickwright/runtime';
import type { Change } from '../change/change.ts';
import { chargedBy, requireRoomToGoOn } from '../storage/budget.ts';
import { type TaskRecord, expectTask, saveTask } from '../tasks/task-record.ts';
import { type Kept, type MissingCode, loadHeld, makeDue, release, standingOf } from '../work/leases.ts';
import type { RunClaim } from './claim-run.ts';
import { deferRun } from './deferred-runs.ts';
import { type Ending, endRun } from './end-run.ts';
import { goOnWithLateResults } from './late-results.ts';
import { type OpenRun, runIn, saveRun } from './open-run.ts';
import { loadSteps, recordSteps } from './open-steps.ts';
import { readAheadOfTrim } from './retention.ts';
import { beginWait, dueWithWaits, endWaitsLeftBehind, keepPlaces } from './run-waits.ts';
import type { Steps } from './step-records.ts';

// What the worker that holds a run can do with it. It remembers the records, so these mostly read nothing.

export interface Parking {
  changes: StepChanges;
  reason: WaitKind;
  /** With none, only one of `limits` wakes the run. */
  until?: number;
  limits?: string[];
  /** Those that begin now. */
  waits?: Wait[];
  /** Given if the worker had no room for it: the bytes that it needs. */
  neededBytes?: number;
  missing?: MissingCode;
}

interface Write {
  claim: RunClaim;
  /** It is stored though its owner has no room. Otherwise a large write throws `NoRoom` then. */
  isForced?: boolean;
}

function loadHeldRun(change: Change, claim: RunClaim): OpenRun | undefined {
  const work = loadHeld(change, claim);
  return work && runIn(work);
}

function loadTaskOf(change: Change, { task, taskRecord }: RunClaim): TaskRecord | undefined {
  if (!task || taskRecord === undefined) return undefined;
  change.assume(change.keys.taskRecords, task.id, taskRecord);
  return expectTask(change, task.id);
}

/** The steps that the run has before its last changes. Its holder has not seen what became of its waits. */
function stepsAtEnd(change: Change, run: OpenRun, claim: RunClaim, changes: StepChanges | undefined): Steps {
  if (!run.rare.waits) return claim.records;
  endWaitsLeftBehind(change, run, changes);
  return loadSteps(change, run);
}

/** Children find their own room, and may take all that is left. So room is checked before they start, and this says if it was. */
function updateWaits(
  change: Change,
  run: OpenRun,
  { changes, waits = [] }: Pick<Parking, 'changes' | 'waits'>,
  chargedBefore: number,
): boolean {
  const calls = waits.filter(({ kind }) => kind === 'child');
  for (const wait of waits) if (wait.kind !== 'child') beginWait(change, run, wait);
  if (calls.length > 0) requireRoomToGoOn(change, run.owner, chargedBy(change, run.owner) - chargedBefore);
  for (const wait of calls) beginWait(change, run, wait);
  endWaitsLeftBehind(change, run, changes);
  return calls.length > 0;
}

/** Records steps of a run: usually one that ended, and the mark on the next. */
export function checkpointRun(
  change: Change,
  { claim, changes, waits, isForced }: Write & Pick<Parking, 'changes' | 'waits'>,
): Kept & { hasEndedWait?: true } {
  const run = loadHeldRun(change, claim);
  if (!run) return { standing: 'lost' };
  const before = chargedBy(change, run.owner);
  recordSteps(change, run, changes);
  const hasChildren = (waits ?? run.rare.waits) && updateWaits(change, run, { changes, waits }, before);
  const record = saveRun(change, run);
  if (!isForced && !hasChildren) requireRoomToGoOn(change, run.owner, chargedBy(change, run.owner) - before);
  return { standing: standingOf(run.work), record, work: run.work, hasEndedWait: run.rare.hasEndedWait };
}

/** Lets go of a run, which holds no slot and no lease while it waits. One that was cancelled meanwhile ends instead. */
export function parkRun(
  change: Change,
  { claim, changes, reason, until, limits, waits, missing, neededBytes }: Parking & { claim: RunClaim },
): 'WAITING' | 'CANCELLED' | 'lost' {
  const run = loadHeldRun(change, claim);
  if (!run) return 'lost';
  const { work, rare } = run;
  const wanted = limits && rare.isWoken ? change.now : until;
  keepPlaces(change, run, limits);
  if (work.cancel !== undefined) {
    const task = loadTaskOf(change, claim);
    endRun(
      change,
      task,
      run,
      { status: 'CANCELLED', extra: { reason: work.cancel }, changes },
      stepsAtEnd(change, run, claim, changes),
      claim,
    );
    if (task) saveTask(change, task);
    return 'CANCELLED';
  }
  const before = chargedBy(change, run.owner) - (claim.chargedByClaim ?? 0);
  recordSteps(change, run, changes);
  const hasChildren = updateWaits(change, run, { changes, waits }, before);
  rare.wait = { kind: reason };
  rare.missing = missing;
  if (neededBytes !== undefined) deferRun(change, run, neededBytes);
  const due = dueWithWaits(change, run, wanted);
  if (due === undefined) release(change, work);
  else makeDue(change, work, due);
  saveRun(change, run);
  if (!hasChildren) requireRoomToGoOn(change, run.owner, chargedBy(change, run.owner) - before);
  return 'WAITING';
}

/**
 * Ends the run, and starts the task's next one. Returns false if the run is left to another: its holder was replaced,
 * or a late result lets it go on.
 */
export function finishRun(
  change: Change,
  { claim, ending, state, isForced }: Write & { ending: Ending; state?: State },
): boolean {
  const run = loadHeldRun(change, claim);
  if (!run) return false;
  const steps = stepsAtEnd(change, run, claim, ending.changes);
  if (
    run.rare.hasLateResults &&
    goOnWithLateResults(change, run, { ...ending.extra, changes: ending.changes }, steps)
  ) {
    keepPlaces(change, run, undefined);
    saveRun(change, run);
    return false;
  }
  const task = loadTaskOf(change, claim);
  // A run that succeeded before has saved its state, which later runs may have replaced.
  if (task && state && run.rare.reopenedFrom !== 'SUCCESS') task.state = withState(task.state, state);
  const { cancel } = run.work;
  const before = chargedBy(change, run.owner);
  const isCancelled = ending.status === 'CANCELLED' && cancel !== undefined;
  endRun(
    change,
    task,
    run,
    isCancelled ? { ...ending, extra: { ...ending.extra, reason: cancel } } : ending,
    steps,
    claim,
  );
  if (task) saveTask(change, task);
  if (!isForced) requireRoomToGoOn(change, run.owner, chargedBy(change, run.owner) - before);
  return true;
}

finishRun.firstReads = (change: Change, { claim: { task } }: Write): void => {
  if (task) readAheadOfTrim(change, task);
};
