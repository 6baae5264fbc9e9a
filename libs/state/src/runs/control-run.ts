import type { Trigger, Verdict } from '@tickwright/core';
import { loadApproval } from '../approvals.ts';
import type { Change } from '../change/change.ts';
import { withinQuota } from '../storage/budget.ts';
import type { Definition } from '../tasks/definition-codec.ts';
import { hasOverrides, loadOverrides } from '../tasks/owners.ts';
import { type TaskRecord, loadWholeTask, saveTask, taskOfRun } from '../tasks/task-record.ts';
import { makeDue } from '../work/leases.ts';
import { type Blocked, admit } from './admit.ts';
import { cancelOpenRun } from './end-run.ts';
import { loadRun, saveRun, wakeFromWait } from './open-run.ts';
import type { RunBody } from './run-body.ts';
import { endWait, endWaitingStep } from './run-waits.ts';

// What others than its holder can do with a run.

export type RunRefusal =
  | Blocked
  | {
      refused: 'gone' | 'cancelled' | 'owner_paused' | 'not_failed' | 'failed_again' | 'not_kept' | 'open';
      blockedBy?: undefined;
    };

export function refusalToStart(
  change: Change,
  { owner, status }: Pick<TaskRecord, 'owner'> & Partial<TaskRecord>,
): RunRefusal | undefined {
  if (status === 'cancelled') return { refused: 'gone' };
  return loadOverrides(change, owner).paused && { refused: 'owner_paused' };
}

/** Adds runs beside the schedule: one for now, or a backfill's, which wait in order. The watermark stays. */
export function startRuns(
  change: Change,
  {
    taskId,
    trigger,
    ticksOf,
    body,
  }: { taskId: string; trigger: Trigger; body?: RunBody; ticksOf?: (definition: Definition) => number[] },
): { runs: string[] } | RunRefusal {
  hasOverrides(change);
  const whole = loadWholeTask(change, taskId);
  if (!whole) return { refused: 'gone' };
  const { record: task, definition } = whole;
  const ticks = ticksOf?.(definition) ?? [change.now];
  const refusal = ticks.length > 0 && refusalToStart(change, task);
  if (refusal) return refusal;
  const keepsPlace = trigger === 'backfill' || undefined;
  if (keepsPlace && ticks.length + (task.queued?.length ?? 0) > change.settings.maxQueuedRuns)
    return { refused: 'queue_full' };

  const outcomes = withinQuota(change, task.owner, () =>
    ticks.map((tick) =>
      admit(change, task, { trigger, tick, routine: definition.routine, keepsPlace, body }),
    ),
  );
  saveTask(change, task);
  return (
    outcomes.find((outcome) => 'refused' in outcome) ?? {
      runs: outcomes.flatMap((run) => ('id' in run ? run.id : [])),
    }
  );
}

/** A run that has already ended stays as it is. */
export function cancelRun(change: Change, id: string): 'cancelled' {
  const run = loadRun(change, id);
  const task = run && taskOfRun(change, run);
  if (run) cancelOpenRun(change, task, run, 'cancelled');
  if (task) saveTask(change, task);
  return 'cancelled';
}

interface Answer {
  id: string;
  verdict: Verdict;
  by: string;
  /** What the approval's step records. */
  output: string;
  error?: string;
}

/** Redis's clock decides whether the answer is in time, whether or not a worker is up. */
export function answerApproval(
  change: Change,
  { id, verdict, by, output, error }: Answer,
): 'answered' | { refused: 'ended' } {
  const approval = loadApproval(change, id);
  const run =
    approval?.status === 'pending' && !change.hasCome(approval.deadline)
      ? loadRun(change, approval.run)
      : undefined;
  const wait = run?.rare.waits?.find(({ approvalId }) => approvalId === id);
  if (!run || !wait) return { refused: 'ended' };
  endWait(change, run, wait, verdict, by);
  if (verdict === 'approved' || wait.goesOnIfDenied) {
    endWaitingStep(change, run, wait.path, { status: 'done', output });
    wakeFromWait(change, run, wait);
    saveRun(change, run);
  } else {
    const task = taskOfRun(change, run);
    endWaitingStep(change, run, wait.path, { status: 'failed', output, details: { error } });
    cancelOpenRun(change, task, run, 'approval_denied');
    if (task) saveTask(change, task);
  }
  return 'answered';
}

/** Tells a run to ask a limit again, any number of times. Returns false if the run does not wait there. */
export function wakeRun(change: Change, { id, limit }: { id: string; limit: string }): boolean {
  const run = loadRun(change, id);
  if (!run) return false;
  const { work, rare } = run;
  if (work.holder !== undefined) {
    change.send('PUBLISH', change.keys.wakeUps, id);
    if (rare.isWoken) return true;
    rare.isWoken = true;
  } else if (!rare.limits?.includes(limit)) return false;
  else if (work.due !== undefined && work.due <= change.now) return true;
  else makeDue(change, work, change.now);
  saveRun(change, run);
  return true;
}
