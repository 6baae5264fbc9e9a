import { type Run, type RunStatus, type RunStep, type StepStatus, toInstant } from '@tickwright/core';
import { countCompleted } from './execute.ts';
import type { StepDetails, StepRecord } from './outcomes.ts';
import { itemOutcome } from './outputs.ts';
import { type StepPath, isPart, parentOf, placeOf, progressPath } from './step-path.ts';

/** With `isCut`, `output` is only the start of its JSON text. */
type KeptRecord = StepRecord & { isCut?: boolean };

/** A run's records as a reader sees them. */
export function showProgress(
  records: ReadonlyMap<StepPath, KeptRecord>,
  isRunOpen: boolean,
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
        const step = showStep(path, record, isRunOpen, records.get(progressPath(path))?.output);
        return record.details?.parts ? withParts(step, showWithin(path), record.details.parts) : step;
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

function showStep(path: StepPath, step: KeptRecord, isRunOpen: boolean, progress?: string): RunStep {
  const { attempts, startedAt, completedAt, output, isCut, details } = step;
  const status = isRunOpen ? step.status : settledStatus(step);
  return {
    ...placeOf(path),
    status,
    attempts,
    startedAt: toInstant(startedAt),
    completedAt: completedAt === undefined ? null : toInstant(completedAt),
    output: output === undefined ? undefined : isCut ? cutText(output) : JSON.parse(output),
    outputCut: isCut ? true : undefined,
    progress: progress === undefined ? undefined : JSON.parse(progress),
    error: details?.error,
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

/** The start of a text output as text, and of any other as JSON. */
function cutText(json: string): string {
  if (!json.startsWith('"')) return `${json}…`;
  const wholeEscapes = /^"(?:[^\\"]+|\\u.{4}|\\[^u])*/.exec(json)?.[0] ?? '"';
  return `${JSON.parse(`${wholeEscapes}"`) as string}…`;
}
