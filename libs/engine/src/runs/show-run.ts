import { type Run, executionIdOf, toInstant } from '@tickwright/core';
import { showProgress, stopReason } from '@tickwright/runtime';
import { type TaskRecord, instantOrNull } from '../tasks/task-record.ts';
import type { StoredRun } from './run-record.ts';

export function showRun(run: StoredRun, task: TaskRecord): Run {
  const { id, taskId, status, extra, open } = run;
  const { steps, completedSteps, outcomeUnknown } = showProgress(run.steps, open !== undefined);
  return {
    id,
    executionId: executionIdOf(taskId, id),
    taskId,
    owner: task.owner,
    runtime: task.runtime,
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
    blockedBy: task.queued?.includes(id) ? task.open?.[0] : extra.blockedBy,
    waitingUntil: status === 'WAITING' ? (instantOrNull(open?.due) ?? undefined) : undefined,
    approvalId: open?.approvalId,
    versions: extra.versions,
    steps,
  };
}
