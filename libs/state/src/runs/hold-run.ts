import type { WaitKind } from '@tickwright/runtime';
import { type State, type StepChanges, type Wait as StepWait, withState } from '@tickwright/runtime';
import type { Change } from '../change/change.ts';
import { chargedBy, requireRoomToGoOn } from '../storage/budget.ts';
import { type TaskRecord, expectTask, saveTask } from '../tasks/task-record.ts';
import { type Kept, type MissingCode, loadHeld, makeDue, release, standingOf } from '../work/leases.ts';
import type { RunClaim } from './claim-run.ts';
import { deferRun } from './deferred-runs.ts';
import { type Ending, endRun } from './end-run.ts';
import { goOnWithLateResults } from './late-results.ts';
import { type OpenRun, recordSteps, runIn, saveRun } from './open-run.ts';
import { beginWait, keepPlaces } from './run-waits.ts';

// What the worker that holds a run can do with it. It remembers the records, so these mostly read nothing.

export interface Parking {
  changes: StepChanges;
  reason: WaitKind;
  /** With none, only one of `limits` wakes the run. */
  until?: number;
  limits?: string[];
  wait?: StepWait;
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

/** Records steps of a run: usually one that ended, and the mark on the next. */
export function checkpointRun(
  change: Change,
  { claim, changes, isForced }: Write & { changes: StepChanges },
): Kept {
  const run = loadHeldRun(change, claim);
  if (!run) return { standing: 'lost' };
  const before = chargedBy(change, run.owner);
  recordSteps(change, run, changes);
  const record = saveRun(change, run);
  if (!isForced) requireRoomToGoOn(change, run.owner, chargedBy(change, run.owner) - before);
  return { standing: standingOf(run.work), record };
}

/** Lets go of a run, which holds no slot and no lease while it waits. One that was cancelled meanwhile ends instead. */
export function parkRun(
  change: Change,
  { claim, changes, reason, until, limits, wait, missing, neededBytes }: Parking & { claim: RunClaim },
): 'WAITING' | 'CANCELLED' | 'lost' {
  const run = loadHeldRun(change, claim);
  if (!run) return 'lost';
  const { work, rare } = run;
  const due = limits && rare.isWoken ? change.now : until;
  keepPlaces(change, run, limits);
  if (work.cancel !== undefined) {
    const task = loadTaskOf(change, claim);
    endRun(
      change,
      task,
      run,
      { status: 'CANCELLED', extra: { reason: work.cancel }, changes },
      claim.records,
    );
    if (task) saveTask(change, task);
    return 'CANCELLED';
  }
  const before = chargedBy(change, run.owner) - (claim.chargedByClaim ?? 0);
  const requireRoom = (): void => requireRoomToGoOn(change, run.owner, chargedBy(change, run.owner) - before);
  recordSteps(change, run, changes);
  // Children find their own room, and may take all that is left.
  if (wait?.kind === 'child') requireRoom();
  rare.wait = { kind: reason };
  rare.missing = missing;
  if (neededBytes !== undefined) deferRun(change, run, neededBytes);
  if (wait) beginWait(change, run, wait);
  else if (due === undefined) release(change, work);
  else makeDue(change, work, due);
  saveRun(change, run);
  if (wait?.kind !== 'child') requireRoom();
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
  if (
    run.rare.hasLateResults &&
    goOnWithLateResults(change, run, { ...ending.extra, changes: ending.changes }, claim.records)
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
    claim.records,
  );
  if (task) saveTask(change, task);
  if (!isForced) requireRoomToGoOn(change, run.owner, chargedBy(change, run.owner) - before);
  return true;
}
