import { type JsonObject, type Routine, formatBytes } from '@tickwright/core';
import { serializeOutput } from './call-tool.ts';
import type { Execution } from './execution.ts';
import type { Outcome } from './outcomes.ts';
import { fillTemplates } from './scope.ts';
import { completeStep, decide } from './settle-step.ts';
import { type State, sizeOfState, toState } from './state-values.ts';
import { type StepPath, stepPath } from './step-path.ts';

export function setsState(routine: Routine): boolean {
  return routine.some((step) => step.setState !== undefined);
}

/** What the run's `setState` steps have set so far. The host saves it if the run succeeds; null removes a value. */
export function stateChanges({ run, records }: Execution): State | undefined {
  let changes: State | undefined;
  for (const [index, step] of run.routine.entries()) {
    const output = step.setState && records.get(stepPath(index))?.output;
    if (output) changes = { ...changes, ...toState(JSON.parse(output) as JsonObject) };
  }
  return changes;
}

export function runSetState(execution: Execution, path: StepPath, templates: JsonObject): Outcome {
  const { maxStateBytes } = execution.host.settings;
  const output = decide(execution, path, 'setState', () => {
    const values = fillTemplates(execution, path, templates) as JsonObject;
    const bytes = sizeOfState({ ...execution.state, ...stateChanges(execution), ...toState(values) });
    if (bytes <= maxStateBytes) return serializeOutput(execution, path, values);
    throw new RangeError(
      `the task's state would be ${bytes} bytes, over the limit of ${formatBytes(maxStateBytes)}`,
    );
  });
  return output.kind === 'failed' ? output : completeStep(execution, path, { output: output.value });
}
