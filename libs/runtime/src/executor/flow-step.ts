import { messageOf } from '@tickwright/core';
import type { Execution } from './execution.ts';
import { DONE, type Failed, type Outcome, type Slot, type StepRecord, failed } from './outcomes.ts';
import { failStep } from './settle-step.ts';

/** Records a step that calls no tool of its own as done, or as `more` says. */
export function completeStep(execution: Execution, slot: Slot, more: Partial<StepRecord> = {}): Outcome {
  const completedAt = execution.host.now();
  const { attempts = 1, startedAt = completedAt } = execution.records.get(slot) ?? {};
  execution.record(slot, { status: 'done', attempts, startedAt, completedAt, ...more });
  return DONE;
}

/** Works out what a step's field says. An error in that fails the step, since a retry would give the same. */
export function decide<Value>(
  execution: Execution,
  slot: Slot,
  field: string,
  evaluate: () => Value,
): { kind: 'decided'; value: Value } | Failed {
  try {
    return { kind: 'decided', value: evaluate() };
  } catch (error) {
    return failStep(execution, slot, failed('invalid_expression', `${field}: ${messageOf(error)}`));
  }
}
