import type { StepStatus } from '@tickwright/core';
import {
  type StepChanges,
  type StepDetails,
  type StepPath,
  type StepRecord,
  isListPath,
  isOfWholeRun,
  isPart,
  isProgressPath,
  isQueuedPath,
  listPath,
  notesOfList,
  parentOf,
  partOf,
  shortened,
  startOf,
  stepOf,
  withNotes,
} from '@tickwright/runtime';
import { timeColumn, timeIn } from '../columns.ts';

// A step is a line of tab-separated text, because history is what fills Redis and JSON text never holds a tab or a
// line break: its path, status, attempts, start, duration, details as JSON, output as JSON, and a mark if that is cut.

export interface StoredStep extends StepRecord {
  /** `output` is only the start of its JSON text. */
  isCut?: boolean;
}

export type Steps = Map<StepPath, StoredStep>;

const PATH_PREFIX = '#';
const LEAST_ERROR_BYTES = 100;

export function encodeStep(
  { status, attempts, startedAt, completedAt, details, output, isCut }: StoredStep,
  origin?: number,
): string {
  const duration = completedAt === undefined ? '' : Math.max(0, completedAt - startedAt);
  const json = details ? JSON.stringify(details) : '';
  return `${status}\t${attempts}\t${timeColumn(startedAt, origin)}\t${duration}\t${json}\t${output ?? ''}${isCut ? '\tcut' : ''}`;
}

export function decodeStep(text: string, origin?: number): StoredStep {
  const [status, attempts, start, duration, details, output, cut] = text.split('\t');
  const startedAt = timeIn(start, origin) ?? 0;
  return {
    status: status as StepStatus,
    attempts: Number(attempts),
    startedAt,
    completedAt: duration ? startedAt + Number(duration) : undefined,
    output: output === '' ? undefined : output,
    details: details ? (JSON.parse(details) as StepDetails) : undefined,
    isCut: cut !== undefined,
  };
}

export function fieldOfStep(path: StepPath): string {
  return PATH_PREFIX + path;
}

/** Each line follows a line break. One with no record removes its step. */
export function encodeLines(steps: ReadonlyMap<StepPath, StoredStep | undefined>, origin?: number): string {
  let lines = '';
  steps.forEach(
    (step, path) => (lines += `\n${PATH_PREFIX}${path}\t${step ? encodeStep(step, origin) : ''}`),
  );
  return lines;
}

/** The last line for each path, as its field in a hash and its record. */
export function splitLines(lines: string): Map<string, string> {
  const records = new Map<string, string>();
  for (const line of lines.split('\n').slice(1)) {
    const tab = line.indexOf('\t');
    records.set(line.slice(0, tab), line.slice(tab + 1));
  }
  return records;
}

/** Later fields replace earlier ones. Those that are no step are left out. */
export function decodeSteps(fields: Iterable<[string, string]>, origin?: number): Steps {
  const steps: Steps = new Map();
  for (const [field, record] of new Map(fields))
    if (record && field.startsWith(PATH_PREFIX))
      steps.set(field.slice(PATH_PREFIX.length), decodeStep(record, origin));
  return steps;
}

export function withChanges(steps: ReadonlyMap<StepPath, StepRecord>, changes: StepChanges): Steps {
  const changed = new Map(steps);
  for (const [path, step] of changes) {
    if (step) changed.set(path, step);
    else changed.delete(path);
  }
  return changed;
}

/** An output that its postTool hooks never cleared must not reach history, where it would stay unredacted. */
function withoutHeldOutput(step: StoredStep): StoredStep {
  if (!step.details?.held) return step;
  return {
    ...step,
    output: undefined,
    details: {
      parts: step.details.parts,
      isUnknown: true,
      error: 'the tool ran, but its output is withheld',
      credentials: step.details.credentials,
      notes: step.details.notes,
    },
  };
}

function cutOutput(step: StoredStep, bytes: number): StoredStep {
  const output = step.output && startOf(step.output, bytes);
  return output === step.output ? step : { ...step, output, isCut: true };
}

/** Leaves enough to tell why the item failed. Its earlier attempts stay only while there is room. */
function cutErrors(step: StoredStep, bytes: number): StoredStep {
  if (!step.details) return step;
  const { error, notes } = step.details;
  const kept = error && shortened(error, Math.max(bytes, LEAST_ERROR_BYTES));
  return { ...step, details: { ...step.details, error: kept, notes: bytes > 0 ? notes : undefined } };
}

function bytesOfErrors({ details: { error = '', notes } = {} }: StoredStep): number {
  return Buffer.byteLength(notes ? error + JSON.stringify(notes) : error);
}

function withItemValues(
  steps: ReadonlyMap<StepPath, StoredStep>,
  path: StepPath,
  loop: StoredStep,
  bytes: number,
): StoredStep {
  const { output, isCut } = steps.get(listPath(path)) ?? {};
  return output === undefined || isCut ? loop : withNotes(loop, notesOfList(steps, path, output, bytes));
}

/**
 * The steps as history keeps them, with at most `bytes` of each one's output. The items of a loop make up one step's
 * output, so they share its bytes, in order, and so do the calls of a durable tool. Their errors and their progress share as many
 * again, and so do the items' values.
 */
export function stepsForHistory(steps: ReadonlyMap<StepPath, StoredStep>, bytes: number): Steps {
  const kept: Steps = new Map();
  const sharing: [StepPath, StoredStep][] = [];
  for (const [path, step] of steps) {
    if (isOfWholeRun(path) || isQueuedPath(path)) continue;
    const isProgress = isProgressPath(path);
    if (sharesBytes(steps, isProgress ? parentOf(path) : path)) sharing.push([path, step]);
    else if (step.details?.parts === 'items') kept.set(path, withItemValues(steps, path, step, bytes));
    else if (!isListPath(path)) kept.set(path, isProgress ? step : cutOutput(withoutHeldOutput(step), bytes));
  }
  const room = new Map<StepPath, { outputs: number; errors: number; progress: number }>();
  const placeOf = (path: StepPath): number => parseInt(String(partOf(path)));
  for (const [path, whole] of sharing.sort(([a], [b]) => placeOf(a) - placeOf(b))) {
    const left = room.get(stepOf(path)) ?? { outputs: bytes, errors: bytes, progress: bytes };
    room.set(stepOf(path), left);
    const step = withoutHeldOutput(whole);
    const outputBytes = Buffer.byteLength(step.output ?? '');
    if (isProgressPath(path)) {
      if ((left.progress -= outputBytes) >= 0) kept.set(path, step);
      continue;
    }
    kept.set(path, cutOutput(cutErrors(step, left.errors), left.outputs));
    left.outputs = Math.max(0, left.outputs - outputBytes);
    left.errors = Math.max(0, left.errors - bytesOfErrors(step));
  }
  return kept;
}

/** A branch has bytes of its own, as a step has. */
function sharesBytes(steps: ReadonlyMap<StepPath, StoredStep>, path: StepPath): boolean {
  return isPart(path) && steps.get(parentOf(path))?.details?.parts !== 'branches';
}
