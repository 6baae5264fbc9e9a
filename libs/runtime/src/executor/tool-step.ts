import { quote } from '@tickwright/core';
import type { LoadedTool } from '../loaded-tool.ts';
import type { ToolLimit } from '../tool-limit.ts';
import type { Tool } from '../tool.ts';
import { CallContext } from './call-context.ts';
import { callTool } from './call-tool.ts';
import { enterDurable } from './durable-tool.ts';
import type { CallSpec, Execution, PlacedStep } from './execution.ts';
import {
  type CallFailure,
  type CallResult,
  type Failed,
  type Halt,
  MISSING_CODE,
  type Outcome,
  type StepRecord,
  failed,
  isDurable,
} from './outcomes.ts';
import { failStep, keepOutput, nextAttempt, settleFailure } from './settle-step.ts';
import {
  clearAttempt,
  holdOutput,
  inputAsJson,
  releaseOutput,
  screenError,
  stepHookContext,
} from './step-hooks.ts';
import {
  type Input,
  type PendingInput,
  awaitInput,
  prepareInput,
  recallCredentials,
  timeoutOf,
} from './step-input.ts';
import { WORKER_LOST_ERROR } from './step-notes.ts';
import type { StepPath } from './step-path.ts';

const WORKER_LOST: CallFailure = {
  kind: 'unknown',
  error: WORKER_LOST_ERROR,
  reason: 'worker_lost',
  isInterrupted: true,
};

/** What JavaScript says to a tool that was not marked as durable. */
const MISSING_DURABLE_CALL = /^(ctx|context)\.(step|tool|sleep|waitFor|approval|call) is not a function$/;

/** Makes the step's next attempt, or settles one that an earlier worker left open. */
export function runToolStep(
  execution: Execution,
  path: StepPath,
  step: CallSpec,
): Outcome | Promise<Outcome> {
  const { host, runtime } = execution;
  const placed = { execution, path, step };
  const earlier = execution.records.get(path);
  const { until = 0, held } = earlier?.details ?? {};
  if (until > host.now()) return { kind: 'parked', until, reason: 'retry' };
  if (earlier && held) return releaseOutput(placed, earlier, held);

  const isClaimed = execution.markedByClaim === path;
  if (isClaimed) {
    execution.markedByClaim = undefined;
    // Whatever happens next overwrites or removes the claim's mark.
    execution.record(path, undefined);
  }

  const loaded = step.code ?? runtime.tool(step.tool);
  if (!loaded)
    return waitOrFail(placed, failed('unknown_tool', `${runtime.info.id} has no tool ${quote(step.tool)}`));
  if (isDurable(earlier) && !loaded.tool.durable) {
    const error = `${quote(step.tool)} began as a durable tool, and is none now; calling it would repeat its calls`;
    return waitOrFail(placed, failed('unknown_tool', error));
  }
  const prepared = prepareInput(placed, loaded);
  if (prepared.kind === 'failed') return waitOrFail(placed, prepared);
  return prepared.kind === 'pending'
    ? startAfterCheck(placed, loaded, prepared)
    : startAttempt(placed, { loaded, prepared, earlier, isClaimed });
}

/** In a deploy, another worker may have the tool that the step was written for. */
async function waitOrFail({ execution, path, step }: PlacedStep, failure: Failed): Promise<Outcome> {
  // A durable tool is deployed with the tools that it calls, and its model may have made the name up.
  const isSurelyWrong =
    step.paramsJson !== undefined && !execution.records.has(path) && !execution.runtime.isPartial;
  const waits =
    !isSurelyWrong && (await execution.host.waitsForTool?.(step.tool, failure.reason !== 'unknown_tool'));
  return waits ? (execution.halt() ?? MISSING_CODE) : failStep(execution, path, failure);
}

interface Attempt {
  loaded: LoadedTool;
  prepared: Input;
  earlier: StepRecord | undefined;
  isClaimed: boolean;
}

/** The wait for the schema takes the claim's mark back, so the attempt makes its own. */
async function startAfterCheck(
  placed: PlacedStep,
  loaded: LoadedTool,
  pending: PendingInput,
): Promise<Outcome> {
  const { execution, path } = placed;
  const prepared = await awaitInput(placed, loaded.tool, pending);
  if (prepared.kind !== 'input') return prepared;
  const earlier = execution.records.get(path);
  return startAttempt(placed, { loaded, prepared, earlier, isClaimed: false });
}

function startAttempt(placed: PlacedStep, attempt: Attempt): Outcome | Promise<Outcome> {
  const { execution, path, step } = placed;
  const { loaded, prepared, earlier } = attempt;
  const { tool, limit } = loaded;
  if (
    earlier?.status === 'running' &&
    !isDurable(earlier) &&
    (earlier.details?.isUnrepeatable || !isIdempotent(tool, prepared.value))
  ) {
    return settleFailure(placed, earlier, WORKER_LOST, false);
  }
  const call = (): Promise<Outcome> => attemptCall(placed, attempt);
  return limit ? withPermit(execution, path, step.tool, limit, call) : call();
}

async function attemptCall(
  placed: PlacedStep,
  { loaded, prepared, earlier, isClaimed }: Attempt,
): Promise<Outcome> {
  const { execution, path, step } = placed;
  const { host, runtime } = execution;
  const { tool } = loaded;
  // Only a run that has stored a step can have any, so this never takes back the claim's mark.
  const unrecalled = execution.mustRecallCredentials && (await recallCredentials(placed, tool));
  if (unrecalled) return unrecalled;
  const hookContext =
    runtime.hooks.of('preTool').length > 0 &&
    !step.code &&
    stepHookContext(execution, 'preTool', path, {
      toolName: step.tool,
      toolInput: inputAsJson(prepared.value, loaded),
    });
  const cleared = hookContext
    ? await clearAttempt(placed, { loaded, input: prepared.value, hookContext })
    : prepared;
  if (cleared.kind !== 'input') return cleared;
  const input = cleared.value;

  host.weigh();
  const mark = nextAttempt(execution, earlier);
  if (tool.durable) mark.details = { ...mark.details, parts: 'calls' };
  else if (input !== prepared.value && !isIdempotent(tool, input))
    mark.details = { ...mark.details, isUnrepeatable: true };
  // Hooks run with the claim's mark taken back, so that a crash among them leaves no doubt about the tool.
  if ((!isClaimed || hookContext) && !execution.halt()) {
    execution.record(path, mark);
    await execution.commit();
  }
  for (let pause = host.paceCall(); pause && !execution.halt(); pause = host.paceCall()) await pause;
  // Fencing stops a thawed worker's writes, but not its calls. Nothing may be awaited between this check and the call.
  while (!host.holdsLease() && !execution.halt()) await host.renewLease();
  const halt = execution.halt();
  if (halt) return unmark(execution, path, earlier, halt);

  const timeout = timeoutOf(step);
  const context = new CallContext(execution, path, mark.attempts);
  const about = { tool: step.tool, path, attempt: mark.attempts };
  let result: CallResult;
  if (tool.durable) {
    const ending = await enterDurable({ execution, about, context, timeout, runToolStep }, tool, input);
    if ('halt' in ending) return ending.halt;
    result = ending;
  } else {
    const call = (): Promise<CallResult> => callTool(execution, tool, input, context, timeout);
    result = await (host.observeCall?.(about, call) ?? call());
    if (result.kind === 'retry' && !step.code && MISSING_DURABLE_CALL.test(result.error))
      result = { ...result, error: `${result.error}; only a tool with "durable: true" has it` };
  }
  const hasPostHooks = runtime.hooks.of('postTool').length > 0 && !step.code;
  if (result.kind !== 'done') {
    const failure =
      hasPostHooks && result.isThrown
        ? await screenError(placed, { loaded, input, failure: result })
        : result;
    return settleFailure(placed, mark, failure, result.kind === 'unknown' && isIdempotent(tool, input));
  }
  return hasPostHooks
    ? holdOutput(placed, mark, { loaded, input, output: result.value })
    : keepOutput(execution, path, mark, result.value);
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

function unmark(execution: Execution, path: StepPath, earlier: StepRecord | undefined, halt: Halt): Halt {
  if (execution.records.get(path) !== earlier) execution.record(path, earlier);
  return halt;
}

/** The permit comes before the attempt's hooks and its mark, so a step that only waits has done nothing. */
async function withPermit(
  execution: Execution,
  path: StepPath,
  tool: string,
  limit: ToolLimit,
  attempt: () => Promise<Outcome>,
): Promise<Outcome> {
  const { permits } = execution.host;
  const name = limit.sharedAs ?? tool;
  const halt = execution.halt() ?? (await permits?.take(path, name, limit));
  if (halt) return halt;
  const outcome = await attempt();
  await permits?.giveBack(path, name);
  return outcome;
}
