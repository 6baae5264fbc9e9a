import {
  GATING_EVENTS,
  type HookEvent,
  type JsonObject,
  SECOND,
  STOP_EVENTS,
  formatDuration,
  jsonObjectSchema,
  parseInput,
  toMillis,
} from '@tickwright/core';
import type { Logger } from 'pino';
import { z } from 'zod';
import { abortGuarded, catchListenerErrors } from '../abort-listeners.ts';
import { ownGetters } from '../context-parts.ts';
import type { Stopper } from '../stopper.ts';
import { startTimer } from '../timer.ts';
import { type BaseHookContext, DECISIONS, type Hook, type HookContext, type HookResult } from './hook.ts';
import type { Matcher } from './matching/match.ts';
import { compileMatcher } from './matching/matcher.ts';

export const HOOK_TIMEOUT = 30 * SECOND;

export interface HookAnswer extends HookResult {
  /** Why a declared hook could not build its rewake. It is reported, and leaves the decision alone. */
  rewakeError?: string;
  /** At a stop, lets the agent stop whatever other hooks say. */
  letsStop?: boolean;
  /** The fields of a Claude Code reply that only a host can act on. */
  forHost?: JsonObject;
}

/** With `report`, a host is only told of the failure, while a routine's step still waits for the hook to succeed. */
export type FailureMode = 'block' | 'report' | 'continue';

export function failureModeOf(
  event: HookEvent,
  chosen: Hook['onFailure'],
  isClaudeCode = false,
): FailureMode {
  // An agent that is sent back to work cannot mend a hook, and would never stop.
  if (STOP_EVENTS.includes(event)) return 'report';
  // A failed `postTool` hook may have been the one that redacts.
  const guards = GATING_EVENTS.includes(event) || (event === 'postTool' && !isClaudeCode);
  return chosen ?? (guards ? 'block' : 'report');
}

/** A hook from code or from a file, ready to be called. */
export interface LoadedHook {
  id: string;
  event: HookEvent;
  idempotent: boolean;
  onFailure: FailureMode;
  /** Whether a file declares it under Claude Code's name for its event. */
  isClaudeCode?: boolean;
  /** Claude Code has one event for a tool's outputs and another for its errors. Unset, the hook sees both. */
  isForErrors?: boolean;
  /** In milliseconds. */
  timeout: number;
  /** What the hook adds to its runtime's derived version. */
  fingerprint: string;
  matches: Matcher;
  run(context: HookContext): Promise<HookAnswer>;
}

export interface HookCallOptions {
  log: Logger;
  stopper?: Stopper;
  /** Keeps the hook's time limit. Default: a real timer. */
  startTimer?: typeof startTimer;
}

export const resultFields = {
  flow: z.enum(['continue', 'block']).optional(),
  feedback: z.string().optional(),
  updatedInput: jsonObjectSchema.optional(),
  updatedOutput: z.unknown().optional(),
  done: z.boolean().optional(),
};

const resultSchema = z.strictObject({
  decision: z.enum(DECISIONS).optional(),
  ...resultFields,
  // Each is checked when it is scheduled, so that a bad one cannot change the decision.
  rewakes: z.array(z.unknown()).optional(),
});

export function loadHook(hook: Hook): LoadedHook {
  const { id, event, matcher, idempotent = false } = hook;
  const timeout = hook.timeout === undefined ? HOOK_TIMEOUT : toMillis(hook.timeout);
  return {
    id,
    event,
    idempotent,
    onFailure: failureModeOf(event, hook.onFailure),
    timeout,
    fingerprint: JSON.stringify([id, event, matcher, idempotent, timeout].concat(hook.onFailure ?? [])),
    matches: compileMatcher(matcher),
    run: async (context) =>
      parseInput(resultSchema, (await hook.run(context)) ?? {}, ['result']) as HookResult,
  };
}

/** Made on first use: most hooks touch neither, and together they cost more than the rest of a call. */
class LazyParts {
  readonly #controller: AbortController;
  readonly #parentLog: Logger;
  readonly #hookId: string;
  #signal: AbortSignal | undefined;
  #log: Logger | undefined;

  constructor(controller: AbortController, parentLog: Logger, hookId: string) {
    this.#controller = controller;
    this.#parentLog = parentLog;
    this.#hookId = hookId;
  }

  get signal(): AbortSignal {
    return (this.#signal ??= catchListenerErrors(this.#controller.signal, this));
  }

  get log(): Logger {
    return (this.#log ??= this.#parentLog.child({ hookId: this.#hookId }));
  }

  toJSON(): object {
    return { ...this };
  }
}

const OWN_GETTERS = ownGetters(LazyParts);

function withoutOwnParts({ signal, log, ...facts }: BaseHookContext): BaseHookContext {
  return facts;
}

/** One call. It ends at the hook's time limit, or when the caller stops it, even if the hook ignores its signal. */
export async function callHook(
  hook: LoadedHook,
  hookContext: BaseHookContext,
  { log, stopper, startTimer: start = startTimer }: HookCallOptions,
): Promise<HookAnswer> {
  if (stopper?.reason) throw stopper.reason;
  const controller = new AbortController();
  // A host may pass facts of any name.
  const facts = 'signal' in hookContext || 'log' in hookContext ? withoutOwnParts(hookContext) : hookContext;
  const parts = Object.assign(new LazyParts(controller, log, hook.id), facts);
  const context = new Proxy<typeof parts>(parts, OWN_GETTERS);
  // A copy, so that `updatedInput` is the only way to change what the tool or a later hook gets.
  context.toolInput &&= structuredClone(context.toolInput);
  let fail: (reason: Error) => void;
  const abort = (reason: Error): void => {
    fail(reason);
    abortGuarded(controller, reason, context);
  };
  const stopTimer = start(hook.timeout, () => {
    abort(new DOMException(`timed out after ${formatDuration(hook.timeout)}`, 'TimeoutError'));
  });
  stopper?.calls.add(abort);
  try {
    return await new Promise((resolve, reject) => {
      fail = reject;
      hook.run(context).then(resolve, reject);
    });
  } finally {
    stopTimer();
    stopper?.calls.delete(abort);
  }
}
