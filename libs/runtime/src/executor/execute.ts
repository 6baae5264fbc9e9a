import {
  type Routine,
  type Step,
  type StepHandlers,
  type ToolStep,
  handleStep,
  tagStep,
} from '@tickwright/core';
import type { Runtime } from '../runtime.ts';
import { runCall } from './call-step.ts';
import { asksPerItem, runConditional, runStop } from './conditions.ts';
import type { Execution } from './execution.ts';
import { DONE, type Outcome, type StepRecord, failureOf, hasFailed, isFinished } from './outcomes.ts';
import { runForEach, runParallel } from './part-steps.ts';
import { failStep, passOverFailure } from './settle-step.ts';
import { runSetState } from './state.ts';
import { type StepPath, stepPath } from './step-path.ts';
import { runToolStep } from './tool-step.ts';
import { filledSleep, filledWait, runApproval, runSleep, runWaitFor } from './wait-steps.ts';

const RUNNERS: StepHandlers<[Execution, StepPath], Outcome | Promise<Outcome>> = {
  tool: (step, execution, path) =>
    (step.forEach === undefined ? runToolStep : runForEach)(execution, path, step),
  call: (step, execution, path) => runCall(execution, path, step),
  stop: ({ stop }, execution, path) => runStop(execution, path, stop),
  parallel: ({ parallel, concurrency }, execution, path) =>
    runParallel(execution, path, parallel, concurrency),
  sleep: ({ sleep }, execution, path) => runSleep(execution, path, () => filledSleep(execution, path, sleep)),
  waitFor: ({ waitFor }, execution, path) =>
    runWaitFor(execution, path, waitFor, () => filledWait(execution, path, waitFor)),
  approval: ({ approval }, execution, path) =>
    runApproval(execution, path, approval, () => filledWait(execution, path, approval)),
  setState: ({ setState }, execution, path) => runSetState(execution, path, setState),
};

/** Runs the routine from its first unfinished step. The caller stores the outcome with the last changes. */
export async function execute(
  execution: Execution,
  from = 0,
  to = execution.run.firstOnFailure ?? execution.run.routine.length,
): Promise<Outcome> {
  const { records, run } = execution;
  for (let index = from; index < to; index += 1) {
    const step = run.routine[index] as Step;
    const path = stepPath(index);
    const record = records.get(path);
    const excess = !record && execution.bytes.excess();
    if (excess) return failStep(execution, path, excess);
    if (!isFinished(record)) {
      // A run that is opened again to retry one call leaves its other failures as they are.
      const outcome =
        record && hasFailed(record)
          ? failureOf(record)
          : await (isPlainCall(step)
              ? execution.host.inTurn(() => runToolStep(execution, path, step))
              : runFlow(execution, path, step));
      if (outcome.kind === 'failed' ? !passOverFailure(execution, path, step) : outcome.kind !== 'done')
        return outcome;
    }
    if (step.stop !== undefined && records.get(path)?.output === 'true') break;
  }
  return DONE;
}

function isPlainCall(step: Step): step is ToolStep {
  return step.tool !== undefined && step.if === undefined && step.forEach === undefined;
}

function runFlow(execution: Execution, path: StepPath, step: Step): Outcome | Promise<Outcome> {
  return runConditional(execution, path, asksPerItem(step) ? undefined : step.if, () =>
    handleStep(RUNNERS, tagStep(step), execution, path),
  );
}

/** Whether a run opens with a tool call, which its claim can then mark as started. A limited tool may have to wait, and a durable one marks its own calls. */
export function opensWithCall([first]: Routine, runtime?: Runtime): boolean {
  if (first === undefined || !isPlainCall(first)) return false;
  const loaded = runtime?.tool(first.tool);
  return !loaded?.limit && !loaded?.tool.durable;
}

export function countCompleted(records: ReadonlyMap<StepPath, StepRecord>): number {
  let count = 0;
  while (isFinished(records.get(stepPath(count)))) count += 1;
  return count;
}

export type EndStatus = 'SUCCESS' | 'PARTIAL' | 'FAILURE' | 'CANCELLED';

export function endStatusOf(
  kind: 'done' | 'failed' | 'cancelled',
  records: ReadonlyMap<StepPath, StepRecord>,
): EndStatus {
  if (kind !== 'failed') return kind === 'done' ? 'SUCCESS' : 'CANCELLED';
  return countCompleted(records) > 0 ? 'PARTIAL' : 'FAILURE';
}
