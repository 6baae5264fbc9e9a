import type { Activity, Run, RunStep, StepOutline } from '@tickwright/core';
import { type Cell, type Columns, align, cut, fields } from '../output/table.ts';
import { localTime, took, when } from '../output/times.ts';
import { shownStatus } from './shown-status.ts';

const SHOWN_OUTPUT = 200;
/** As long as `approval.requested`, since lines that arrive one by one cannot be measured first. */
const TYPE_WIDTH = 18;

function noteOn({
  outcomeUnknown,
  reason,
  trigger,
  event,
  count = event?.count ?? 1,
  error,
}: Run): string | undefined {
  const notes = [
    outcomeUnknown && 'outcome unknown',
    count > 1 && `${count} ${trigger === 'event' ? 'events' : 'ticks'}`,
    error ?? reason,
  ];
  return cut(notes.filter(Boolean).join('; ')) || undefined;
}

export const historyColumns: Columns<Run> = {
  STATUS: ({ status }) => status,
  TRIGGER: ({ trigger }) => trigger,
  DUE: ({ scheduledFor }) => when(scheduledFor),
  STEPS: ({ completedSteps, totalSteps }) => `${completedSteps}/${totalSteps}`,
  TOOK: took,
  NOTE: noteOn,
};

function shortJson(value: unknown): string | undefined {
  return value === undefined ? undefined : cut(JSON.stringify(value), SHOWN_OUTPUT);
}

function awaitedBy({ status, event, prompt, childId, waitingUntil }: RunStep): string | undefined {
  if (status !== 'waiting') return undefined;
  const subject = event ? `${event.type} ${event.key}` : (childId ?? shortJson(prompt));
  const phrases = [subject && `for ${subject}`, waitingUntil && `until ${when(waitingUntil)}`];
  return phrases.filter(Boolean).join(', ') || undefined;
}

function stepRows(run: Run, step: RunStep, label = String(step.index)): Cell[][] {
  const output = shortJson(step.output === undefined ? step.progress : step.output);
  const key = step.idempotencyKey && `idempotency key ${step.idempotencyKey}`;
  const result = [step.error ?? output ?? awaitedBy(step), key].filter(Boolean).join('; ') || undefined;
  const parts = (step.parts ?? []).flatMap((part) =>
    stepRows(run, part, `${label}.${part.name ?? part.index}`),
  );
  return [[label, shownStatus(run, step), step.attempts, took(step), result], ...parts];
}

/** Only a failed run can be resumed, but a run that went past the call or was cancelled can still be settled. */
function adviceOnUnknown({ status, completedAt }: Run): string {
  if (status === 'FAILURE' || status === 'PARTIAL')
    return 'unknown; resume it with --unknown-outcome retry or skip, or answer for one call with runs settle';
  return `unknown; answer for each such call with runs settle${completedAt ? '' : ' once the run has ended'}`;
}

export function runDetails(run: Run): string[] {
  const steps = run.steps.flatMap((step) =>
    stepRows(run, step, step.index < run.totalSteps ? undefined : `onFailure ${step.index - run.totalSteps}`),
  );
  return [
    ...fields({
      Run: run.id,
      Task: run.taskId,
      Parent: run.parentId,
      Tool: run.tool,
      Routine: run.routine,
      Owner: run.owner,
      Runtime: run.runtime,
      Status: `${run.status}, ${run.completedSteps} of ${run.totalSteps} steps`,
      Reason: run.reason,
      Approval: run.approvalId,
      Error: run.error,
      Outcome: run.outcomeUnknown && adviceOnUnknown(run),
      [run.trigger === 'event' ? 'Events' : 'Ticks']: run.count ?? run.event?.count,
      'Blocked by': run.blockedBy,
      Trigger: run.trigger,
      Event: run.event && `${run.event.type} ${run.event.key}`,
      Due: when(run.scheduledFor),
      Started: when(run.startedAt),
      'Waits until': when(run.waitingUntil),
      Took: took(run),
      'Concurrency key': run.concurrencyKey,
      Metadata: shortJson(run.metadata),
      Input: shortJson(run.input),
      Output: shortJson(run.output),
    }),
    ...(steps.length > 0 ? ['', ...align([['STEP', 'STATUS', 'ATTEMPTS', 'TOOK', 'RESULT'], ...steps])] : []),
  ];
}

function outlineRows({ kind, name, id, isLoop, branches = [] }: StepOutline, label: string): Cell[][] {
  return [
    [label, isLoop ? `${kind}, for each item` : kind, name, id],
    ...branches.flatMap((branch, index) => outlineRows(branch, `${label}.${index}`)),
  ];
}

export function runOutline({ steps }: { steps: StepOutline[] }): string[] {
  if (steps.length === 0) return ["The names of this run's steps are not known."];
  return align([
    ['STEP', 'KIND', 'NAME', 'ID'],
    ...steps.flatMap((step, index) => outlineRows(step, String(index))),
  ]);
}

export function activityLine(activity: Activity): string {
  const { id, at, type, owner, runtime, taskId, runId, summary, ...more } = activity;
  const details = Object.entries(more).map(
    ([name, value]) => `${name}=${cut(JSON.stringify(value), SHOWN_OUTPUT)}`,
  );
  return [localTime(at), type.padEnd(TYPE_WIDTH), owner, taskId, runId, ...details, summary]
    .filter(Boolean)
    .join('  ');
}
