import type { JsonObject, Run, RunStep } from '@tickwright/core';
import { shorten } from './shorten.ts';
import { localTime } from './show-task.ts';

/** The characters of output that one reply holds, shared between its steps. */
const OUTPUT_BUDGET = 6000;
const ERROR_LENGTH = 400;
const LAST_STEPS_SHOWN = 5;

/** A single run shows every step; several show their last few, which hold the result or the failure. */
export function showRuns(runs: Run[], zone: string): JsonObject[] {
  const stepsOf = ({ steps }: Run): RunStep[] => (runs.length > 1 ? steps.slice(-LAST_STEPS_SHOWN) : steps);
  const room = Math.floor(OUTPUT_BUDGET / runs.flatMap(stepsOf).length);
  return runs.map((run) => ({
    run_id: run.id,
    status: run.status,
    trigger: run.trigger,
    scheduled_for: localTime(run.scheduledFor, zone),
    completed_at: localTime(run.completedAt, zone),
    waiting_until: localTime(run.waitingUntil, zone),
    completed_steps: run.completedSteps,
    total_steps: run.totalSteps,
    event: run.event,
    [run.trigger === 'event' ? 'events' : 'ticks']: run.count,
    reason: run.reason,
    error: run.error && shorten(run.error, ERROR_LENGTH),
    outcome_unknown: run.outcomeUnknown,
    steps: stepsOf(run).map((step) => showRunStep(step, room)),
  }));
}

function showRunStep(
  { index, status, attempts, output, outputCut, progress, error }: RunStep,
  room: number,
): JsonObject {
  const text = typeof output === 'string' ? output : JSON.stringify(output ?? null);
  const isWhole = !outputCut && text.length <= room;
  return {
    index,
    status,
    attempts: attempts > 1 ? attempts : undefined,
    output: isWhole ? output : shorten(text, Math.min(room, text.length - 1)),
    progress:
      status === 'done' || progress === undefined ? undefined : shorten(JSON.stringify(progress), room),
    error: error && shorten(error, Math.min(room, ERROR_LENGTH)),
  };
}
