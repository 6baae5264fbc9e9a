import { type JsonObject, fillDefaults, quote } from '@tickwright/core';
import { Stopper } from '../hooks/loaded-hook.ts';
import { type ScheduleRewake, armRewakes } from '../hooks/arm-rewakes.ts';
import type { Occasion } from '../hooks/hook.ts';
import { type HookFailure, type HookPass, mergeAnswers, runHooks } from '../hooks/run-hooks.ts';
import type { LoadedTool } from '../loaded-tool.ts';
import type { Execution, Interruption } from './execution.ts';
import { type Failed, type Halt, type Slot, failed } from './outcomes.ts';

/** What a routine's hooks need from wherever the routine runs. */
export interface HookServices {
  schedule: ScheduleRewake;
  hasStandingApproval(runtimeId: string, tool: string, owner: string): Promise<boolean>;
}

export type HookVerdict =
  | { kind: 'cleared'; occasion: Occasion }
  | { kind: 'refused'; failure: Failed }
  | { kind: 'broken'; failure: HookFailure }
  | { kind: 'halted'; halt: Halt };

export interface ToolCall {
  toolName: string;
  toolInput: JsonObject;
  toolOutput?: unknown;
}

/** A step's call as hooks are told of it; undefined if no hook applies to it. */
export function stepOccasion(
  { run, runtime: { hooks } }: Execution,
  event: 'preTool' | 'postTool',
  slot: Slot,
  call: ToolCall,
): Occasion | undefined {
  const { owner, runtimeId, taskId, runId } = run;
  const occasion = {
    event,
    owner,
    runtimeId,
    taskId,
    runId,
    correlation: { taskId, runId, step: slot },
    ...call,
  };
  return hooks.of(event).some((hook) => hooks.applies(hook, occasion)) ? occasion : undefined;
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
export async function consultHooks(execution: Execution, occasion: Occasion): Promise<HookVerdict> {
  const { host, runtime } = execution;
  await execution.commit();
  const earlyHalt = execution.halt();
  if (earlyHalt) return { kind: 'halted', halt: earlyHalt };

  const stopper = new Stopper();
  const interrupt = (why: Interruption): void => {
    stopper.stop(new DOMException(`the run was ${why}`, 'AbortError'));
  };
  execution.calls.add(interrupt);
  const options = { log: host.log, now: () => host.now(), stopper, stopAtFailure: true };
  const pass = await runHooks(runtime.hooks, occasion, options);
  execution.calls.delete(interrupt);
  const halt = stopper.reason && execution.halt();
  if (halt) return { kind: 'halted', halt };

  const verdict = await verdictOf(pass, host.hookServices);
  const withheld = { ...pass, occasion: { ...pass.occasion, toolOutput: undefined } };
  await armRewakes(verdict.kind === 'cleared' ? pass : withheld, host.hookServices.schedule, host.log);
  return verdict;
}

async function verdictOf(pass: HookPass, services: HookServices): Promise<HookVerdict> {
  const { decision, flow, feedback } = mergeAnswers(pass.calls.map(({ answer }) => answer));
  const { event, runtimeId, owner, toolName = '' } = pass.occasion;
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
  return { kind: 'cleared', occasion: pass.occasion };
}
