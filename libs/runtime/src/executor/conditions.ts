import { type Step, asText, parseExpression, quote } from '@tickwright/core';
import type { Execution } from './execution.ts';
import type { Outcome } from './outcomes.ts';
import { evaluateAt } from './scope.ts';
import { completeStep, decide } from './settle-step.ts';
import type { StepPath } from './step-path.ts';

function holds(execution: Execution, path: StepPath, source: string): boolean {
  const value = evaluateAt(execution, path, source);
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
  path: StepPath,
  condition: string | undefined,
  run: () => Outcome | Promise<Outcome>,
): Outcome | Promise<Outcome> {
  return execution.host.inTurn(() => {
    const halt = execution.halt();
    if (halt) return halt;
    if (condition === undefined || execution.records.has(path)) return run();
    const decision = decide(execution, path, 'if', () => holds(execution, path, condition));
    if (decision.kind === 'failed') return decision;
    return decision.value ? run() : completeStep(execution, path, { status: 'skipped', attempts: 0 });
  });
}

export function runStop(execution: Execution, path: StepPath, condition: string): Outcome {
  const decision = decide(execution, path, 'stop', () => holds(execution, path, condition));
  return decision.kind === 'failed'
    ? decision
    : completeStep(execution, path, { output: String(decision.value) });
}
