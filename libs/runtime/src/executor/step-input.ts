import {
  type Fault,
  type JsonObject,
  STEPS_PARAM,
  STEP_DEFAULTS,
  TickwrightError,
  type ToolStep,
  explainIssues,
  faultsOf,
  mapStrings,
  messageOf,
  paramFaults,
  toMillis,
} from '@tickwright/core';
import { z } from 'zod';
import { HTTP_TOOL, escapeInUrl } from '../http/request-schema.ts';
import type { LoadedTool } from '../loaded-tool.ts';
import type { Tool } from '../tool.ts';
import { parseOnce } from '../zod-input.ts';
import { CallContext } from './call-context.ts';
import { callTool } from './call-tool.ts';
import type { CallSpec, Execution, PlacedStep } from './execution.ts';
import { fillNestedRoutine, fillNestedTrigger } from './nested-routine.ts';
import { type CallFailure, type Failed, type Halt, failed, isDurable } from './outcomes.ts';
import { earlierOutputs } from './outputs.ts';
import { fillTemplates, withFill } from './scope.ts';
import { failStep, mayHaveTakenEffect, nextAttempt, settleFailure } from './settle-step.ts';
import type { StepPath } from './step-path.ts';

const HTTP_FILL_OPTIONS = new Map([
  ['url', { escape: escapeInUrl }],
  ['body', { keepsLongIntegers: true }],
]);

function fillParams(
  execution: Execution,
  path: StepPath,
  { tool, params = {}, paramsJson }: CallSpec,
  routineParam: string | undefined,
): JsonObject {
  if (paramsJson !== undefined) return JSON.parse(paramsJson) as JsonObject;
  const { isToolCall, input = {} } = execution.run;
  // A copy, since a tool may change its params before a retry.
  if (isToolCall) return structuredClone(input) as JsonObject;
  if (tool !== HTTP_TOOL && routineParam === undefined)
    return fillTemplates(execution, path, params) as JsonObject;
  return withFill(execution, path, (fill) => {
    const filled = Object.entries(params).map(([name, value]): [string, unknown] => {
      if (name === routineParam || (routineParam && name === 'onFailure'))
        return [name, fillNestedRoutine(value, fill)];
      if (routineParam && name === 'on') return [name, fillNestedTrigger(value, fill)];
      const options = tool === HTTP_TOOL ? HTTP_FILL_OPTIONS.get(name) : undefined;
      return [name, mapStrings(value, (text) => fill(text, options))];
    });
    return Object.fromEntries(filled);
  });
}

/** The params with their templates filled in. */
export function writtenInput(
  { execution, path, step }: PlacedStep,
  { tool, stepsParam }: LoadedTool,
): Input | Failed {
  try {
    const params = fillParams(execution, path, step, tool.routineParam);
    if (stepsParam) {
      const outputs = earlierOutputs(execution, path);
      execution.bytes.holdParams(path, execution.bytes.records);
      params[STEPS_PARAM] =
        stepsParam === 'array' ? [...outputs] : Object.fromEntries(Object.entries(outputs));
    }
    return { kind: 'input', value: params };
  } catch (error) {
    return failed('invalid_input', messageOf(error));
  }
}

/** The same, as the tool's schema parses them. */
export function prepareInput(placed: PlacedStep, loaded: LoadedTool): Input | PendingInput | Failed {
  const written = writtenInput(placed, loaded);
  return written.kind === 'input' ? parseToolInput(loaded, written.value, 'params') : written;
}

export type Input = { kind: 'input'; value: unknown };

/** The schema has an asynchronous refinement or transform, which has begun. */
export type PendingInput = { kind: 'pending'; parsed: Promise<Input | Failed> };

/** Makes a promise only if the tool's schema does. */
export function parseToolInput(
  { validator, info, takesLongIntegers = false }: LoadedTool,
  value: unknown,
  at: string,
): Input | Failed | PendingInput {
  try {
    if (!validator) {
      const faults = paramFaults(info, value, [], [at], takesLongIntegers);
      return faults.length > 0 ? invalidInput(faults) : { kind: 'input', value };
    }
    const result = parseOnce(validator, value);
    return result instanceof Promise ? pending(result, at) : verdictOf(result, at);
  } catch (error) {
    return failed('invalid_input', messageOf(error));
  }
}

function pending(result: Promise<z.core.ParsePayload>, at: string): PendingInput {
  const parsed = result.then((payload) => verdictOf(payload, at));
  // It may fail before it is awaited, or after its run has stopped.
  parsed.catch(() => undefined);
  return { kind: 'pending', parsed };
}

function verdictOf({ value, issues }: z.core.ParsePayload, at: string): Input | Failed {
  return issues.length === 0 ? { kind: 'input', value } : refusalOf(issues, at);
}

/** Replays the issues, to word them like those of any other input without asking the schema again. */
function refusalOf(issues: z.core.$ZodRawIssue[], at: string): Failed {
  const replay = z.unknown().check((payload) => void (payload.issues = issues));
  return invalidInput(faultsOf(explainIssues(replay, undefined), [at]));
}

function invalidInput(faults: Fault[]): Failed {
  return failed('invalid_input', TickwrightError.fromFaults('invalid_request', faults).message);
}

export function timeoutOf({ timeout }: ToolStep): number {
  return timeout === undefined ? STEP_DEFAULTS.timeout : toMillis(timeout);
}

/** Waits for an asynchronous schema. Gives the input to call the tool with, or why it is not called. */
export async function awaitInput(
  placed: PlacedStep,
  tool: Tool,
  { parsed }: PendingInput,
): Promise<Input | Halt> {
  const halt = await awaitCheck(placed, tool, {
    run: () => parsed,
    problem: "the tool's input schema failed",
  });
  if (halt) return halt;
  const verdict = await parsed;
  return verdict.kind === 'failed' ? failStep(placed.execution, placed.path, verdict) : verdict;
}

/** Secrets are never stored, so a run that has waited or changed workers looks them up again, to go on redacting them. */
export async function recallCredentials(placed: PlacedStep, tool: Tool): Promise<Halt | undefined> {
  const { execution } = placed;
  const keyring = execution.openKeyring();
  const run = (): Promise<unknown> =>
    Promise.all([...execution.pathByCredential.keys()].map((name) => keyring.find(name)));
  const problem = 'a credential that the run has used could not be looked up again, to redact it';
  const halt = await awaitCheck(placed, tool, { run, problem });
  if (!halt) execution.mustRecallCredentials = false;
  return halt;
}

/** Waits for what must succeed before a tool is called. Gives why it is not called, if it is not. */
async function awaitCheck(
  placed: PlacedStep,
  tool: Tool,
  { run, problem }: { run: () => Promise<unknown>; problem: string },
): Promise<Halt | undefined> {
  const { execution, path, step } = placed;
  // Progress is stored first, so that a crash during a slow check leaves no doubt about any tool.
  await execution.commit();
  const earlyHalt = execution.halt();
  if (earlyHalt) return earlyHalt;

  // Made as a call, for its timeout and interruptions. It returns nothing: an input must not be redacted like an output.
  const check = { run: () => run().then(() => undefined) };
  const result = await callTool(
    execution,
    check,
    undefined,
    new CallContext(execution, path, 0),
    timeoutOf(step),
  );
  const halt = execution.halt();
  if (halt) return halt;
  if (result.kind === 'done') return undefined;
  return settleBrokenCheck(placed, tool, { ...result, error: `${problem}: ${result.error}` });
}

/** The tool was not called, so the only doubt is what an earlier attempt left. */
function settleBrokenCheck(placed: PlacedStep, tool: Tool, result: CallFailure): Halt {
  const { execution, path } = placed;
  const earlier = execution.records.get(path);
  const failure = {
    ...result,
    reason: result.reason === 'timeout' ? 'timeout' : 'step_failed',
  };
  if (mayHaveTakenEffect(earlier)) failure.kind = 'unknown';
  else if (result.kind === 'unknown') failure.kind = 'retry';
  // With no input to ask about, only a tool that is always idempotent may repeat a call that a dead worker left open.
  const isRepeatable = earlier?.status !== 'running' || isDurable(earlier) || tool.idempotent === true;
  const mark = nextAttempt(execution, earlier);
  return settleFailure(placed, mark, failure, isRepeatable && result.kind !== 'permanent');
}
