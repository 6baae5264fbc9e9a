import { type Step, asText, parseExpression, quote } from '@tickwright/core';
import { decide, completeStep } from './flow-step.ts';
import type { Execution } from './execution.ts';
import type { Outcome, Slot } from './outcomes.ts';
import { pauseOf } from './pacing.ts';
import { evaluateAt } from './scope.ts';

function holds(execution: Execution, slot: Slot, source: string): boolean {
  const value = evaluateAt(execution, slot, source);
  if (typeof value === 'boolean') return value;
  throw new TypeError(`${quote(source)} gives ${quote(asText(value))}, but must give true or false`);
}

/** An `if` that reads `item` picks items; any other decides for the whole loop. */
export function asksPerItem(step: Step): boolean {
  if (step.forEach === undefined || step.if === undefined) return false;
  return parseExpression(step.if).references.some(({ variable }) => variable === 'item');
}

/** Runs a step unless its `if` is false. One that has a record was decided on already. */
export function runConditional(
  execution: Execution,
  slot: Slot,
  condition: string | undefined,
  run: () => Outcome | Promise<Outcome>,
): Outcome | Promise<Outcome> {
  const pause = pauseOf(execution);
  if (pause) return pause.then(() => runConditional(execution, slot, condition, run));
  const halt = execution.halt();
  if (halt) return halt;
  if (condition === undefined || execution.records.has(slot)) return run();
  const decision = decide(execution, slot, 'if', () => holds(execution, slot, condition));
  if (decision.kind === 'failed') return decision;
  return decision.value ? run() : completeStep(execution, slot, { status: 'skipped', attempts: 0 });
}

export function runStop(execution: Execution, slot: Slot, condition: string): Outcome {
  const decision = decide(execution, slot, 'stop', () => holds(execution, slot, condition));
  return decision.kind === 'failed'
    ? decision
    : completeStep(execution, slot, { output: String(decision.value) });
}
