import { SYSTEM_OWNER } from '@tickwright/core';
import {
  type State,
  type StepChanges,
  type StepPath,
  type StepRecord,
  isOfWholeRun,
  isProgressPath,
  startOf,
} from '@tickwright/runtime';
import { emit } from '../activity.ts';
import type { Change, Reader } from '../change/change.ts';
import { parseOptional } from '../columns.ts';
import { charge, weightOfField } from '../storage/charges.ts';
import type { OpenRun } from './open-run.ts';
import { dropOwnDefinition } from './run-body.ts';
import { type Steps, decodeStep, decodeSteps, encodeLines, fieldOfStep, splitLines } from './step-records.ts';
import { noteUnknown } from './unknown-runs.ts';

// Where an open run keeps its steps and the state that it first saw: in its record, and past a size in a hash of its own.

/** Past this, a checkpoint would spend more on rewriting the journal than on a write of its own. */
const LONGEST_JOURNAL = 2048;
const SUMMARY_BYTES = 120;
const STATE_FIELD = 'state';

const ACTIVITY_OF_STEP: Record<StepRecord['status'], string | undefined> = {
  running: undefined,
  waiting: 'step.retrying',
  done: 'step.completed',
  skipped: 'step.skipped',
  failed: 'step.failed',
  unknown: 'step.failed',
};

const UNANNOUNCED = {
  credentials: undefined,
  held: undefined,
  notes: undefined,
  reason: undefined,
  order: undefined,
};

/** The caller saves the run. */
function spill(change: Change, run: OpenRun, fields: Iterable<[string, string]>): void {
  const key = change.keys.steps + run.id;
  let growth = 0;
  for (const [name, value] of fields) {
    // The hash changes only with the run's record, which is expected.
    const before =
      run.spills > 0 && run.owner !== SYSTEM_OWNER ? change.peek(() => change.size(key, name)) : 0;
    growth += weightOfField(Buffer.byteLength(value)) - weightOfField(before);
    change.setField(key, name, value || undefined);
  }
  run.spills += 1;
  chargeSpilled(change, run, growth);
}

export function chargeSpilled(change: Change, run: OpenRun, bytes: number): void {
  if (run.owner === SYSTEM_OWNER) return;
  charge(change, run.owner, 'runs', bytes);
  run.rare.spilledBytes = (run.rare.spilledBytes ?? 0) + bytes || undefined;
}

/** Deletes what only a run that may go on needs: its steps, and any definition of its own. */
export function deleteProgress(change: Change, run: OpenRun): void {
  dropOwnDefinition(change, run);
  if (run.spills === 0) return;
  change.delete(change.keys.steps + run.id);
  chargeSpilled(change, run, -(run.rare.spilledBytes ?? 0));
}

function spilledOf(reader: Reader, { id, spills }: OpenRun): Map<string, string> {
  return spills > 0 ? reader.fields(reader.keys.steps + id) : new Map<string, string>();
}

export function loadSteps(reader: Reader, run: OpenRun): Steps {
  return decodeSteps([...spilledOf(reader, run), ...splitLines(run.journal)]);
}

/** One record, of a run that may have thousands. */
export function loadStep(reader: Reader, run: OpenRun, path: StepPath): StepRecord | undefined {
  const field = fieldOfStep(path);
  const record =
    splitLines(run.journal).get(field) ?? reader.peek(() => reader.field(reader.keys.steps + run.id, field));
  return record ? decodeStep(record) : undefined;
}

/** The caller saves the run. */
export function storeSteps(change: Change, run: OpenRun, changes: StepChanges): void {
  run.journal += encodeLines(changes);
  if (run.journal.length <= LONGEST_JOURNAL) return;
  spill(change, run, splitLines(run.journal));
  run.journal = '';
}

/** A step that succeeds also ends a run's count of takeovers. */
export function announceSteps(change: Change, run: OpenRun, changes: StepChanges): void {
  for (const [path, step] of changes) {
    if (step?.isAmended) continue;
    if (step && isProgressPath(path)) {
      const fields = `{"progress":${step.output}}`;
      emit(change, 'step.progress', run, { taskId: run.taskId, runId: run.id, step: path, fields });
      continue;
    }
    if (step?.status === 'done') run.work.takeovers = 0;
    const type = step && ACTIVITY_OF_STEP[step.status];
    if (!type || isOfWholeRun(path) || (step.status === 'waiting' && step.details?.error === undefined))
      continue;
    const fields = step.details && JSON.stringify({ ...step.details, ...UNANNOUNCED });
    const summary = step.output && startOf(step.output, SUMMARY_BYTES);
    emit(change, type, run, { taskId: run.taskId, runId: run.id, step: path, fields, summary });
    if (step.status === 'unknown') noteUnknown(change, run, true);
  }
}

export function recordSteps(change: Change, run: OpenRun, changes: StepChanges): void {
  storeSteps(change, run, changes);
  announceSteps(change, run, changes);
}

/** A run reads its task's state as it was at its start, also after a wait, a takeover or a resume. */
export function pinState(change: Change, run: OpenRun, state: State | undefined): void {
  if (state) spill(change, run, [[STATE_FIELD, JSON.stringify(state)]]);
}

export function loadPinnedState(reader: Reader, run: OpenRun): State | undefined {
  return parseOptional<State>(spilledOf(reader, run).get(STATE_FIELD));
}
