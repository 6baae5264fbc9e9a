import { type ToolStep, quote } from '@tickwright/core';
import type { LoadedTool } from '../loaded-tool.ts';
import { serializeOutput } from './call-tool.ts';
import type { Execution } from './execution.ts';
import { type Failed, type HeldCall, type Outcome, type Slot, type StepRecord, failed } from './outcomes.ts';
import { endStep, hasRetryLeft, keepOutput, retryDelay, settleUnkept } from './settle-step.ts';
import { consultHooks, inputAsJson, stepOccasion } from './step-hooks.ts';

const WITHHELD = 'the tool ran, but its output is withheld';

/** Settles a call that returned, in a runtime that has `postTool` hooks. */
export function holdOutput(
  execution: Execution,
  slot: Slot,
  step: ToolStep,
  mark: StepRecord,
  call: { loaded: LoadedTool; input: unknown; output: unknown },
): Promise<Outcome> | Outcome {
  try {
    const held = {
      input: inputAsJson(call.input, call.loaded),
      output: serializeOutput(execution, call.output),
    };
    return releaseOutput(execution, slot, step, { ...mark, details: undefined }, held);
  } catch (error) {
    return settleUnkept(execution, slot, mark, error);
  }
}

/**
 * Passes a held output through the `postTool` hooks. While they run, or wait for a retry, it is stored where no reader
 * is shown it, so that a crash or a failing hook repeats only the hooks.
 */
export async function releaseOutput(
  execution: Execution,
  slot: Slot,
  step: ToolStep,
  record: StepRecord,
  held: HeldCall,
): Promise<Outcome> {
  const toolOutput: unknown = JSON.parse(held.output);
  const occasion = stepOccasion(execution, 'postTool', slot, {
    toolName: step.tool,
    toolInput: held.input,
    toolOutput,
  });
  // A held output counts against the run's limit until it is kept or dropped.
  const letGo = (): void => void (execution.outputBytes -= Buffer.byteLength(held.output));
  const keep = (output: unknown): Outcome => {
    letGo();
    return keepOutput(execution, slot, record, output);
  };
  const drop = (failure: Failed): Outcome => {
    letGo();
    return endStep(execution, slot, record, 'unknown', failure);
  };
  if (!occasion) return keep(toolOutput);

  // Unknown, so that resuming a run that ended here does not call the tool again unasked.
  const details = { held, isUnknown: true, failures: record.details?.failures } as const;
  execution.record(slot, { ...record, status: 'running', details });
  const verdict = await consultHooks(execution, occasion);
  switch (verdict.kind) {
    case 'cleared':
      return keep(verdict.occasion.toolOutput);
    case 'refused':
      return drop(verdict.failure);
    case 'halted':
      if (verdict.halt.kind !== 'cancelled') return verdict.halt;
      return drop(failed('cancelled', `${WITHHELD}: the run was cancelled`));
    case 'broken': {
      const failures = (details.failures ?? 0) + 1;
      if (!hasRetryLeft(execution, step, failures)) {
        // The hook's error goes to the log alone, because it may quote the output.
        const error = `${WITHHELD}: the hook ${quote(verdict.failure.hookId)} failed; the worker's log says why`;
        return drop(failed('hook_failed', error));
      }
      const until = execution.host.now() + retryDelay(step, failures);
      execution.record(slot, { ...record, status: 'waiting', details: { ...details, failures, until } });
      return { kind: 'parked', until, reason: 'retry' };
    }
  }
}
