import { STEP_DEFAULTS, type ToolStep, toMillis } from '@tickwright/core';
import type { Tool } from '../tool.ts';
import { CallContext } from './call-context.ts';
import { type CallFailure, callTool } from './call-tool.ts';
import type { Execution } from './execution.ts';
import type { Halt, Slot } from './outcomes.ts';
import type { Input, PendingInput } from './parse-tool-input.ts';
import { failStep, mayHaveTakenEffect, nextAttempt, settleFailure } from './settle-step.ts';

export function timeoutOf({ timeout }: ToolStep): number {
  return timeout === undefined ? STEP_DEFAULTS.timeout : toMillis(timeout);
}

/** Waits for an asynchronous schema. Gives the input to call the tool with, or why it is not called. */
export async function awaitInput(
  execution: Execution,
  slot: Slot,
  step: ToolStep,
  tool: Tool,
  { parsed }: PendingInput,
): Promise<Input | Halt> {
  // Progress is stored first, so that a crash during a slow check leaves no doubt about any tool.
  await execution.commit();
  const earlyHalt = execution.halt();
  if (earlyHalt) return earlyHalt;

  // Made as a call, for its timeout and interruptions. It returns nothing: an input must not be redacted like an output.
  const check = { run: () => parsed.then(() => undefined) };
  const result = await callTool(
    execution,
    check,
    undefined,
    new CallContext(execution, slot, 0),
    timeoutOf(step),
  );
  const halt = execution.halt();
  if (halt) return halt;
  if (result.kind !== 'done') return settleBrokenCheck(execution, slot, step, tool, result);
  const verdict = await parsed;
  return verdict.kind === 'failed' ? failStep(execution, slot, verdict) : verdict;
}

/** The tool was not called, so the only doubt is what an earlier attempt left. */
function settleBrokenCheck(
  execution: Execution,
  slot: Slot,
  step: ToolStep,
  tool: Tool,
  result: CallFailure,
): Halt {
  const earlier = execution.records.get(slot);
  const failure = {
    ...result,
    error: `the tool's input schema failed: ${result.error}`,
    reason: result.reason === 'timeout' ? 'timeout' : 'step_failed',
  };
  if (mayHaveTakenEffect(earlier)) failure.kind = 'unknown';
  else if (result.kind === 'unknown') failure.kind = 'retry';
  // With no input to ask about, only a tool that is always idempotent may repeat a call that a dead worker left open.
  const isRepeatable = earlier?.status !== 'running' || tool.idempotent === true;
  const mark = nextAttempt(execution, earlier);
  return settleFailure(execution, slot, step, mark, failure, isRepeatable && result.kind !== 'permanent');
}
