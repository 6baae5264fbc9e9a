import { GATING_EVENTS, type JsonObject, type RewakeSpec, messageOf, quote } from '@tickwright/core';
import { DECISIONS, type Decision, type Occasion } from './hook.ts';
import { type HookAnswer, type HookCallOptions, callHook } from './loaded-hook.ts';
import type { HookRegistry } from './registry.ts';

export interface HookFailure {
  hookId: string;
  error: string;
}

/** The results of an event's hooks as one. */
export interface MergedResult {
  decision: Decision;
  flow: 'continue' | 'block';
  /** One line or more from each hook that gave any. */
  feedback?: string;
  updatedInput?: JsonObject;
  updatedOutput?: unknown;
  rewakes: RewakeSpec[];
  done: boolean;
}

/** A hook that answered, with when it was called and what it was told. */
export interface HookCall {
  hookId: string;
  startedAt: number;
  occasion: Occasion;
  answer: HookAnswer;
}

export interface HookPass {
  calls: HookCall[];
  failures: HookFailure[];
  /** With every hook's changes. */
  occasion: Occasion;
}

export interface PassOptions extends HookCallOptions {
  now: () => number;
  /** Set when later hooks must not see what a failed one was meant to change. */
  stopAtFailure?: boolean;
}

/** Calls the matching hooks in order, each with the changes of those before it. Never throws. */
export async function runHooks(
  registry: HookRegistry,
  first: Occasion,
  options: PassOptions,
): Promise<HookPass> {
  const pass: HookPass = { calls: [], failures: [], occasion: first };
  for (const hook of registry.of(first.event)) {
    const { occasion } = pass;
    const hookId = hook.id;
    try {
      if (!registry.applies(hook, occasion)) continue;
      const startedAt = options.now();
      const answer = await callHook(hook, occasion, options);
      pass.calls.push({ hookId, startedAt, occasion, answer });
      const {
        updatedInput: toolInput = occasion.toolInput,
        updatedOutput: toolOutput = occasion.toolOutput,
      } = answer;
      pass.occasion = { ...occasion, toolInput, toolOutput };
    } catch (thrown) {
      const failure = { hookId, error: messageOf(thrown) };
      pass.failures.push(failure);
      options.log.warn(
        { ...failure, event: first.event, taskId: first.taskId, runId: first.runId },
        'a hook failed',
      );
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
  return {
    decision: DECISIONS.findLast((each) => answers.some(({ decision }) => decision === each)) ?? 'allow',
    flow: answers.some(({ flow }) => flow === 'block') ? 'block' : 'continue',
    ...(feedback && { feedback }),
    ...(updatedInput && { updatedInput }),
    ...(updatedOutput !== undefined && { updatedOutput }),
    rewakes: answers.flatMap(({ rewakes = [] }) => rewakes),
    done: answers.some(({ done }) => done),
  };
}

/** Where the event decides whether a tool may run, each failure counts as a denial. */
export function mergePass({ calls, failures, occasion }: HookPass): MergedResult {
  const denials = GATING_EVENTS.includes(occasion.event) ? failures : [];
  return mergeAnswers([
    ...calls.map(({ answer }) => answer),
    ...denials.map((failure) => ({ decision: 'deny' as const, feedback: describeFailure(failure) })),
  ]);
}
