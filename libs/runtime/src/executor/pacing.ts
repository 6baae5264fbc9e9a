import { setImmediate } from 'node:timers/promises';
import { Budget } from '@tickwright/core';
import type { Execution } from './execution.ts';

// Each evaluation is bounded, but a hundred in a row would keep a worker from renewing its leases.
const UNITS_BETWEEN_PAUSES = 100_000;

const paces = new WeakMap<Execution, { spent: number; pause?: Promise<void> }>();

function noteSpent(execution: Execution, units: number): void {
  const pace = paces.get(execution) ?? { spent: 0 };
  paces.set(execution, pace);
  pace.spent += units;
  if (pace.spent > UNITS_BETWEEN_PAUSES)
    pace.pause ??= setImmediate().then(() => void paces.delete(execution));
}

export function withBudget<Value>(execution: Execution, evaluate: (budget: Budget) => Value): Value {
  const budget = new Budget();
  try {
    return evaluate(budget);
  } finally {
    if (budget.spent > 0) noteSpent(execution, budget.spent);
  }
}

/** Set when the event loop is owed a turn before the run evaluates anything more. */
export function pauseOf(execution: Execution): Promise<void> | undefined {
  return paces.get(execution)?.pause;
}
