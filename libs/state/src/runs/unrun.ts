import type { TickSpan, Trigger } from '@tickwright/core';
import { raiseAlert } from '../alerts.ts';
import type { Change } from '../change/change.ts';
import { type TaskRecord, emitOfTask } from '../tasks/task-record.ts';
import {
  type RunExtra,
  addRow,
  addToHistory,
  deleteRow,
  loadRow,
  moveInIndexes,
  peekRow,
} from './history.ts';
import { trimIfNeeded } from './retention.ts';
import { countRuns } from './run-counts.ts';

// The row that says why ticks or events made no run. The caller saves the task.

/** Answers the ticks or the events of `span`. They join the newest row when that says the same. */
export function recordUnrun(
  change: Change,
  task: TaskRecord,
  status: 'SKIPPED' | 'MISSED',
  span: TickSpan & Pick<RunExtra, 'reason' | 'blockedBy' | 'error'>,
  trigger: Trigger = 'schedule',
): void {
  const { first, last, count, reason, blockedBy, error } = span;
  const [newest] = change.peek(() =>
    change.members(change.keys.history + task.id, { limit: 1, isReversed: true }),
  );
  const head = newest === undefined ? undefined : peekRow(change, newest);
  const earlier =
    newest && head?.status === status && head.totalSteps === 0 ? loadRow(change, newest) : undefined;
  const joined =
    earlier?.extra.count && earlier.extra.reason === reason && earlier.trigger === trigger
      ? earlier
      : undefined;
  const id = joined?.id ?? change.newId('run');
  if (joined) deleteRow(change, task, id);
  else {
    addToHistory(change, task, id);
    moveInIndexes(change, id, undefined, status);
    const { owner, runtime } = task;
    const missed = {
      taskId: task.id,
      owner,
      runtime,
      runId: id,
      reason,
      count,
      firstTick: first,
      lastTick: last,
    };
    if (status === 'MISSED') raiseAlert(change, 'task.missed', missed);
    else if (reason === 'quota_exceeded' || (trigger === 'event' && !reason?.endsWith('paused')))
      raiseAlert(change, 'task.skipped', missed);
  }
  const extra = {
    reason,
    count: count + (joined?.extra.count ?? 0),
    first: joined?.extra.first ?? first,
    blockedBy,
    error,
  };
  addRow(change, task, {
    id,
    taskId: task.id,
    status,
    trigger,
    tick: last,
    totalSteps: 0,
    completedAt: change.now,
    extra,
    steps: new Map(),
  });
  countRuns(change, status, count);
  emitOfTask(change, `task.${status.toLowerCase()}`, task, id, { status, reason, count });
  trimIfNeeded(change, task);
}
