import { type Run, type RunStatus, type RunStep, type StepStatus, isOpen, toInstant } from '@tickwright/core';
import { countCompleted } from './execute.ts';
import type { StepDetails, StepRecord } from './outcomes.ts';
import { itemOutcome } from './outputs.ts';
import { CUT_MARK } from './step-notes.ts';
import {
  type StepPath,
  idempotencyKeyOf,
  isPart,
  listPath,
  parentOf,
  placeOf,
  progressPath,
} from './step-path.ts';

/** With `isCut`, `output` is only the start of its JSON text. */
type KeptRecord = StepRecord & { isCut?: boolean };

/** A run's records as a reader sees them. */
export function showProgress(
  records: ReadonlyMap<StepPath, KeptRecord>,
  runStatus: RunStatus,
  executionId?: string,
): Pick<Run, 'steps' | 'completedSteps' | 'outcomeUnknown'> {
  const pathsByParent = new Map<StepPath, StepPath[]>();
  // Records that are no step, such as a loop's list, are left out.
  for (const path of records.keys()) {
    if (path.includes('.') && !isPart(path)) continue;
    const siblings = pathsByParent.get(parentOf(path));
    if (siblings) siblings.push(path);
    else pathsByParent.set(parentOf(path), [path]);
  }
  const showWithin = (parent: StepPath): RunStep[] =>
    (pathsByParent.get(parent) ?? [])
      .map((path) => {
        const record = records.get(path) as KeptRecord;
        const step = showStep(path, record, runStatus, records.get(progressPath(path))?.output);
        if (executionId && step.status === 'unknown' && !step.childId && !record.details?.parts)
          step.idempotencyKey = idempotencyKeyOf(executionId, path);
        if (!record.details?.parts) return step;
        const group = withParts(step, showWithin(path), record.details.parts);
        if (record.details.parts === 'items') addItemValues(group, record, records.get(listPath(path)));
        return group;
      })
      .sort((a, b) => a.index - b.index);
  const steps = showWithin('');
  const isUnknown = (step: RunStep): boolean =>
    step.status === 'unknown' || (step.parts?.some(isUnknown) ?? false);
  return {
    steps,
    completedSteps: countCompleted(records),
    outcomeUnknown: steps.some(isUnknown) || undefined,
  };
}

/** Only a `stop` makes a run succeed short of its last step. */
export function stopReason(status: RunStatus, completed: number, total: number): 'stopped' | undefined {
  return status === 'SUCCESS' && completed > 0 && completed < total ? 'stopped' : undefined;
}

function withParts(step: RunStep, parts: RunStep[], kind: StepDetails['parts']): RunStep {
  if (step.status !== 'done' || kind === 'calls') return { ...step, parts };
  const output = parts.map((part) => (kind === 'items' ? itemOutcome(part) : (part.output ?? null)));
  return { ...step, output, outputCut: parts.some((part) => part.outputCut) || undefined, parts };
}

function showStep(path: StepPath, step: KeptRecord, runStatus: RunStatus, progress?: string): RunStep {
  const { attempts, startedAt, completedAt, output, isCut, details } = step;
  const status = isOpen(runStatus) ? step.status : settledStatus(step);
  const { earlierAttempts, event, prompt } = details?.notes ?? {};
  return {
    ...placeOf(path),
    status,
    cancelled: (runStatus === 'CANCELLED' && status === 'failed' && step.status !== 'failed') || undefined,
    attempts,
    startedAt: toInstant(startedAt),
    completedAt: completedAt === undefined ? null : toInstant(completedAt),
    output: output === undefined ? undefined : isCut ? cutText(output) : JSON.parse(output),
    outputCut: isCut ? true : undefined,
    progress: progress === undefined ? undefined : JSON.parse(progress),
    error: details?.error,
    earlierAttempts: earlierAttempts?.map((each) => ({ ...each, at: toInstant(each.at) })),
    event,
    prompt,
    childId: details?.childId,
    waitingUntil: status === 'waiting' && details?.until !== undefined ? toInstant(details.until) : undefined,
  };
}

/** A run can end around a step that never did. Any doubt about a loop or a group is on its parts. */
function settledStatus({ status, details }: StepRecord): StepStatus {
  if (status === 'running') return details?.parts ? 'failed' : 'unknown';
  if (details?.isUnknown && !details.parts) return 'unknown';
  return status === 'waiting' ? 'failed' : status;
}

/** From the loop's list while that is kept, and then from its notes. */
function addItemValues(loop: RunStep, { details }: StepRecord, list: KeptRecord | undefined): void {
  const values =
    list?.output === undefined || list.isCut ? undefined : (JSON.parse(list.output) as unknown[]);
  const { totalItems, items } = details?.notes ?? {};
  loop.totalItems = values?.length ?? totalItems;
  for (const part of loop.parts ?? []) {
    const json = items?.[part.index];
    if (values) part.item = values[part.index];
    else if (json?.endsWith(CUT_MARK))
      Object.assign(part, { item: cutText(json.slice(0, -1)), itemCut: true });
    else if (json !== undefined) part.item = JSON.parse(json);
  }
}

/** The start of a text output as text, and of any other as JSON. */
function cutText(json: string): string {
  if (!json.startsWith('"')) return `${json}…`;
  const wholeEscapes = /^"(?:[^\\"]+|\\u.{4}|\\[^u])*/.exec(json)?.[0] ?? '"';
  return `${JSON.parse(`${wholeEscapes}"`) as string}…`;
}
