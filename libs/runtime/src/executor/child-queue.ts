import { checkedInput, descend, messageOf } from '@tickwright/core';
import { serializeOutput } from './call-tool.ts';
import type { Execution } from './execution.ts';
import { parkedFor } from './open-waits.ts';
import {
  type ChildCalls,
  DONE,
  type Outcome,
  type Parked,
  UNTIL_WOKEN,
  failed,
  failureOf,
  hasFailed,
} from './outcomes.ts';
import { decide, failStep } from './settle-step.ts';
import { type StepPath, isQueuedPath, isWithin, queuedPath } from './step-path.ts';

// A `call` queues the inputs of all its children and parks. The store then starts each as another ends, and wakes the
// run after the last, so a loop of any length costs its parent two claims.

export function callOnce(
  execution: Execution,
  path: StepPath,
  routine: string,
  readInput: () => unknown,
): Outcome {
  const parked = awaitChildren(execution, path);
  if (parked) return parked;
  const record = execution.records.get(path);
  if (record && hasFailed(record)) return failureOf(record);
  const queue = new ChildQueue(execution, path, routine);
  const outcome = queue.add(path, readInput);
  return outcome.kind === 'done' ? queue.park({ concurrency: 1, stopsOnError: true }) : outcome;
}

/** Gives how a call waits, if it may queue no children now. Otherwise it clears what an earlier queue left. */
export function awaitChildren(execution: Execution, path: StepPath): Parked | undefined {
  const { waits, records, run, host } = execution;
  if (waits.at(path) ?? waits.isFull) return parkedFor({ kind: 'child' });
  const { deadline = 0 } = run;
  // The store ends the wait at `runTimeout`, and its clock is a little ahead of the host's.
  if (records.has(path) && deadline > host.now() && hasOpenChild(execution, path))
    return { kind: 'parked', until: deadline, reason: 'child' };
  dropQueued(execution, path);
  return undefined;
}

function hasOpenChild({ records }: Execution, call: StepPath): boolean {
  return [...records].some(
    ([path, { status, details }]) =>
      status === 'waiting' && details?.isUnknown === true && (path === call || isWithin(path, call)),
  );
}

export function dropQueued(execution: Execution, call: StepPath): void {
  for (const path of execution.records.keys())
    if (isWithin(path, call) && isQueuedPath(path)) execution.record(path, undefined);
}

export class ChildQueue {
  count = 0;
  readonly #execution: Execution;
  readonly #path: StepPath;
  readonly #routine: string;
  #bytes = 0;

  constructor(execution: Execution, path: StepPath, routine: string) {
    this.#execution = execution;
    this.#path = path;
    this.#routine = routine;
  }

  add(part: StepPath, readInput: () => unknown): Outcome {
    const execution = this.#execution;
    const input = decide(execution, part, 'input', () => {
      const value = checkedInput(readInput(), execution.host.settings);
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

  park({ concurrency, stopsOnError }: Pick<ChildCalls, 'concurrency' | 'stopsOnError'>): Outcome {
    const { host, bytes } = this.#execution;
    try {
      const wait = {
        kind: 'child',
        path: this.#path,
        until: UNTIL_WOKEN,
        routine: this.#routine,
        count: this.count,
        concurrency,
        stopsOnError,
        room: host.settings.maxRunBytes - bytes.records + this.#bytes,
        lineage: descend(host.cause(), host.now(), host.settings),
      } as const;
      return this.#execution.beginWait(wait);
    } catch (error) {
      dropQueued(this.#execution, this.#path);
      return failStep(this.#execution, this.#path, failed('too_many_generations', messageOf(error)));
    }
  }
}
