import { type Schedule, type TickPlan, dueTicks } from '@tickwright/core';
import type { Change } from '../change/change.ts';
import type { Overrides } from '../tasks/owners.ts';
import { type TaskRecord, openRunsOf } from '../tasks/task-record.ts';
import { recordUnrun } from './unrun.ts';

/**
 * Answers the due ticks that a claim will not try to run: the plan's missed ones, or all while the owner is paused.
 * A tick in one of the owner's pauses says so, and one before a pause says what held it up then, however late a worker
 * comes to them. The caller moves the watermark.
 */
export function recordPassedTicks(
  change: Change,
  task: TaskRecord,
  schedule: Schedule,
  { missed, watermark }: TickPlan,
  { paused, pauses = [] }: Overrides,
): void {
  const spans = pauses.filter(({ to }) => to > task.watermark);
  if (paused) spans.push({ from: paused.at, to: Infinity, heldUp: paused.heldUp });
  if (spans.length === 0) return missed && recordUnrun(change, task, 'MISSED', missed);

  const last = paused || !missed ? watermark : missed.last;
  let answered = task.watermark;
  /** With no reason, the ticks are missed as the plan says. */
  const answerBefore = (end: number, reason: string | undefined): void => {
    const ticks = dueTicks(schedule, answered, Math.min(last, end - 1));
    if (!ticks) return;
    answered = ticks.last;
    const blockedBy = reason === 'owner_paused' ? openRunsOf(change, task)[0] : undefined;
    recordUnrun(change, task, reason ? 'SKIPPED' : 'MISSED', {
      ...ticks,
      reason: reason ?? missed?.reason,
      blockedBy,
    });
  };
  for (const { from, to, heldUp } of spans) {
    const cause = heldUp?.find(([pool]) => pool === task.pool)?.[1];
    answerBefore(from, cause ?? (paused && 'owner_paused'));
    answerBefore(to, 'owner_paused');
  }
  answerBefore(Infinity, undefined);
}
