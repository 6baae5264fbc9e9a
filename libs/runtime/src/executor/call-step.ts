import { type StepOf, checkedInput, descend, messageOf } from '@tickwright/core';
import { serializeOutput } from './call-tool.ts';
import { runConditional } from './conditions.ts';
import type { Execution } from './execution.ts';
import {
  DONE,
  type Failed,
  type Outcome,
  UNTIL_WOKEN,
  failed,
  failureOf,
  hasFailed,
  isFinished,
} from './outcomes.ts';
import { type Loop, runLoop } from './part-steps.ts';
import { fillTemplates } from './scope.ts';
import { completeStep, decide, failStep } from './settle-step.ts';
import { type StepPath, isQueuedPath, partPath, queuedPath } from './step-path.ts';

// A `call` queues the inputs of all its children and parks. The store then starts each as another ends, and wakes the
// run after the last, so a loop of any length costs its parent two claims.

type CallStep = StepOf<'call'>;

export function runCall(execution: Execution, path: StepPath, step: CallStep): Outcome | Promise<Outcome> {
  const record = execution.records.get(path);
  const { deadline = 0 } = execution.run;
  // Only `runTimeout` wakes a run whose children are open, and the store's clock is a little ahead of the host's.
  if (record && deadline > execution.host.now() && hasOpenChild(execution, path))
    return { kind: 'parked', until: deadline, reason: 'child' };
  dropQueued(execution);
  if (step.forEach !== undefined)
    return runLoop(execution, path, step, (loop) => callForEach(execution, path, step, loop));
  if (record && hasFailed(record)) return failureOf(record);
  const queue = new ChildQueue(execution, path, step);
  const outcome = queue.add(path);
  return outcome.kind === 'done' ? queue.park({ concurrency: 1, stopsOnError: true }) : outcome;
}

function hasOpenChild({ records }: Execution, call: StepPath): boolean {
  return [...records].some(
    ([path, { status, details }]) =>
      status === 'waiting' && details?.isUnknown === true && `${path}.`.startsWith(`${call}.`),
  );
}

function dropQueued(execution: Execution): void {
  for (const path of execution.records.keys()) if (isQueuedPath(path)) execution.record(path, undefined);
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
      return failureOf(record, `item ${index}: `);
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

  const queue = new ChildQueue(execution, path, step);
  const count = firstFailure(execution, path, loop) ? 0 : loop.count;
  let excess: Failed | undefined;
  for (let index = 0; index < count; index += 1) {
    const part = partPath(path, index);
    if (isFinished(records.get(part)) || hasFailed(records.get(part))) continue;
    excess = execution.bytes.excess();
    if (excess) break;
    const outcome = await runConditional(execution, part, loop.if, () => queue.add(part));
    if (outcome.kind === 'done') continue;
    if (outcome.kind !== 'failed') return outcome;
    if (loop.stopsOnError) break;
  }
  if (excess) dropQueued(execution);
  const outcome =
    excess ?? (queue.count > 0 ? queue.park(loop) : (firstFailure(execution, path, loop) ?? DONE));
  if (outcome.kind === 'done') completeStep(execution, path, { details: { parts } });
  if (outcome.kind === 'failed')
    completeStep(execution, path, { status: 'failed', details: { parts, error: outcome.error } });
  return outcome;
}

class ChildQueue {
  count = 0;
  readonly #execution: Execution;
  readonly #path: StepPath;
  readonly #step: CallStep;
  #bytes = 0;

  constructor(execution: Execution, path: StepPath, step: CallStep) {
    this.#execution = execution;
    this.#path = path;
    this.#step = step;
  }

  add(part: StepPath): Outcome {
    const execution = this.#execution;
    const input = decide(execution, part, 'input', () => {
      const value = checkedInput(fillTemplates(execution, part, this.#step.input), execution.host.settings);
      return value === undefined ? undefined : serializeOutput(execution, part, value);
    });
    execution.bytes.releaseParams(part);
    if (input.kind === 'failed') return input;
    const { attempts = 0, details: { childId, resume } = {} } = execution.records.get(part) ?? {};
    execution.record(queuedPath(this.#path, this.count++), {
      status: 'waiting',
      attempts,
      startedAt: execution.host.now(),
      output: input.value,
      details: { queuedFor: part, childId, resume },
    });
    this.#bytes += Buffer.byteLength(input.value ?? '');
    return DONE;
  }

  park({ concurrency, stopsOnError }: Pick<Loop, 'concurrency' | 'stopsOnError'>): Outcome {
    const { host, bytes } = this.#execution;
    try {
      const wait = {
        kind: 'child',
        path: this.#path,
        until: UNTIL_WOKEN,
        routine: this.#step.call,
        count: this.count,
        concurrency,
        stopsOnError,
        room: host.settings.maxRunBytes - bytes.records + this.#bytes,
        lineage: descend(host.cause(), host.now(), host.settings),
      } as const;
      return { kind: 'parked', until: UNTIL_WOKEN, reason: 'child', wait };
    } catch (error) {
      dropQueued(this.#execution);
      return failStep(this.#execution, this.#path, failed('too_many_generations', messageOf(error)));
    }
  }
}
