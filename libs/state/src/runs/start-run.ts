import type { Trigger } from '@tickwright/core';
import type { StepChanges } from '@tickwright/runtime';
import type { Change } from '../change/change.ts';
import { tallyOf } from '../change/ranges.ts';
import { withinQuota } from '../storage/budget.ts';
import { LAST_PRIORITY, loadOverrides } from '../tasks/owners.ts';
import type { TaskRecord } from '../tasks/task-record.ts';
import { addToLists, deleteRow, moveInIndexes, peekRow } from './history.ts';
import { type OpenRun, emitOfRun, newRun, saveRun, storeSteps } from './open-run.ts';
import { makeReady } from './readiness.ts';
import { type RunBody, type RunDefinition, attachBody, attachDefinition } from './run-body.ts';

// The start of a run that has no task, and the reopening of any that failed.

export interface RunDraft {
  owner: string;
  runtime: string;
  pool: string;
  definition: RunDefinition;
  body: RunBody;
  /** Default: now. */
  at?: number;
}

/** Its priority is its number among its owner's open ones, so that one owner's batch holds up no other's first run. */
export function openWithoutTask(change: Change, run: OpenRun): void {
  const { startedCounts } = change.keys;
  change.tally(startedCounts, run.owner, 1);
  const open = change.peek(() => change.count(tallyOf(startedCounts, run.owner)));
  makeReady(change, run, Math.min(open, LAST_PRIORITY));
  saveRun(change, run);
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
  moveInIndexes(change, run.id, undefined, 'QUEUED');
  emitOfRun(change, 'task.queued', run);
  return run;
}

/** Short, since it is stored for a repeat of the request. */
export type Started = [id: string, tick: number, totalSteps: number, isBehind?: 1];

export function startRun(change: Change, draft: RunDraft): Started | { refused: 'owner_paused' } {
  if (loadOverrides(change, draft.owner).paused) return { refused: 'owner_paused' };
  const { id, tick, totalSteps, rare } = withinQuota(change, draft.owner, () => {
    const run = createRun(change, draft, 'start');
    openWithoutTask(change, run);
    return run;
  });
  return rare.keyPlace === 'behind' ? [id, tick, totalSteps, 1] : [id, tick, totalSteps];
}

/** Takes a failed run out of history. The caller opens it. */
export function reopen(
  change: Change,
  task: TaskRecord | undefined,
  run: OpenRun,
  changes: StepChanges,
): void {
  const { id } = run;
  const row = peekRow(change, id);
  change.setField(change.keys.failedRuns, id, undefined);
  deleteRow(change, task ?? { owner: run.owner }, id);
  moveInIndexes(change, id, row.status === 'PARTIAL' ? 'PARTIAL' : 'FAILURE', 'QUEUED');
  storeSteps(change, run, changes);
  run.rare.keepsPlace = true;
  run.rare.resumedAt = change.now;
  run.rare.missing = undefined;
  emitOfRun(change, 'run.resumed', run);
  if (!task) change.removeMember(change.keys.runExpiries, id);
}
