import { type Run, executionIdOf, toInstant } from '@tickwright/core';
import { showProgress, stopReason } from '@tickwright/runtime';
import {
  type OpenRun,
  type Reader,
  type Row,
  type TaskRecord,
  loadRow,
  loadRun,
  loadSteps,
  loadTask,
  openRunsOf,
  partitionOfId,
  statusOfOpen,
} from '@tickwright/state';
import type { Store } from '../../store/store.ts';
import { instantOrNull } from '../tasks/read-tasks.ts';

/** A run as a reader finds it: a row, or what a row would say of an open run. */
export interface StoredRun extends Row {
  open?: OpenRun;
}

/** A run's task, and the run that it waits behind if it is in the queue. */
export type TaskOfRun = TaskRecord & { ahead?: string };

function rowOfOpen(reader: Reader, open: OpenRun): StoredRun {
  const { id, taskId, trigger, tick, totalSteps, startedAt, work, rare } = open;
  const extra = {
    reason: work.cancel === undefined ? rare.wait?.kind : 'cancelling',
    routine: rare.routine?.name,
  };
  return {
    id,
    taskId,
    status: statusOfOpen(open),
    trigger,
    tick,
    totalSteps,
    startedAt,
    extra,
    steps: loadSteps(reader, open),
    open,
  };
}

export async function readRun(store: Store, id: string): Promise<StoredRun | undefined> {
  const look = (withSpilled: boolean): Promise<StoredRun | 'spilled' | undefined> =>
    store.view(partitionOfId(id), (reader) => {
      if (withSpilled) reader.fields(reader.keys.steps + id);
      const [row, open] = [loadRow(reader, id), loadRun(reader, id)];
      return row ?? (open && (open.spills > 0 && !withSpilled ? 'spilled' : rowOfOpen(reader, open)));
    });
  // A long run's steps are read with its record, at one instant, since it may end at any time.
  const found = await look(false);
  return found === 'spilled' ? ((await look(true)) as StoredRun | undefined) : found;
}

export function readTaskOf(store: Store, { id, taskId }: StoredRun): Promise<TaskOfRun | undefined> {
  return store.view(partitionOfId(taskId), (reader) => {
    const task = loadTask(reader, taskId);
    return task?.queued?.includes(id) ? { ...task, ahead: openRunsOf(reader, task)[0] } : task;
  });
}

export function showRun(run: StoredRun, task: TaskOfRun): Run {
  const { id, taskId, status, extra, open } = run;
  const { steps, completedSteps, outcomeUnknown } = showProgress(run.steps, open !== undefined);
  return {
    id,
    executionId: executionIdOf(taskId, id),
    taskId,
    owner: task.owner,
    runtime: task.runtime,
    routine: extra.routine,
    status,
    trigger: run.trigger,
    scheduledFor: toInstant(run.tick),
    startedAt: instantOrNull(run.startedAt),
    completedAt: instantOrNull(run.completedAt),
    completedSteps,
    totalSteps: run.totalSteps,
    outcomeUnknown,
    reason: stopReason(status, completedSteps, run.totalSteps) ?? extra.reason,
    error: extra.error,
    count: extra.count,
    firstScheduledFor: instantOrNull(extra.first) ?? undefined,
    blockedBy: task.ahead ?? extra.blockedBy,
    waitingUntil: status === 'WAITING' ? (instantOrNull(open?.work.due) ?? undefined) : undefined,
    approvalId: open?.rare.wait?.key,
    versions: extra.versions,
    steps,
  };
}
