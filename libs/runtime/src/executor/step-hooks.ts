import { isDeepStrictEqual } from 'node:util';
import { type JsonObject, exactJson, fillDefaults, isJsonObject, messageOf, quote } from '@tickwright/core';
import { type ScheduleRewake, armRewakes } from '../hooks/arm-rewakes.ts';
import type { BaseHookContext } from '../hooks/hook.ts';
import {
  type HookFailure,
  type HookPass,
  describeFailure,
  mergeAnswers,
  runHooks,
} from '../hooks/run-hooks.ts';
import type { LoadedTool } from '../loaded-tool.ts';
import { serializeOutput } from './call-tool.ts';
import type { Execution, HookServices, PlacedStep } from './execution.ts';
import {
  type CallFailure,
  type Failed,
  type Halt,
  type HeldCall,
  type Outcome,
  type StepRecord,
  failed,
} from './outcomes.ts';
import {
  endStep,
  failStep,
  hasRetryLeft,
  keepOutput,
  mayHaveTakenEffect,
  nextAttempt,
  retryDelay,
  settleFailure,
  settleUnkept,
} from './settle-step.ts';
import { type Input, awaitInput, parseToolInput, writtenInput } from './step-input.ts';
import type { StepPath } from './step-path.ts';

type HookVerdict =
  | { kind: 'cleared'; hookContext: BaseHookContext }
  | { kind: 'refused'; failure: Failed }
  | { kind: 'broken'; failure: HookFailure }
  | { kind: 'halted'; halt: Halt };

interface ToolCall {
  toolName: string;
  toolInput: JsonObject;
  toolOutput?: unknown;
  isError?: boolean;
}

/** A step's call as hooks are told of it; undefined if no hook applies to it. */
export function stepHookContext(
  { run, runtime: { hooks } }: Execution,
  event: 'preTool' | 'postTool',
  path: StepPath,
  call: ToolCall,
): BaseHookContext | undefined {
  const { owner, runtimeId, taskId, runId } = run;
  const hookContext = {
    event,
    owner,
    runtimeId,
    taskId,
    runId,
    correlation: { taskId, runId, step: path },
    ...call,
  };
  return hooks.of(event).some((hook) => hooks.applies(hook, hookContext)) ? hookContext : undefined;
}

/** A tool's parsed input as hooks see it. It has the schema's defaults, so that leaving a param out evades no policy. */
export function inputAsJson(input: unknown, { tool }: LoadedTool): JsonObject {
  // A schema's transforms can make values that JSON would hide from a policy.
  const json = JSON.stringify(input ?? {}, (_key, value: unknown) => {
    if (value instanceof Set) return [...(value as Set<unknown>)];
    if (value instanceof Map) return Object.fromEntries(value as Map<string, unknown>);
    return typeof value === 'bigint' ? String(value) : value;
  });
  const shown = JSON.parse(json) as JsonObject;
  if (!tool.input && tool.inputSchema) fillDefaults(tool.inputSchema, shown);
  return shown;
}

/** Stores the run's progress first, because hooks can be slow, and then asks them. */
async function consultHooks(execution: Execution, hookContext: BaseHookContext): Promise<HookVerdict> {
  await execution.commit();
  const halt = execution.halt();
  return halt ? { kind: 'halted', halt } : askHooks(execution, hookContext);
}

async function askHooks(execution: Execution, hookContext: BaseHookContext): Promise<HookVerdict> {
  const { host, runtime, stopper } = execution;
  const options = { log: host.log, now: () => host.now(), stopper, stopAtFailure: true };
  const pass = await runHooks(runtime.hooks, hookContext, options);
  const halt = stopper.reason && execution.halt();
  if (halt) return { kind: 'halted', halt };

  const verdict = await verdictOf(pass, host.hookServices);
  const withheld = { ...pass, hookContext: { ...pass.hookContext, toolOutput: undefined } };
  await armRewakes(verdict.kind === 'cleared' ? pass : withheld, redactingScheduler(execution), host.log);
  return verdict;
}

/** For what is stored of a call's params, in which a durable tool may have put a credential. */
function redacted<Value>({ keyring }: Execution, value: Value): Value {
  return keyring ? (keyring.redact(value) as Value) : value;
}

function redactingScheduler(execution: Execution): ScheduleRewake {
  return (owner, { toolInput, payload, reason, ...rest }) =>
    execution.host.hookServices.schedule(owner, {
      ...rest,
      ...redacted(execution, { toolInput, payload, reason }),
    });
}

async function verdictOf(pass: HookPass, services: HookServices): Promise<HookVerdict> {
  const { decision, flow, feedback } = mergeAnswers(pass.calls.map(({ answer }) => answer));
  const { event, runtimeId, owner, toolName = '' } = pass.hookContext;
  const subject = event === 'preTool' ? quote(toolName) : `the output of ${quote(toolName)}`;
  const refuse = (reason: string, message: string): HookVerdict => ({
    kind: 'refused',
    failure: failed(reason, feedback ? `${message}: ${feedback}` : message),
  });
  if (decision === 'deny' || flow === 'block') return refuse('denied', `a hook denied ${subject}`);
  const [failure] = pass.failures;
  if (failure) return { kind: 'broken', failure };
  if (decision === 'ask' && !(await services.hasStandingApproval(runtimeId, toolName, owner))) {
    return refuse(
      'approval_required',
      `a hook asks before ${subject}, and ${owner} has no standing approval for it`,
    );
  }
  return { kind: 'cleared', hookContext: pass.hookContext };
}

/** Passes an attempt through its `preTool` hooks. Gives the input to call the tool with, or why it is not called. */
export async function clearAttempt(
  placed: PlacedStep,
  { loaded, input, hookContext }: { loaded: LoadedTool; input: unknown; hookContext: BaseHookContext },
): Promise<Input | Halt> {
  const { execution, path } = placed;
  const earlier = execution.records.get(path);
  const verdict = await consultHooks(execution, hookContext);
  if (verdict.kind === 'halted') return verdict.halt;
  if (verdict.kind === 'refused') return failStep(execution, path, verdict.failure);
  if (verdict.kind === 'broken') {
    const kind = mayHaveTakenEffect(earlier) ? 'unknown' : 'retry';
    const blocked = { kind, reason: 'hook_failed', error: describeFailure(verdict.failure) } as const;
    return settleFailure(placed, nextAttempt(execution, earlier), blocked, true);
  }

  const { toolInput: shown = {} } = hookContext;
  const { toolInput: updated = {} } = verdict.hookContext;
  if (updated === shown) return { kind: 'input', value: input };
  try {
    exactJson(updated, ['updatedInput']);
  } catch (error) {
    return failStep(execution, path, failed('invalid_input', messageOf(error)));
  }
  if (!loaded.info.inputSchema) return { kind: 'input', value: updated };
  const written = writtenInput(placed, loaded);
  const parsed =
    written.kind === 'failed'
      ? written
      : parseToolInput(loaded, withChanges(written.value, shown, updated), 'updatedInput');
  if (parsed.kind === 'pending') return awaitInput(placed, loaded.tool, parsed);
  return parsed.kind === 'failed' ? failStep(execution, path, parsed) : parsed;
}

/** What a hook left alone goes back to how the step wrote it, so that a schema's transform is not applied twice. */
function withChanges(written: unknown, shown: unknown, updated: unknown): unknown {
  if (isDeepStrictEqual(shown, updated)) return written;
  if (!isJsonObject(written) || !isJsonObject(shown) || !isJsonObject(updated)) return updated;
  const fields = Object.entries(updated).map(([key, value]) => [
    key,
    withChanges(written[key], shown[key], value),
  ]);
  return Object.fromEntries(fields.filter(([, value]) => value !== undefined)) as JsonObject;
}

const WITHHELD = 'the tool ran, but its output is withheld';

/** Settles a call that returned, in a runtime that has `postTool` hooks. */
export function holdOutput(
  placed: PlacedStep,
  mark: StepRecord,
  call: { loaded: LoadedTool; input: unknown; output: unknown },
): Promise<Outcome> | Outcome {
  const { execution, path } = placed;
  try {
    const held = {
      input: redacted(execution, inputAsJson(call.input, call.loaded)),
      output: serializeOutput(execution, path, call.output),
    };
    return releaseOutput(placed, { ...mark, details: undefined }, held);
  } catch (error) {
    return settleUnkept(execution, path, mark, error);
  }
}

/**
 * Passes a held output through the `postTool` hooks. While they run, or wait for a retry, it is stored where no reader
 * is shown it, so that a crash or a failing hook repeats only the hooks.
 */
export async function releaseOutput(
  { execution, path, step }: PlacedStep,
  record: StepRecord,
  held: HeldCall,
): Promise<Outcome> {
  const toolOutput: unknown = JSON.parse(held.output);
  const hookContext = stepHookContext(execution, 'postTool', path, {
    toolName: step.tool,
    toolInput: held.input,
    toolOutput,
  });
  const keep = (output: unknown): Outcome => keepOutput(execution, path, record, output);
  const drop = (failure: Failed): Outcome => endStep(execution, path, record, 'unknown', failure);
  if (!hookContext) return keep(toolOutput);

  // Unknown, so that resuming a run that ended here does not call the tool again unasked.
  const details = { held, isUnknown: true, failures: record.details?.failures } as const;
  execution.record(path, { ...record, status: 'running', details });
  const verdict = await consultHooks(execution, hookContext);
  switch (verdict.kind) {
    case 'cleared':
      return keep(verdict.hookContext.toolOutput);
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
      execution.record(path, { ...record, status: 'waiting', details: { ...details, failures, until } });
      return { kind: 'parked', until, reason: 'retry' };
    }
  }
}

/** Passes what a tool threw through the `postTool` hooks. They change its text, and never what becomes of the step. */
export async function screenError(
  { execution, path, step }: PlacedStep,
  { loaded, input, failure }: { loaded: LoadedTool; input: unknown; failure: CallFailure },
): Promise<CallFailure> {
  const hookContext = stepHookContext(execution, 'postTool', path, {
    toolName: step.tool,
    toolInput: inputAsJson(input, loaded),
    toolOutput: failure.error,
    isError: true,
  });
  if (!hookContext) return failure;
  const verdict = await askHooks(execution, hookContext);
  const withheld = (why: string): CallFailure => ({
    ...failure,
    error: `the tool failed, and its error is withheld: ${why}`,
  });
  switch (verdict.kind) {
    case 'cleared': {
      const error = verdict.hookContext.toolOutput;
      return typeof error === 'string'
        ? { ...failure, error }
        : withheld('a hook replaced it with something other than text; test isError there');
    }
    case 'refused':
      return withheld(verdict.failure.error);
    case 'halted':
      return withheld('the run was stopped before its hooks answered');
    case 'broken':
      return withheld(`the hook ${quote(verdict.failure.hookId)} failed; the worker's log says why`);
  }
}
