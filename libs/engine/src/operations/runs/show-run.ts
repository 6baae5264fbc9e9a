import { type Run, executionIdOf, toInstant } from '@tickwright/core';
import { lastStepRun, showProgress, stopReason } from '@tickwright/runtime';
import {
  type OpenRun,
  type Reader,
  type Row,
  type StoredBody,
  type TaskRecord,
  hasLapsed,
  loadBody,
  loadRow,
  loadRun,
  loadSteps,
  loadTask,
  loadWholeOutput,
  openRunsOf,
  partitionOfId,
  statusOfOpen,
} from '@tickwright/state';
import type { Store } from '../../store/store.ts';
import { instantOrNull } from '../tasks/read-tasks.ts';

/** A run as a reader finds it: a row, or what a row would say of an open run. */
export interface StoredRun extends Row {
  open?: OpenRun;
  /** When a waiting run goes on at the latest. */
  due?: number;
  workerLost?: true;
  body?: StoredBody;
  /** As JSON text, where the row has only its start. */
  wholeOutput?: string;
}

/** A run's task, and the run that it waits behind if it is in the queue. A run with no task stands in for one. */
export type TaskOfRun = Pick<TaskRecord, 'owner' | 'runtime' | 'hasKeptRuns'> & { ahead?: string };

function rowOfOpen(reader: Reader, open: OpenRun): StoredRun {
  const { id, taskId, trigger, tick, totalSteps, startedAt, work, rare } = open;
  const waitsFor = rare.keyPlace === 'behind' ? 'concurrency_key' : rare.wait?.kind;
  const extra = {
    reason: work.cancel === undefined ? waitsFor : 'cancelling',
    routine: rare.routine?.name,
    resumedAt: rare.resumedAt,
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
    due: work.due,
    workerLost: hasLapsed(reader, work) || undefined,
  };
}

export async function readRun(store: Store, id: string): Promise<StoredRun | undefined> {
  const look = (withSpilled: boolean): Promise<StoredRun | 'spilled' | undefined> =>
    store.view(partitionOfId(id), (reader) => {
      if (withSpilled) reader.fields(reader.keys.steps + id);
      // A lease that was read later than its run could have ended with it, and would look lapsed.
      reader.score(reader.keys.deadlines, id);
      const [row, open] = [loadRow(reader, id), loadRun(reader, id)];
      const own = { body: loadBody(reader, id), wholeOutput: loadWholeOutput(reader, id) };
      if (row) return Object.assign(row, own);
      return (
        open && (open.spills > 0 && !withSpilled ? 'spilled' : Object.assign(rowOfOpen(reader, open), own))
      );
    });
  // A long run's steps are read with its record, at one instant, since it may end at any time.
  const found = await look(false);
  return found === 'spilled' ? ((await look(true)) as StoredRun | undefined) : found;
}

export function readTaskOf(store: Store, { id, taskId, body }: StoredRun): Promise<TaskOfRun | undefined> {
  if (taskId === undefined) return Promise.resolve(body && { ...body, hasKeptRuns: true });
  return store.view(partitionOfId(taskId), (reader) => {
    const task = loadTask(reader, taskId);
    return task?.queued?.includes(id) ? { ...task, ahead: openRunsOf(reader, task)[0] } : task;
  });
}

function showOutput(
  { status, steps: records, wholeOutput }: StoredRun,
  steps: Run['steps'],
): Pick<Run, 'output' | 'outputCut'> {
  if (status !== 'SUCCESS') return {};
  if (wholeOutput !== undefined) return { output: JSON.parse(wholeOutput) };
  const last = steps[Number(lastStepRun(records))];
  return { output: last?.output ?? null, outputCut: last?.outputCut };
}

export function showRun(run: StoredRun, task: TaskOfRun): Run {
  const { id, taskId, status, extra, open, body } = run;
  const executionId = executionIdOf(taskId, id);
  const { steps, completedSteps, outcomeUnknown } = showProgress(run.steps, status, executionId);
  return {
    id,
    executionId,
    taskId: taskId ?? null,
    parentId: body?.parentId,
    owner: task.owner,
    runtime: task.runtime,
    routine: extra.routine,
    status,
    trigger: run.trigger,
    event: body?.event,
    tool: body?.tool,
    input: body?.input,
    metadata: body?.metadata,
    concurrencyKey: body?.concurrencyKey,
    scheduledFor: toInstant(run.tick),
    startedAt: instantOrNull(run.startedAt),
    resumedAt: instantOrNull(extra.resumedAt) ?? undefined,
    completedAt: instantOrNull(run.completedAt),
    completedSteps,
    totalSteps: run.totalSteps,
    outcomeUnknown,
    workerLost: run.workerLost,
    reason: stopReason(status, completedSteps, run.totalSteps) ?? extra.reason,
    error: extra.error,
    count: extra.count,
    firstScheduledFor: instantOrNull(extra.first) ?? undefined,
    blockedBy: task.ahead ?? extra.blockedBy,
    waitingUntil: status === 'WAITING' ? (instantOrNull(run.due) ?? undefined) : undefined,
    approvalId: open?.rare.waits?.find((wait) => wait.approvalId)?.approvalId,
    versions: extra.versions,
    ...showOutput(run, steps),
    steps,
  };
}
