import {
  type JsonObject,
  boundedJson,
  isJsonObject,
  messageOf,
  parseInput,
  quote,
  toolStepSchema,
} from '@tickwright/core';
import { z } from 'zod';
import type { DurableCalls, StepContext } from '../durable-context.ts';
import { PermanentError } from '../tool-errors.ts';
import { callOnce } from './child-queue.ts';
import type { CallSpec, Execution } from './execution.ts';
import { type Outcome, failed } from './outcomes.ts';
import { failStep } from './settle-step.ts';
import { StepFunctions } from './step-functions.ts';
import type { StepPath } from './step-path.ts';
import { runApproval, runSleep, runWaitFor } from './wait-steps.ts';

// Each call of a durable tool, as the step of the executor that it is.

/** Takes a call as far as it can go now. */
export type Attempt = (path: StepPath) => Outcome | Promise<Outcome>;

/** `prepare` reads the call's arguments, and is left out for a call that has finished. */
export type MakeCall = (name: unknown, prepare: () => Attempt, waitKind?: string) => Promise<never>;

export interface DurableSetting {
  execution: Execution;
  /** Of the tool's own step, in milliseconds. */
  timeout: number;
  /** It is handed in, since it is also what enters a durable tool. */
  runToolStep: (execution: Execution, path: StepPath, step: CallSpec) => Outcome | Promise<Outcome>;
}

const callOptionsSchema = toolStepSchema.pick({
  maxRetries: true,
  retryDelay: true,
  backoff: true,
  timeout: true,
});
const stepOptionsSchema = callOptionsSchema.extend({ idempotent: z.boolean().optional() });
const nameOfToolSchema = toolStepSchema.shape.tool;

/** What metrics and spans call a step of code. */
const CODE_STEP = { name: 'ctx.step', idempotent: false };

const WAIT_KINDS = { sleep: 'sleep', waitFor: 'event', approval: 'approval', call: 'child' };

/** A run parks only once no step is at work, so a step that waited would hold its worker until its timeout. */
function refuseInsideStep(method: keyof DurableCalls, name: unknown): Promise<never> {
  const refusal = Promise.reject(
    new PermanentError(
      `ctx.${method}(${quote(name)}) was called inside the function of a ctx.step, where a run cannot wait; call it before or after that step`,
    ),
  );
  // The step may never await it, and an unhandled rejection would end the worker.
  refusal.catch(() => undefined);
  return refusal;
}

export function durableCalls(
  { execution, timeout: millis, runToolStep }: DurableSetting,
  make: MakeCall,
): DurableCalls {
  const timeout = `${millis}ms`;
  const stepFunctions = new StepFunctions();
  /** A copy, since the tool may change its arguments before a retry. */
  const toJson = (value: unknown, field: string): string => {
    const { maxRunBytes, maxDepth } = execution.host.settings;
    return boundedJson(value, [field], { bytes: maxRunBytes, depth: maxDepth });
  };
  /** For what is stored, and shown to others. */
  const redacted = (value: unknown, field: string): unknown => {
    if (value === undefined) return undefined;
    const copy: unknown = JSON.parse(toJson(value, field));
    return execution.keyring ? execution.keyring.redact(copy) : copy;
  };
  const specOf = (spec: unknown): JsonObject => {
    const copy = redacted(spec, 'spec');
    if (isJsonObject(copy)) return copy;
    throw new TypeError('the second argument must be an object');
  };
  /** Bad arguments fail the call, so that the tool meets the same error when it is entered again. */
  const checked = (prepare: () => Attempt) => (): Attempt => {
    try {
      return prepare();
    } catch (error) {
      return (path) => failStep(execution, path, failed('invalid_input', messageOf(error)));
    }
  };
  const call = (name: unknown, prepare: () => Attempt): Promise<never> => make(name, checked(prepare));
  const wait = (method: keyof typeof WAIT_KINDS, name: unknown, prepare: () => Attempt): Promise<never> =>
    stepFunctions.hasCaller()
      ? refuseInsideStep(method, name)
      : make(name, checked(prepare), WAIT_KINDS[method]);
  const mayWait = (tool: unknown): boolean =>
    typeof tool === 'string' && execution.runtime.tool(tool)?.tool.durable === true;
  const callOf =
    (step: CallSpec): Attempt =>
    (path) =>
      runToolStep(execution, path, step);

  return {
    step: (name, run, options) =>
      call(name, () => {
        if (typeof run !== 'function') throw new TypeError('the second argument must be a function');
        const { idempotent, ...retries } = options ? parseInput(stepOptionsSchema, options, ['options']) : {};
        const tool = {
          idempotent,
          run: (_: unknown, context: StepContext) => stepFunctions.runFunctionOfStep(() => run(context)),
        };
        const code = { tool, info: CODE_STEP, limit: undefined, validator: undefined, stepsParam: undefined };
        return callOf({
          ...retries,
          timeout: retries.timeout ?? timeout,
          tool: CODE_STEP.name,
          paramsJson: '{}',
          code,
        });
      }),
    tool: (name, tool, params = {}, options = {}) => {
      if (mayWait(tool) && stepFunctions.hasCaller()) return refuseInsideStep('tool', name);
      return call(name, () => {
        const retries = parseInput(callOptionsSchema, options, ['options']);
        const paramsJson = toJson(params, 'params');
        if (!paramsJson.startsWith('{')) throw new TypeError('params: must be a JSON object');
        const toolName = parseInput(nameOfToolSchema, redacted(tool, 'tool'), ['tool']);
        return callOf({ ...retries, timeout: retries.timeout ?? timeout, tool: toolName, paramsJson });
      });
    },
    sleep: (name, duration) =>
      wait('sleep', name, () => (path) => runSleep(execution, path, () => redacted(duration, 'duration'))),
    waitFor: (name, given) =>
      wait('waitFor', name, () => {
        const spec = specOf(given);
        return (path) => runWaitFor(execution, path, spec, () => spec);
      }),
    approval: (name, given) =>
      wait('approval', name, () => {
        const spec = specOf(given);
        return (path) => runApproval(execution, path, spec, () => spec);
      }),
    call: (name, routine, given) =>
      wait('call', name, () => {
        const routineName = parseInput(nameOfToolSchema, redacted(routine, 'routine'), ['routine']);
        const input = redacted(given, 'input');
        return (path) => callOnce(execution, path, routineName, () => input);
      }),
  };
}
