import type { RunStatus, Trigger } from '@tickwright/core';
import { type StepChanges, hasUnknownCall } from '@tickwright/runtime';
import type { Change } from '../change/change.ts';
import { tallyOf } from '../change/ranges.ts';
import { findRoutine } from '../fleet/routines.ts';
import { addToRuntime } from '../list-indexes.ts';
import { isWithinQuota, withinQuota } from '../storage/budget.ts';
import { LAST_PRIORITY, hasOverrides, loadOverrides } from '../tasks/owners.ts';
import type { TaskRecord } from '../tasks/task-record.ts';
import { takeFailedRun } from './failed-runs.ts';
import { addToLists, bringBack, deleteRow, moveInIndexes, peekRow } from './history.ts';
import { type OpenRun, emitOfRun, newRun, saveRun } from './open-run.ts';
import { loadSteps, storeSteps } from './open-steps.ts';
import { makeReady } from './readiness.ts';
import {
  type RunBody,
  type RunDefinition,
  attachBody,
  attachDefinition,
  dropWholeOutput,
} from './run-body.ts';
import { uncountEnd } from './run-counts.ts';
import { withChanges } from './step-records.ts';
import { noteUnknown } from './unknown-runs.ts';

// The start of a run that has no task, and the reopening of any that failed.

export interface RunDraft {
  owner: string;
  runtime: string;
  pool: string;
  definition: RunDefinition;
  body: RunBody;
  /** Default: now. */
  at?: number;
  /** The number of runs in its request. */
  batchSize?: number;
}

/** Its priority is its number among its owner's open ones, so that one owner's batch holds up no other's first run. */
export function openWithoutTask(change: Change, run: OpenRun): void {
  change.tally(change.keys.startedCounts, run.owner, 1);
  makeReady(change, run, Math.min(countOpenOf(change, run.owner), LAST_PRIORITY));
  saveRun(change, run);
}

function countOpenOf(change: Change, owner: string): number {
  return change.peek(() => change.count(tallyOf(change.keys.startedCounts, owner)));
}

/** The caller opens it. */
export function createRun(change: Change, draft: RunDraft, trigger: Trigger): OpenRun {
  const { definition, body, at } = draft;
  const run = newRun(change, draft, {
    trigger,
    tick: at ?? change.now,
    routine: definition.routine,
    notBefore: at,
  });
  attachBody(change, run, body);
  if (!run.rare.routine) attachDefinition(change, run, definition);
  addToLists(change, run.owner, run.id);
  addToRuntime(change, run);
  moveInIndexes(change, run.id, undefined, 'QUEUED');
  emitOfRun(change, 'task.queued', run);
  return run;
}

/** Short, since it is stored for a repeat of the request. */
export type Started = [id: string, tick: number, totalSteps: number, isBehind?: 1];

export function startRun(change: Change, draft: RunDraft): Started | { refused: 'owner_paused' } {
  if (loadOverrides(change, draft.owner).paused) return { refused: 'owner_paused' };
  change.crowd = Math.max(change.crowd, draft.batchSize ?? 0);
  const { id, tick, totalSteps, rare } = withinQuota(change, draft.owner, () => {
    const run = createRun(change, draft, 'start');
    openWithoutTask(change, run);
    return run;
  });
  return rare.keyPlace === 'behind' ? [id, tick, totalSteps, 1] : [id, tick, totalSteps];
}

startRun.firstReads = (change: Change, { owner, runtime, definition }: RunDraft): void => {
  hasOverrides(change);
  isWithinQuota(change, owner);
  countOpenOf(change, owner);
  if (typeof definition.routine === 'string') findRoutine(change, runtime, definition.routine);
};

/** Takes a failed run out of history. The caller opens it. */
export function reopen(
  change: Change,
  task: TaskRecord | undefined,
  run: OpenRun,
  changes: StepChanges,
): void {
  const { id, owner, rare } = run;
  const keeper = task ?? { owner };
  const { status, completedAt } = peekRow(change, id) as { status?: RunStatus; completedAt?: number };
  const steps = loadSteps(change, run);
  takeFailedRun(change, run);
  bringBack(change, keeper, id);
  deleteRow(change, keeper, id);
  dropWholeOutput(change, owner, id);
  moveInIndexes(change, id, status, 'QUEUED');
  // The row is gone if a rival has just reopened the run, and this commit will then conflict.
  if (status && completedAt !== undefined) uncountEnd(change, status, completedAt);
  storeSteps(change, run, changes);
  rare.hasUnknown = hasUnknownCall(steps) || undefined;
  noteUnknown(change, run, hasUnknownCall(withChanges(steps, changes)));
  if (rare.reopenedFrom !== 'SUCCESS') rare.reopenedFrom = status;
  Object.assign(rare, { keepsPlace: true, missing: undefined, resumedAt: change.now });
  emitOfRun(change, 'run.resumed', run);
}
