import { MINUTE, type Run, isOpen } from '@tickwright/core';
import type { Evidence } from '../evidence.ts';
import { distinct, repeated } from './groups.ts';

/** The journal's clock and Redis's may drift apart a little. A skewed worker is off by five seconds or more. */
const CLOCK_TOLERANCE = 1000;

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

export function* noTickRanTwice({ runs, calls }: Evidence) {
  for (const tick of repeated(answersIn(runs), String)) yield `history answers ${tick} more than once`;
  const seenByTools = distinct(calls, ({ runId }) => runId);
  for (const tick of repeated(seenByTools, ({ taskId, tick }) => `${taskId} at ${tick}`))
    yield `several runs called tools for ${tick}`;
  const manual = runs.filter(({ trigger }) => trigger === 'manual');
  for (const task of repeated(manual, ({ taskId }) => taskId)) yield `one run-now ran ${task} more than once`;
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

/** No tool here fails for good, so only a lost worker, a cancel or an approval may cut a run short. */
export function* everyRunEnded({ ledger, runs }: Evidence) {
  const excuses: Record<string, (run: Run) => boolean> = {
    worker_lost: ({ outcomeUnknown }) => outcomeUnknown === true,
    too_many_takeovers: () => true,
    cancelled: ({ id }) => ledger.cancels.includes(id),
    approval_denied: () => true,
    approval_timeout: () => true,
    overlap: ({ status }) => status === 'SKIPPED',
    superseded: ({ status }) => status === 'SKIPPED' || status === 'MISSED',
  };
  for (const run of runs) {
    const { id, status, reason = '', error = '' } = run;
    const isExplained = status === 'SUCCESS' ? run.completedSteps === run.totalSteps : excuses[reason]?.(run);
    if (isOpen(status) || !isExplained) yield `${id} is ${status} ${reason} ${error}`.trim();
  }
}
