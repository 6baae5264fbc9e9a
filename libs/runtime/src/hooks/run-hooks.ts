import { GATING_EVENTS, type JsonObject, type RewakeSpec, messageOf, quote } from '@tickwright/core';
import { DECISIONS, type Decision, type BaseHookContext } from './hook.ts';
import { type HookAnswer, type HookCallOptions, callHook } from './loaded-hook.ts';
import type { HookRegistry } from './registry.ts';

export interface HookFailure {
  hookId: string;
  error: string;
}

/** The results of an event's hooks as one. */
export interface MergedResult {
  /** Absent only at `permissionRequest`, when no hook decided. */
  decision?: Decision;
  flow: 'continue' | 'block';
  /** One line or more from each hook that gave any. */
  feedback?: string;
  updatedInput?: JsonObject;
  updatedOutput?: unknown;
  /** The fields of Claude Code's replies that only a host can act on, such as `updatedPermissions`. */
  forHost?: JsonObject;
  rewakes: RewakeSpec[];
  done: boolean;
}

/** A hook that answered, with when it was called and what it was told. */
export interface HookCall {
  hookId: string;
  startedAt: number;
  hookContext: BaseHookContext;
  answer: HookAnswer;
}

export interface HookPass {
  calls: HookCall[];
  failures: HookFailure[];
  /** Those of the failures that block what the event announced. */
  blockingFailures: HookFailure[];
  /** With every hook's changes. */
  hookContext: BaseHookContext;
}

export interface PassOptions extends HookCallOptions {
  now: () => number;
  /** Set when later hooks must not see what a failed one was meant to change. */
  stopAtFailure?: boolean;
}

/** Calls the matching hooks in order, each with the changes of those before it. Never throws. */
export async function runHooks(
  registry: HookRegistry,
  first: BaseHookContext,
  options: PassOptions,
): Promise<HookPass> {
  const pass: HookPass = { calls: [], failures: [], blockingFailures: [], hookContext: first };
  for (const hook of registry.of(first.event)) {
    const { hookContext } = pass;
    const hookId = hook.id;
    try {
      const match = registry.applies(hook, hookContext);
      if (!match) continue;
      const startedAt = options.now();
      const answer = await callHook(hook, hookContext, options);
      // A hook that ran only for doubt was not written for this call, so it cannot approve it.
      if (match === 'maybe' && answer.decision === 'allow') answer.decision = undefined;
      pass.calls.push({ hookId, startedAt, hookContext, answer });
      const {
        updatedInput: toolInput = hookContext.toolInput,
        updatedOutput: toolOutput = hookContext.toolOutput,
      } = answer;
      pass.hookContext = { ...hookContext, toolInput, toolOutput };
    } catch (thrown) {
      const failure = { hookId, error: messageOf(thrown) };
      options.log.warn(
        { ...failure, event: first.event, taskId: first.taskId, runId: first.runId },
        'a hook failed',
      );
      if (options.stopAtFailure && hook.onFailure === 'continue') continue;
      pass.failures.push(failure);
      if (hook.onFailure === 'block') pass.blockingFailures.push(failure);
      if (options.stopAtFailure) break;
    }
  }
  return pass;
}

export function describeFailure({ hookId, error }: HookFailure): string {
  return `the hook ${quote(hookId)} failed: ${error}`;
}

export function mergeAnswers(answers: readonly HookAnswer[]): MergedResult {
  const feedback = answers.flatMap((answer) => answer.feedback || []).join('\n');
  const updatedInput = answers.findLast((answer) => answer.updatedInput)?.updatedInput;
  const updatedOutput = answers.findLast((answer) => answer.updatedOutput !== undefined)?.updatedOutput;
  const forHost = answers.flatMap((answer) => Object.entries(answer.forHost ?? {}));
  return {
    decision: DECISIONS.findLast((each) => answers.some(({ decision }) => decision === each)) ?? 'allow',
    flow: answers.some(({ flow }) => flow === 'block') ? 'block' : 'continue',
    ...(feedback && { feedback }),
    ...(updatedInput && { updatedInput }),
    ...(updatedOutput !== undefined && { updatedOutput }),
    ...(forHost.length > 0 && { forHost: Object.fromEntries(forHost) }),
    rewakes: answers.flatMap(({ rewakes = [] }) => rewakes),
    done: answers.some(({ done }) => done),
  };
}

/** What a host is told. A failure that blocks is a denial where the event decides whether a tool may run. */
export function mergePass({ calls, blockingFailures, hookContext: { event } }: HookPass): MergedResult {
  const block: HookAnswer = GATING_EVENTS.includes(event) ? { decision: 'deny' } : { flow: 'block' };
  const answers = [
    ...calls.map(({ answer }) => answer),
    ...blockingFailures.map((failure) => ({ ...block, feedback: describeFailure(failure) })),
  ];
  const { decision, ...merged } = mergeAnswers(answers);
  if (answers.some(({ letsStop }) => letsStop)) return { ...merged, decision: 'allow', flow: 'continue' };
  // Here `allow` answers in the user's place, which silence must never do.
  const isUndecided = event === 'permissionRequest' && answers.every((answer) => !answer.decision);
  return isUndecided ? merged : { decision, ...merged };
}
