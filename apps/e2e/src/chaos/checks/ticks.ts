import { MINUTE, type Run, isOpen } from '@tickwright/core';
import type { Evidence } from '../evidence.ts';
import { distinct, groupBy, repeated } from './groups.ts';
import { rememberedCalls } from './steps.ts';

/** The journal's clock and Redis's may drift apart a little. A skewed worker is off by five seconds or more. */
const CLOCK_TOLERANCE = 1000;

export const ENDINGS = ['task.completed', 'task.failed', 'task.cancelled'];

/** A row of skipped or missed ticks stands for `count` minutes in a row. */
const answersIn = (runs: Run[]) =>
  runs
    .filter(({ trigger }) => trigger === 'schedule')
    .flatMap(({ taskId, scheduledFor, count = 1 }) =>
      Array.from(
        { length: count },
        (_, index) => `${taskId} at ${Date.parse(scheduledFor) - index * MINUTE}`,
      ),
    );

export function* noTickRanTwice(evidence: Evidence) {
  const { ledger, runs } = evidence;
  for (const tick of repeated(answersIn(runs), String)) yield `history answers ${tick} more than once`;
  const asked = runs.filter(({ trigger }) => trigger !== 'schedule');
  const askedIds = new Set(asked.map(({ id }) => id));
  const seenByTools = distinct(rememberedCalls(evidence), ({ runId }) => runId).filter(
    ({ runId }) => !askedIds.has(runId),
  );
  for (const tick of repeated(seenByTools, ({ taskId, tick }) => `${taskId} at ${tick}`))
    yield `several runs called tools for ${tick}`;
  const byCallers = asked.filter(({ trigger, taskId }) => trigger !== 'event' && taskId !== null);
  for (const [task, { length }] of groupBy(byCallers, ({ taskId }) => taskId))
    if (length > (ledger.runsAsked[task as string] ?? 1)) yield `one run-now ran ${task} more than once`;
}

export function* nothingRanEarly({ calls, fires }: Evidence) {
  for (const { runId, tick, at } of calls)
    if (at < tick - CLOCK_TOLERANCE) yield `${runId} called a tool ${tick - at} ms before its tick`;
  for (const { rewake, cause, dueAt, at } of fires)
    if (cause !== 'event' && at < dueAt - CLOCK_TOLERANCE) yield `${rewake} fired ${dueAt - at} ms early`;
}

export function* everyTickIsAnswered({ ledger, runs }: Evidence) {
  const answers = new Set(answersIn(runs));
  for (const { id, ticks } of ledger.tasks)
    for (const tick of ticks) if (!answers.has(`${id} at ${tick}`)) yield `no answer for ${id} at ${tick}`;
}

/** By the activity, which has each task's starts and ends in the order of their commits. */
export function* runsTookTurns({ ledger, activity }: Evidence) {
  const exclusive = new Set(ledger.tasks.filter(({ mayOverlap }) => !mayOverlap).map(({ id }) => id));
  const openRunOf = new Map<string, string>();
  for (const { type, taskId = '', runId } of activity) {
    if (!runId || !exclusive.has(taskId)) continue;
    const open = openRunOf.get(taskId);
    if (type === 'task.started' && open) yield `${runId} started while ${open} was open`;
    if (type === 'task.started') openRunOf.set(taskId, runId);
    else if (runId === open && ENDINGS.includes(type)) openRunOf.delete(taskId);
  }
}

/** Only a lost worker, an approval, an overlap or what a caller did may cut a run short. */
export function* everyRunEnded({ ledger, tasks, runs, activity }: Evidence) {
  // A result that comes late settles the unknown step of a run that has already failed.
  const settled = new Set(activity.filter(({ type }) => type === 'step.settled').map(({ runId }) => runId));
  const caused = new Set(ledger.excuses);
  const replacing = new Set(tasks.filter(({ overlap }) => overlap === 'replace').map(({ id }) => id));
  const statusOf = new Map(runs.map(({ id, status }) => [id, status]));
  // The child has to have an excuse of its own.
  const hasFailedChild = ({ steps }: Run) =>
    steps.some(({ parts = [] }) =>
      parts.some(({ childId = '' }) => ['FAILURE', 'PARTIAL'].includes(statusOf.get(childId)!)),
    );
  const excuses: Record<string, (run: Run) => boolean> = {
    worker_lost: ({ id, outcomeUnknown }) => outcomeUnknown === true || settled.has(id),
    too_many_takeovers: () => true,
    child_failed: hasFailedChild,
    outcome_unknown: hasFailedChild,
    parent_ended: ({ parentId = '' }) => statusOf.get(parentId) === 'CANCELLED',
    approval_denied: () => true,
    approval_timeout: () => true,
    replaced: ({ taskId }) => replacing.has(taskId),
    overlap: ({ status }) => status === 'SKIPPED',
    superseded: ({ status }) => status === 'SKIPPED' || status === 'MISSED',
  };
  for (const run of runs) {
    const { id, taskId, status, reason = '', error = '' } = run;
    const isExcused = [id, taskId].some((each) => caused.has(`${each} ${reason}`)) || excuses[reason]?.(run);
    const isExplained = status === 'SUCCESS' ? run.completedSteps === run.totalSteps : isExcused;
    if (isOpen(status) || !isExplained) yield `${id} is ${status} ${reason} ${error}`.trim();
  }
}
