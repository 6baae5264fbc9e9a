import { type ToolStep, quote } from '@tickwright/core';
import type { LoadedTool } from '../loaded-tool.ts';
import type { Tool } from '../tool.ts';
import { awaitInput, timeoutOf } from './await-input.ts';
import { CallContext } from './call-context.ts';
import { type CallFailure, type CallResult, callTool } from './call-tool.ts';
import type { Execution } from './execution.ts';
import { type Halt, type Outcome, type Slot, type StepRecord, failed } from './outcomes.ts';
import type { Input, PendingInput } from './parse-tool-input.ts';
import { withPermit } from './permits.ts';
import { holdOutput, releaseOutput } from './post-tool.ts';
import { clearAttempt } from './pre-tool.ts';
import { failStep, keepOutput, nextAttempt, settleFailure } from './settle-step.ts';
import { inputAsJson, stepOccasion } from './step-hooks.ts';
import { prepareInput } from './step-input.ts';

export { failStep };

const WORKER_LOST: CallFailure = {
  kind: 'unknown',
  error: 'the worker was lost during the call',
  reason: 'worker_lost',
  isInterrupted: true,
};

/** Makes the step's next attempt, or settles one that an earlier worker left open. */
export function runToolStep(execution: Execution, slot: Slot, step: ToolStep): Outcome | Promise<Outcome> {
  const { host, runtime } = execution;
  const earlier = execution.records.get(slot);
  const { until = 0, held } = earlier?.details ?? {};
  if (until > host.now()) return { kind: 'parked', until, reason: 'retry' };
  if (earlier && held) return releaseOutput(execution, slot, step, earlier, held);

  const isClaimed = execution.markedByClaim === slot;
  if (isClaimed) {
    execution.markedByClaim = undefined;
    // Whatever happens next overwrites or removes the claim's mark.
    execution.record(slot, undefined);
  }

  const loaded = runtime.tool(step.tool);
  if (!loaded) {
    return failStep(
      execution,
      slot,
      failed('unknown_tool', `${runtime.info.id} has no tool ${quote(step.tool)}`),
    );
  }
  const prepared = prepareInput(execution, slot, step, loaded);
  if (prepared.kind === 'failed') return failStep(execution, slot, prepared);
  return prepared.kind === 'pending'
    ? startAfterCheck(execution, slot, step, loaded, prepared)
    : startAttempt(execution, slot, step, { loaded, prepared, earlier, isClaimed });
}

interface Attempt {
  loaded: LoadedTool;
  prepared: Input;
  earlier: StepRecord | undefined;
  isClaimed: boolean;
}

/** The wait for the schema takes the claim's mark back, so the attempt makes its own. */
async function startAfterCheck(
  execution: Execution,
  slot: Slot,
  step: ToolStep,
  loaded: LoadedTool,
  pending: PendingInput,
): Promise<Outcome> {
  const prepared = await awaitInput(execution, slot, step, loaded.tool, pending);
  if (prepared.kind !== 'input') return prepared;
  const earlier = execution.records.get(slot);
  return startAttempt(execution, slot, step, { loaded, prepared, earlier, isClaimed: false });
}

function startAttempt(
  execution: Execution,
  slot: Slot,
  step: ToolStep,
  attempt: Attempt,
): Outcome | Promise<Outcome> {
  const { loaded, prepared, earlier } = attempt;
  const { tool, limit } = loaded;
  if (
    earlier?.status === 'running' &&
    (earlier.details?.isUnrepeatable || !isIdempotent(tool, prepared.value))
  ) {
    return settleFailure(execution, slot, step, earlier, WORKER_LOST, false);
  }
  const call = (): Promise<Outcome> => attemptCall(execution, slot, step, attempt);
  return limit ? withPermit(execution, slot, step.tool, limit, call) : call();
}

async function attemptCall(
  execution: Execution,
  slot: Slot,
  step: ToolStep,
  { loaded, prepared, earlier, isClaimed }: Attempt,
): Promise<Outcome> {
  const { host, runtime } = execution;
  const { tool } = loaded;
  const occasion =
    runtime.hooks.of('preTool').length > 0 &&
    stepOccasion(execution, 'preTool', slot, {
      toolName: step.tool,
      toolInput: inputAsJson(prepared.value, loaded),
    });
  const cleared = occasion
    ? await clearAttempt(execution, slot, step, { loaded, input: prepared.value, occasion })
    : prepared;
  if (cleared.kind !== 'input') return cleared;
  const input = cleared.value;

  const mark = nextAttempt(execution, earlier);
  if (input !== prepared.value && !isIdempotent(tool, input))
    mark.details = { ...mark.details, isUnrepeatable: true };
  // Hooks run with the claim's mark taken back, so that a crash among them leaves no doubt about the tool.
  if ((!isClaimed || occasion) && !execution.halt()) {
    execution.record(slot, mark);
    await execution.commit();
  }
  // Fencing stops a thawed worker's writes, but not its calls. Nothing may be awaited between this check and the call.
  while (!host.holdsLease() && !execution.halt()) await host.renewLease();
  const halt = execution.halt();
  if (halt) return unmark(execution, slot, earlier, halt);

  const timeout = timeoutOf(step);
  const context = new CallContext(execution, slot, mark.attempts);
  const call = (): Promise<CallResult> => callTool(execution, tool, input, context, timeout);
  const result = await (host.observeCall?.({ tool: step.tool, slot, attempt: mark.attempts }, call) ??
    call());
  if (result.kind !== 'done') {
    return settleFailure(
      execution,
      slot,
      step,
      mark,
      result,
      result.kind === 'unknown' && isIdempotent(tool, input),
    );
  }
  return runtime.hooks.of('postTool').length > 0
    ? holdOutput(execution, slot, step, mark, { loaded, input, output: result.value })
    : keepOutput(execution, slot, mark, result.value);
}

/** Only a plain `true` allows a repeat: a function that throws has not said so, and a promise is truthy whatever it holds. */
function isIdempotent({ idempotent }: Tool, input: unknown): boolean {
  try {
    const answer: unknown = typeof idempotent === 'function' ? idempotent(input) : idempotent;
    return answer === true;
  } catch {
    return false;
  }
}

function unmark(execution: Execution, slot: Slot, earlier: StepRecord | undefined, halt: Halt): Halt {
  if (execution.records.get(slot) !== earlier) execution.record(slot, earlier);
  return halt;
}
