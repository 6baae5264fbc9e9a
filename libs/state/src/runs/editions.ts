import type { Change, Reader } from '../change/change.ts';
import { membersOf } from '../change/ranges.ts';
import { type Definition, decodeDefinition } from '../tasks/definition-codec.ts';
import {
  type StoredTask,
  type TaskRecord,
  openRunsOf,
  setDefinition,
  setPastDefinition,
} from '../tasks/task-record.ts';
import { type OpenRun, loadRun } from './open-run.ts';

// A run keeps the definition that it was accepted with. An update stores the old one once, however many runs need it.

const FEW_RUNS = 20;

export function findDefinition(
  reader: Reader,
  { id, record, definition }: StoredTask,
  run: OpenRun,
): Definition | undefined {
  if (run.edition === (record.edition ?? 0)) return definition;
  const json = reader.peek(() => reader.field(reader.keys.pastDefinitions + id, String(run.edition)));
  return json === undefined ? undefined : decodeDefinition(json);
}

export function definitionOf(reader: Reader, task: StoredTask, run: OpenRun): Definition {
  const definition = findDefinition(reader, task, run);
  if (!definition) throw new Error(`the definition that ${run.id} began with is missing`);
  return definition;
}

function isInUse(change: Change, task: TaskRecord, edition: number): boolean {
  const ids = [...openRunsOf(change, task), ...(task.queued ?? [])];
  // The oldest run mostly settles it, which spares a busy task a read of all the others.
  const oldest =
    ids.length > FEW_RUNS ? change.peek(() => loadRun(change, ids[0] ?? '')?.edition ?? edition) : undefined;
  if (oldest === edition) return true;
  const runs = change.peek(() => ids.map((id) => loadRun(change, id)));
  const range = { min: edition, max: edition, limit: 1 };
  if (task.hasKeptRuns && change.scored(change.keys.failedEditions + task.id, range).length > 0) return true;
  return runs.some((run) => run?.edition === edition);
}

/** The caller saves the task. */
export function replaceDefinition(change: Change, task: TaskRecord, json: string): void {
  const { keys } = change;
  const edition = task.edition ?? 0;
  dropAllUnused(change, task);
  // Runs that overlap start without a write to the record, so there may be one that has not been seen.
  const mayBeStarting = task.overlap === 'allow' && !change.isBelow(membersOf(keys.overlapping + task.id), 1);
  const mayHaveEventRuns = task.hasEventRuns && !change.isBelow(membersOf(keys.eventRuns + task.id), 1);
  if (mayBeStarting || mayHaveEventRuns || isInUse(change, task, edition))
    setPastDefinition(
      change,
      task,
      edition,
      change.peek(() => change.field(keys.taskDefinitions, task.id)),
    );
  setDefinition(change, task, json);
  task.edition = edition + 1;
}

/** For when a run of this edition has gone. */
export function dropIfUnused(change: Change, task: TaskRecord, edition: number): void {
  if (edition === (task.edition ?? 0) || isInUse(change, task, edition)) return;
  setPastDefinition(change, task, edition, undefined);
}

/** Also drops those that were left behind, as when the last two runs of an edition ended at the same moment. */
export function dropAllUnused(change: Change, task: TaskRecord): void {
  if (task.edition === undefined) return;
  for (const edition of change.fields(change.keys.pastDefinitions + task.id).keys())
    dropIfUnused(change, task, Number(edition));
}
