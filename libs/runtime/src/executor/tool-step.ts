import { HOUR, STEP_DEFAULTS, type ToolStep, messageOf, quote, toMillis } from '@tickwright/core';
import type { Tool } from '../tool.ts';
import { CallContext } from './call-context.ts';
import { type CallResult, callTool, serializeOutput } from './call-tool.ts';
import type { Execution } from './execution.ts';
import {
  DONE,
  type Failed,
  type Halt,
  type Outcome,
  type Slot,
  type StepRecord,
  failed,
} from './outcomes.ts';
import { prepareInput } from './step-input.ts';

const LONGEST_BACKOFF = HOUR;

const WORKER_LOST: CallResult = {
  kind: 'unknown',
  error: 'the worker was lost during the call',
  reason: 'worker_lost',
  isInterrupted: true,
};

/** Makes the step's next attempt, or settles one that an earlier worker left open. */
export async function runToolStep(execution: Execution, slot: Slot, step: ToolStep): Promise<Outcome> {
  const { host } = execution;
  const earlier = execution.records.get(slot);
  const until = earlier?.details?.until ?? 0;
  if (until > host.now()) return { kind: 'parked', until, reason: 'retry' };

  const isMarked = execution.markedByClaim === slot;
  if (isMarked) {
    execution.markedByClaim = undefined;
    // Whatever happens next overwrites or removes the claim's mark.
    execution.record(slot, undefined);
  }

  const loaded = execution.runtime.tool(step.tool);
  if (!loaded)
    return failStep(
      execution,
      slot,
      failed('unknown_tool', `${execution.runtime.info.id} has no tool ${quote(step.tool)}`),
    );
  const input = prepareInput(execution, slot, step, loaded);
  if (input.kind === 'failed') return failStep(execution, slot, input);
  const { tool } = loaded;
  if (earlier?.status === 'running' && !isIdempotent(tool, input.value)) {
    return settleAttempt(execution, slot, step, earlier, WORKER_LOST, false);
  }

  const mark: StepRecord = {
    status: 'running',
    attempts: (earlier?.attempts ?? 0) + 1,
    startedAt: earlier?.startedAt ?? host.now(),
    details: earlier?.details?.failures ? { failures: earlier.details.failures } : undefined,
  };
  if (!isMarked && !execution.halt()) {
    execution.record(slot, mark);
    await execution.commit();
  }
  // Fencing stops a thawed worker's writes, but not its calls. Nothing may be awaited between this check and the call.
  while (!host.holdsLease() && !execution.halt()) await host.renewLease();
  const halt = execution.halt();
  if (halt) return unmark(execution, slot, earlier, halt);

  const timeout = step.timeout === undefined ? STEP_DEFAULTS.timeout : toMillis(step.timeout);
  const result = await callTool(
    execution,
    tool,
    input.value,
    new CallContext(execution, slot, mark.attempts),
    timeout,
  );
  return settleAttempt(
    execution,
    slot,
    step,
    mark,
    result,
    result.kind === 'unknown' && isIdempotent(tool, input.value),
  );
}

function isIdempotent({ idempotent }: Tool, input: unknown): boolean {
  return typeof idempotent === 'function' ? idempotent(input) : idempotent === true;
}

function unmark(execution: Execution, slot: Slot, earlier: StepRecord | undefined, halt: Halt): Halt {
  if (execution.records.get(slot) !== earlier) execution.record(slot, earlier);
  return halt;
}

/** Fails a step without calling its tool. An attempt that an earlier worker left open stays unknown. */
export function failStep(execution: Execution, slot: Slot, failure: Failed): Failed {
  const now = execution.host.now();
  const earlier = execution.records.get(slot);
  execution.record(slot, {
    status: earlier?.status === 'running' || earlier?.details?.isUnknown ? 'unknown' : 'failed',
    attempts: earlier?.attempts ?? 0,
    startedAt: earlier?.startedAt ?? now,
    completedAt: now,
    details: { error: failure.error },
  });
  return failure;
}

function settleAttempt(
  execution: Execution,
  slot: Slot,
  step: ToolStep,
  mark: StepRecord,
  result: CallResult,
  mayRepeatUnknown: boolean,
): Outcome {
  const { attempts, startedAt } = mark;
  const now = execution.host.now();
  const end = (status: 'failed' | 'unknown', failure: Failed): Outcome => {
    execution.record(slot, {
      status,
      attempts,
      startedAt,
      completedAt: now,
      details: { error: failure.error },
    });
    const halt = execution.halt();
    return halt && halt.kind !== 'parked' ? halt : failure;
  };

  if (result.kind === 'done') {
    try {
      const output = serializeOutput(execution, result.value);
      execution.record(slot, {
        status: 'done',
        attempts,
        startedAt,
        completedAt: now,
        output,
        details: undefined,
      });
      return DONE;
    } catch (error) {
      // The tool did its work, so resuming this run must not call it again unasked.
      return end(
        'unknown',
        failed('bad_output', `the tool ran, but its output cannot be kept: ${messageOf(error)}`),
      );
    }
  }

  const failure = failed(result.reason, result.error);
  const failures = (mark.details?.failures ?? 0) + (result.isInterrupted ? 0 : 1);
  const mayRetry =
    (result.kind === 'retry' || mayRepeatUnknown) &&
    failures <= (step.maxRetries ?? STEP_DEFAULTS.maxRetries);
  const isUnknown = result.kind === 'unknown' || undefined;
  if (!mayRetry || execution.halt()?.kind === 'cancelled')
    return end(isUnknown ? 'unknown' : 'failed', failure);

  const asked = result.kind === 'retry' ? result.delay : undefined;
  const until = Math.round(now + (result.isInterrupted ? 0 : (asked ?? retryDelay(step, failures))));
  execution.record(slot, {
    status: 'waiting',
    attempts,
    startedAt,
    details: { error: failure.error, failures, until, isUnknown },
  });
  return { kind: 'parked', until, reason: 'retry' };
}

function retryDelay({ retryDelay, backoff }: ToolStep, failures: number): number {
  const delay = retryDelay === undefined ? STEP_DEFAULTS.retryDelay : toMillis(retryDelay);
  return backoff === 'exponential'
    ? Math.max(delay, Math.min(delay * 2 ** (failures - 1), LONGEST_BACKOFF))
    : delay;
}
