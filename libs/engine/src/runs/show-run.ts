import { type Run, type RunStep, type StepStatus, executionIdOf, toInstant } from '@tickwright/core';
import { countCompleted } from '@tickwright/runtime';
import { type TaskRecord, instantOrNull } from '../tasks/task-record.ts';
import type { StoredRun } from './run-record.ts';
import type { StoredStep } from './step-codec.ts';

export function showRun(run: StoredRun, task: TaskRecord): Run {
  const { id, taskId, status, extra, open } = run;
  const steps = showSteps(run);
  const isUnknown = (step: RunStep): boolean =>
    step.status === 'unknown' || (step.parts?.some(isUnknown) ?? false);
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
    completedSteps: countCompleted(run.steps),
    totalSteps: run.totalSteps,
    outcomeUnknown: steps.some(isUnknown) || undefined,
    reason: extra.reason,
    error: extra.error,
    count: extra.count,
    firstScheduledFor: instantOrNull(extra.first) ?? undefined,
    blockedBy: task.queued?.includes(id) ? task.open?.[0] : extra.blockedBy,
    waitingUntil: status === 'WAITING' ? (instantOrNull(open?.due) ?? undefined) : undefined,
    versions: extra.versions,
    steps,
  };
}

function showSteps({ steps, open }: StoredRun): RunStep[] {
  const shown = new Map<number, RunStep>();
  const slots = [...steps].map(([slot, step]) => ({ path: slot.split('.').map(Number), step }));
  slots.sort((a, b) => (a.path[0] ?? 0) - (b.path[0] ?? 0) || (a.path[1] ?? -1) - (b.path[1] ?? -1));
  for (const { path, step } of slots) {
    const [index = 0, part] = path;
    const parent = shown.get(index);
    if (part === undefined) shown.set(index, showStep(index, step, open !== undefined));
    else if (parent) (parent.parts ??= []).push(showStep(part, step, open !== undefined));
  }
  return [...shown.values()];
}

function showStep(index: number, step: StoredStep, isRunOpen: boolean): RunStep {
  const { attempts, startedAt, completedAt, output, isCut, details } = step;
  const status = isRunOpen ? step.status : settledStatus(step);
  return {
    index,
    status,
    attempts,
    startedAt: toInstant(startedAt),
    completedAt: instantOrNull(completedAt),
    output: output === undefined ? undefined : isCut ? cutText(output) : JSON.parse(output),
    outputCut: isCut ? true : undefined,
    error: details?.error,
    waitingUntil: status === 'waiting' ? (instantOrNull(details?.until) ?? undefined) : undefined,
  };
}

/** A run can end around a step that never did. */
function settledStatus({ status, details }: StoredStep): StepStatus {
  if (status === 'running' || details?.isUnknown) return 'unknown';
  return status === 'waiting' ? 'failed' : status;
}

/** The start of a text output as text, and of any other as JSON. */
function cutText(json: string): string {
  if (!json.startsWith('"')) return `${json}…`;
  const wholeEscapes = /^"(?:[^\\"]+|\\u.{4}|\\[^u])*/.exec(json)?.[0] ?? '"';
  return `${JSON.parse(`${wholeEscapes}"`) as string}…`;
}
