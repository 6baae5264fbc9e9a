import { type Run, type RunStatus, type RunStep, type StepStatus, toInstant } from '@tickwright/core';
import { countCompleted } from './execute.ts';
import type { StepRecord } from './outcomes.ts';
import { itemOutcome } from './outputs.ts';
import { type StepPath, partOf, stepIndexOf } from './step-path.ts';

/** With `isCut`, `output` is only the start of its JSON text. */
type KeptRecord = StepRecord & { isCut?: boolean };

/** A run's records as a reader sees them. */
export function showProgress(
  records: ReadonlyMap<StepPath, KeptRecord>,
  isRunOpen: boolean,
): Pick<Run, 'steps' | 'completedSteps' | 'outcomeUnknown'> {
  const steps: RunStep[] = [];
  const parts = new Map<number, RunStep[]>();
  // Each step after its parts. A loop's list, whose place is no number, is left out.
  const ordered = [...records]
    .flatMap(([path, record]) => {
      const part = partOf(path);
      return typeof part === 'string' ? [] : { index: stepIndexOf(path), part, record };
    })
    .sort((a, b) => a.index - b.index || (a.part ?? Infinity) - (b.part ?? Infinity));
  for (const { index, part, record } of ordered) {
    if (!parts.has(index)) parts.set(index, []);
    const own = parts.get(index) ?? [];
    const step = showStep(part ?? index, record, isRunOpen);
    if (part !== undefined) own.push(step);
    else steps.push(record.details?.parts ? withParts(step, own, record.details.parts) : step);
  }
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

function withParts(step: RunStep, parts: RunStep[], kind: 'items' | 'branches'): RunStep {
  if (step.status !== 'done') return { ...step, parts };
  const output = parts.map((part) => (kind === 'items' ? itemOutcome(part) : (part.output ?? null)));
  return { ...step, output, outputCut: parts.some((part) => part.outputCut) || undefined, parts };
}

function showStep(index: number, step: KeptRecord, isRunOpen: boolean): RunStep {
  const { attempts, startedAt, completedAt, output, isCut, details } = step;
  const status = isRunOpen ? step.status : settledStatus(step);
  return {
    index,
    status,
    attempts,
    startedAt: toInstant(startedAt),
    completedAt: completedAt === undefined ? null : toInstant(completedAt),
    output: output === undefined ? undefined : isCut ? cutText(output) : JSON.parse(output),
    outputCut: isCut ? true : undefined,
    error: details?.error,
    childId: details?.childId,
    waitingUntil: status === 'waiting' && details?.until !== undefined ? toInstant(details.until) : undefined,
  };
}

/** A run can end around a step that never did. Any doubt about a loop or a group is on its parts. */
function settledStatus({ status, details }: StepRecord): StepStatus {
  if (status === 'running') return details?.parts ? 'failed' : 'unknown';
  if (details?.isUnknown) return 'unknown';
  return status === 'waiting' ? 'failed' : status;
}

/** The start of a text output as text, and of any other as JSON. */
function cutText(json: string): string {
  if (!json.startsWith('"')) return `${json}…`;
  const wholeEscapes = /^"(?:[^\\"]+|\\u.{4}|\\[^u])*/.exec(json)?.[0] ?? '"';
  return `${JSON.parse(`${wholeEscapes}"`) as string}…`;
}
