import type { Routine } from '@tickwright/core';
import type { Execution } from './execution.ts';
import { DONE, type Outcome, type Slot, type StepRecord, isFinished } from './outcomes.ts';
import { runToolStep } from './tool-step.ts';

/** Runs the routine from its first unfinished step. The caller stores the outcome with the last changes. */
export async function execute(execution: Execution): Promise<Outcome> {
  const { routine } = execution.run;
  for (const [index, step] of routine.entries()) {
    const slot = String(index);
    if (isFinished(execution.records.get(slot))) continue;
    const outcome = await runToolStep(execution, slot, step);
    if (outcome.kind !== 'done') return outcome;
  }
  return DONE;
}

/** Whether a run opens with a tool call, which its claim can then mark as started. */
export function opensWithCall(routine: Routine): boolean {
  return routine.length > 0;
}

export function toolsOf(routine: Routine): string[] {
  return routine.map((step) => step.tool);
}

export function countCompleted(records: ReadonlyMap<Slot, StepRecord>): number {
  let count = 0;
  while (isFinished(records.get(String(count)))) count += 1;
  return count;
}

export type EndStatus = 'SUCCESS' | 'PARTIAL' | 'FAILURE' | 'CANCELLED';

export function endStatusOf(
  kind: 'done' | 'failed' | 'cancelled',
  records: ReadonlyMap<Slot, StepRecord>,
): EndStatus {
  if (kind !== 'failed') return kind === 'done' ? 'SUCCESS' : 'CANCELLED';
  return countCompleted(records) > 0 ? 'PARTIAL' : 'FAILURE';
}
