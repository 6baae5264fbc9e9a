import type { Change } from '../change/change.ts';
import { idOf, kindOf, microsOf } from '../ids.ts';
import { ownerTasksKey } from '../list-indexes.ts';
import { loadEnvelope } from '../rewakes/envelope-record.ts';
import { deleteEnded } from '../rewakes/envelopes.ts';
import { dropAllUnused } from '../runs/editions.ts';
import { deleteFailedRun } from '../runs/failed-runs.ts';
import { deleteRun, hasNoRuns, peekRow, weightOfRow } from '../runs/history.ts';
import { awaitsSettling, retentionOf } from '../runs/retention.ts';
import { type TaskRecord, isLive, loadTask, openRunsOf, saveTask } from '../tasks/task-record.ts';
import { deleteTask } from '../tasks/task-status.ts';
import { type RoomWanted, storageQuotaOf } from './budget.ts';
import { endChargesOf, storedBytesOf } from './charges.ts';

// History gives way to new work: an owner's ended rows, tasks and rewakes, oldest first.

const PAGE_SIZE = 100;
/** A task's definition is read before it is deleted, so a page also ends once those come to this. */
const PAGE_BYTES = 2 * 1024 * 1024;
/** More is freed than is wanted, so that an owner at its quota does not come back for each run. */
const FILLED_AFTERWARDS = 15 / 16;

export interface GivenWay {
  hasRoom: boolean;
  /** Where the next page begins, if one is needed. */
  after?: number;
}

/** Looks at a page of the owner's records that are younger than the microsecond `after`. */
export function giveWay(
  change: Change,
  { owner, bytes, leeway = 1, after }: RoomWanted & { after?: number },
): GivenWay {
  const quota = change.peek(() => storageQuotaOf(change, owner));
  const ceiling = Math.floor(quota * leeway);
  // Workers end these charges, but there may be none.
  if (after === undefined) endChargesOf(change, owner, change.now);
  // The commit weighs the rows that it deletes, so they are not in the count yet.
  let freedRows = 0;
  const wouldHold = (): number => storedBytesOf(change, owner) - freedRows + bytes;
  const ids = oldestOf(change, owner, after ?? 0);
  if (bytes > ceiling || (after === undefined && wouldHold() <= ceiling))
    return { hasRoom: bytes <= ceiling };

  const isEnough = (): boolean => wouldHold() <= quota * FILLED_AFTERWARDS;
  const page = { bytes: 0 };
  let last = ids[PAGE_SIZE - 1];
  for (const id of ids) {
    if (isEnough()) break;
    if (kindOf(id) === 'run') freedRows += dropRow(change, owner, id, page);
    else if (kindOf(id) === 'task') dropTask(change, id, page);
    else dropEnvelope(change, id);
    if (page.bytes < PAGE_BYTES) continue;
    last = id;
    break;
  }
  return {
    hasRoom: wouldHold() <= ceiling,
    after: last === undefined || isEnough() ? undefined : microsOf(last),
  };
}

function oldestOf(change: Change, owner: string, after: number): string[] {
  const { keys } = change;
  const indexes = [
    ['run', keys.ownerRuns + owner],
    ['task', ownerTasksKey(keys, owner, 'finished')],
    ['task', ownerTasksKey(keys, owner, 'cancelled')],
    ['rewake', keys.ownerEndedEnvelopes + owner],
  ] as const;
  const ids = indexes.flatMap(([kind, index]) =>
    change.peek(() =>
      change.members(index, { min: `(${idOf(kind, after, change.partition)}`, limit: PAGE_SIZE }),
    ),
  );
  return ids.sort((a, b) => microsOf(a) - microsOf(b)).slice(0, PAGE_SIZE);
}

/** Returns the weight of the row, if it went. */
function dropRow(change: Change, owner: string, id: string, page: { bytes: number }): number {
  const { taskId } = peekRow(change, id);
  if (taskId === undefined) return 0;
  const seen = taskId === '' ? undefined : change.peek(() => loadTask(change, taskId));
  if ((taskId !== '' && !seen) || awaitsSettling(change, seen, id)) return 0;
  if (seen && isAmongNewest(change, seen, id)) {
    // Its row stays. The steps of ten failed runs could otherwise stop an owner's ticks for good.
    if (seen.hasKeptRuns) deleteFailedRun(change, id);
    return 0;
  }
  // A run that was resumed since its row was seen is open again.
  const [task, weight] = [seen && loadTask(change, taskId), weightOfRow(change.size(change.keys.row + id))];
  if (weight === 0) return 0;
  deleteRun(change, task ?? { owner }, id);
  if (!task) return weight;
  dropAllUnused(change, task);
  saveTask(change, task);
  dropTask(change, task.id, page);
  return weight;
}

function isAmongNewest(change: Change, task: TaskRecord, id: string): boolean {
  const { least } = retentionOf(change, task);
  if (least === 0) return false;
  const open = new Set([...openRunsOf(change, task), ...(task.queued ?? [])]);
  const newest = change.peek(() =>
    change.members(change.keys.history + task.id, { limit: least + open.size, isReversed: true }),
  );
  const oldestKept = newest.filter((each) => !open.has(each))[least - 1];
  return oldestKept === undefined || id >= oldestKept;
}

function dropTask(change: Change, id: string, page: { bytes: number }): void {
  const [seen, bytes] = change.peek(
    () => [loadTask(change, id), change.size(change.keys.taskDefinitions, id)] as const,
  );
  if (!seen || isLive(seen)) return;
  page.bytes += bytes;
  const task = hasNoRuns(change, seen) && loadTask(change, id);
  if (task) deleteTask(change, task);
}

function dropEnvelope(change: Change, id: string): void {
  // An envelope that has ended never changes again.
  const envelope = change.peek(() => loadEnvelope(change, id));
  if (envelope) deleteEnded(change, envelope);
}
