import type { Change, Reader } from '../change/change.ts';
import { holdRoutine, releaseRoutine } from '../fleet/routines.ts';
import { decodeWork, encodeWork } from '../work/leases.ts';
import { type OpenRun, chargedWorkOf, refundRun, runIn } from './open-run.ts';
import { deleteProgress } from './open-steps.ts';

// An ended run that may go on is kept whole beside its row.

export function loadFailedRun(reader: Reader, id: string): OpenRun | undefined {
  const record = reader.field(reader.keys.failedRuns, id);
  return record === undefined ? undefined : runIn(decodeWork(id, record));
}

export function saveFailedRun(change: Change, run: OpenRun): void {
  change.setField(change.keys.failedRuns, run.id, encodeWork(chargedWorkOf(change, run)));
  holdRoutine(change, run.rare.routine);
  if (run.taskId !== undefined)
    change.addMember(change.keys.failedEditions + run.taskId, run.id, run.edition);
}

/** The caller saves it as an open run, with the routine that it holds. */
export function takeFailedRun(change: Change, { id, taskId }: OpenRun): void {
  change.setField(change.keys.failedRuns, id, undefined);
  if (taskId !== undefined) change.removeMember(change.keys.failedEditions + taskId, id);
}

export function deleteFailedRun(change: Change, id: string): void {
  const run = loadFailedRun(change, id);
  if (!run) return;
  takeFailedRun(change, run);
  releaseRoutine(change, run.rare.routine);
  refundRun(change, run);
  deleteProgress(change, run);
}
