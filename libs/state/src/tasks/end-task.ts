import type { Change, Reader } from '../change/change.ts';
import { membersOf } from '../change/ranges.ts';
import { oldestTasksOf } from '../list-indexes.ts';
import { dropAllUnused } from '../runs/editions.ts';
import { cancelOpenRun, countThatEndTogether, stopRun } from '../runs/end-run.ts';
import { deleteRun, hasNoRuns } from '../runs/history.ts';
import { type OpenRun, loadEach, loadRun } from '../runs/open-run.ts';
import { TRIM_PAGE, retentionOf, trimHistory } from '../runs/retention.ts';
import { type TaskRecord, isLive, loadTask, openRunsOf, saveTask } from './task-record.ts';
import { deleteTask, retire } from './task-status.ts';

// The end of a task, a page at a time: its open runs, its history, and last its record.

/** The first page of the runs that fit, and whether there are more. The newest in the queue go first. */
function pageOfRuns(
  change: Change,
  task: TaskRecord,
  fits: (run: OpenRun) => boolean,
): { runs: string[]; hasMore: boolean } {
  const ids = [...(task.queued ?? []).toReversed(), ...openRunsOf(change, task)];
  const fitting = change.peek(() => ids.flatMap((id) => loadRun(change, id) ?? []).filter(fits));
  const size = countThatEndTogether(fitting);
  return { runs: fitting.slice(0, size).map(({ id }) => id), hasMore: fitting.length > size };
}

/** For a task that is cancelled. The caller saves it. */
export function cancelRunsOf(change: Change, task: TaskRecord): { hasMore: boolean } {
  const { runs, hasMore } = pageOfRuns(change, task, ({ work }) => work.cancel === undefined);
  for (const run of loadEach(change, runs)) cancelOpenRun(change, task, run, 'task_cancelled');
  // The end of a run moves the time at which the task is looked at again.
  change.addMember(change.keys.expiries, task.id, change.now);
  return { hasMore };
}

export function continueCancel(change: Change, id: string): { hasMore: boolean } {
  const task = loadTask(change, id);
  if (!task) return { hasMore: false };
  const page = cancelRunsOf(change, task);
  saveTask(change, task);
  return page;
}

/** Goes on with a cancel, applies retention, and deletes an ended task with nothing left to show. True if there is more. */
export function tidyTask(change: Change, id: string): boolean {
  const { keys, now } = change;
  const task = loadTask(change, id);
  if (!task) {
    change.removeMember(keys.expiries, id);
    return false;
  }
  const hasOpenRuns = task.queued !== undefined || openRunsOf(change, task).length > 0;
  const hasMore =
    (task.status === 'cancelled' && hasOpenRuns && cancelRunsOf(change, task).hasMore) ||
    trimHistory(change, task).hasMore;
  dropAllUnused(change, task);
  const isPastRetention = task.endedAt !== undefined && task.endedAt + retentionOf(change, task).age <= now;
  if (isPastRetention && hasNoRuns(change, task)) deleteTask(change, task);
  else saveTask(change, task);
  return hasMore;
}

/** The most records that one `tidyTask` may delete. */
export function weightOfTidying(reader: Reader, id: string): number {
  return 1 + Math.min(TRIM_PAGE, reader.count(membersOf(reader.keys.history + id)));
}

export interface ErasedTasks {
  tasks: number;
  runs: number;
  hasMore: boolean;
}

/** A task's definition is read before it is deleted, so a large one counts as several records. */
const BYTES_PER_RECORD = 20 * 1024;

/** Deletes up to `limit` of an owner's tasks and runs, open ones included. */
export function eraseTasks(change: Change, { owner, limit }: { owner: string; limit: number }): ErasedTasks {
  const { keys } = change;
  const ids = oldestTasksOf(change, owner, { limit });
  const sizes = new Map(
    change.peek(() => ids.map((id) => [id, change.size(keys.taskDefinitions, id)] as const)),
  );
  const erased = { tasks: 0, runs: 0, hasMore: true };
  let room = limit;
  let hasEndedLargeRun = false;
  for (const task of ids.flatMap((id) => loadTask(change, id) ?? [])) {
    if (room <= 0 || hasEndedLargeRun) break;
    if (isLive(task)) retire(change, task, 'cancelled');
    const { runs: open, hasMore } = pageOfRuns(change, task, () => true);
    for (const run of loadEach(change, open)) {
      stopRun(change, task, run, 'task_cancelled');
      hasEndedLargeRun ||= run.spills > 0;
    }
    const rows = hasMore
      ? []
      : [keys.history, keys.unsettled]
          .flatMap((key) => change.members(key + task.id, { limit }))
          .slice(0, room);
    for (const id of rows) deleteRun(change, task, id);
    erased.runs += rows.length;
    room -= rows.length + open.length + 1 + Math.floor((sizes.get(task.id) ?? 0) / BYTES_PER_RECORD);
    if (!hasNoRuns(change, task)) saveTask(change, task);
    else {
      deleteTask(change, task);
      erased.tasks += 1;
    }
  }
  erased.hasMore = erased.tasks < ids.length || ids.length === limit;
  return erased;
}
