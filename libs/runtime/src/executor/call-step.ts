import type { StepOf } from '@tickwright/core';
import { ChildQueue, awaitChildren, callOnce, dropQueued } from './child-queue.ts';
import { runConditional } from './conditions.ts';
import type { Execution } from './execution.ts';
import {
  DONE,
  type Failed,
  type Outcome,
  failureOf,
  hasFailed,
  isFinished,
  labelOfPart,
} from './outcomes.ts';
import { type Loop, runLoop } from './part-steps.ts';
import { fillTemplates } from './scope.ts';
import { completeStep } from './settle-step.ts';
import { type StepPath, partPath } from './step-path.ts';

type CallStep = StepOf<'call'>;

export function runCall(execution: Execution, path: StepPath, step: CallStep): Outcome | Promise<Outcome> {
  if (step.forEach === undefined)
    return callOnce(execution, path, step.call, () => fillTemplates(execution, path, step.input));
  return (
    awaitChildren(execution, path) ??
    runLoop(execution, path, step, (loop) => callForEach(execution, path, step, loop))
  );
}

/** An owner with no room for one child has none for the next, so that ends any loop. */
function firstFailure(
  { records }: Execution,
  path: StepPath,
  { count, stopsOnError }: Loop,
): Failed | undefined {
  for (let index = 0; index < count; index += 1) {
    const record = records.get(partPath(path, index));
    if (record && hasFailed(record) && (stopsOnError || record.details?.reason === 'quota_exceeded'))
      return failureOf(record, `${labelOfPart(partPath(path, index), 'items')}: `);
  }
  return undefined;
}

async function callForEach(
  execution: Execution,
  path: StepPath,
  step: CallStep,
  loop: Loop,
): Promise<Outcome> {
  const { records, host } = execution;
  const parts = 'items';
  if (!records.has(path))
    execution.record(path, { status: 'running', attempts: 1, startedAt: host.now(), details: { parts } });

  const queue = new ChildQueue(execution, path, step.call);
  const hasStopped = firstFailure(execution, path, loop) !== undefined;
  let excess: Failed | undefined;
  for (let index = 0; index < loop.count; index += 1) {
    const part = partPath(path, index);
    const record = records.get(part);
    // After a failure only the items that have begun go on.
    if (record ? isFinished(record) || hasFailed(record) : hasStopped) continue;
    excess = execution.bytes.excess();
    if (excess) break;
    const outcome = await runConditional(execution, part, loop.if, () =>
      queue.add(part, () => fillTemplates(execution, part, step.input)),
    );
    if (outcome.kind === 'done') continue;
    if (outcome.kind !== 'failed') return outcome;
    if (loop.stopsOnError) break;
  }
  if (excess) dropQueued(execution, path);
  const outcome =
    excess ?? (queue.count > 0 ? queue.park(loop) : (firstFailure(execution, path, loop) ?? DONE));
  if (outcome.kind === 'done') completeStep(execution, path, { details: { parts } });
  if (outcome.kind === 'failed')
    completeStep(execution, path, { status: 'failed', details: { parts, error: outcome.error } });
  return outcome;
}
