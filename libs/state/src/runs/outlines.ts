import { type Routine, type RoutineBody, type StepOutline, outlineOfStep } from '@tickwright/core';
import type { Change, Reader } from '../change/change.ts';
import { parseOptional } from '../columns.ts';
import { loadRoutineBody } from '../fleet/routines.ts';
import { microsOf } from '../ids.ts';
import { type StoredTask, loadWholeTask, setPastOutlines } from '../tasks/task-record.ts';
import { findDefinition } from './editions.ts';
import type { OpenRun } from './open-run.ts';
import { type RunBody, type RunDefinition, loadOwnDefinition } from './run-body.ts';

// The names of a run's steps outlast its routine. Rows of a task's own steps fill Redis, so they hold none: the update
// that renames those steps keeps the old names, once. Any other row has its own.

/** A step that is only a call to a tool is stored as its name. */
export type PackedOutline = (StepOutline | string)[];

/** The names in the runs that were created up to that microsecond, and after the entry before. */
type PastOutline = [upTo: number, outline: PackedOutline];

/** Past this, a task's oldest runs lose their names. */
const PAST_CHARACTERS = 32 * 1024;

/** What a run executes: its definition, and the named routine that this leads to. */
export interface RunCode {
  definition: Partial<RunDefinition> | undefined;
  body: RoutineBody | undefined;
  given?: RunBody | undefined;
}

function pack({ definition = {}, body }: RunCode): PackedOutline {
  const { routine, onFailure = [] } = definition;
  const steps = body?.steps ?? (Array.isArray(routine) ? routine : []);
  const all: Routine = steps.length > 0 ? [...steps, ...(body?.onFailure ?? []), ...onFailure] : [];
  return all
    .map(outlineOfStep)
    .map((step) => (step.kind === 'tool' && step.id === undefined && !step.isLoop && step.name) || step);
}

export function unpackOutline(outline: PackedOutline): StepOutline[] {
  return outline.map((step) => (typeof step === 'string' ? { kind: 'tool', name: step } : step));
}

export function outlineOfOpen(reader: Reader, run: OpenRun): PackedOutline {
  return reader.peek(() => {
    const task = run.taskId === undefined ? undefined : loadWholeTask(reader, run.taskId);
    const definition = task ? findDefinition(reader, task, run) : loadOwnDefinition(reader, run.id);
    return pack({ definition, body: run.rare.routine && loadRoutineBody(reader, run.rare.routine) });
  });
}

/** Undefined if the run's task or its body has the names, or no step began. A holder passes its `code`, so that nothing is read. */
export function outlineForRow(change: Change, run: OpenRun, code?: RunCode): PackedOutline | undefined {
  const { taskId, startedAt, rare } = run;
  // A run that was opened again may have taken a newer routine.
  if (startedAt === undefined || (taskId !== undefined && !rare.routine && !rare.reopenedFrom))
    return undefined;
  if (code?.given?.tool !== undefined) return undefined;
  return code ? pack(code) : outlineOfOpen(change, run);
}

function loadPastOutlines(reader: Reader, { id, record: { edition, updatedAt } }: StoredTask): PastOutline[] {
  // An update in format 2 counted no edition, and kept no names.
  if (!edition) return updatedAt === undefined ? [] : [[updatedAt * 1000, []]];
  return parseOptional(reader.peek(() => reader.field(reader.keys.pastOutlines, id))) ?? [];
}

/** For a row that has no outline of its own. */
export function outlineInTask(reader: Reader, task: StoredTask, runId: string): PackedOutline {
  const past = loadPastOutlines(reader, task).find(([upTo]) => microsOf(runId) <= upTo);
  return past?.[1] ?? pack({ definition: task.definition, body: undefined });
}

/** Precedes an update, and drops the names that no run needs any more. */
export function keepOutline(change: Change, task: StoredTask, next: RunDefinition): void {
  const { keys } = change;
  const ends = change.peek(() =>
    [keys.history, keys.unsettled].flatMap((list) =>
      [false, true].flatMap((isReversed) => change.members(list + task.id, { limit: 1, isReversed })),
    ),
  );
  const [oldest, newest] = [Math.min(...ends.map(microsOf)), Math.max(...ends.map(microsOf))];
  const [was, is] = [task.definition, next].map((definition) => pack({ definition, body: undefined }));
  const past = loadPastOutlines(change, task).filter(([upTo]) => upTo >= oldest);
  const hasRunSince = newest > (past.at(-1)?.[0] ?? 0);
  if (hasRunSince && JSON.stringify(was) !== JSON.stringify(is)) past.push([newest, was ?? []]);
  while (past.length > 2 && JSON.stringify(past).length > PAST_CHARACTERS)
    past.splice(0, 2, [past[1]?.[0] ?? 0, []]);
  setPastOutlines(change, task.record, past.length > 0 ? JSON.stringify(past) : undefined);
}
