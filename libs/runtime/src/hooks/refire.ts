import { type Envelope, type JsonObject, quote } from '@tickwright/core';
import type { Runtime } from '../runtime.ts';
import { PermanentError } from '../tool-errors.ts';
import type { HookResult, RewakeContext } from './hook.ts';
import { type HookCallOptions, callHook } from './loaded-hook.ts';
import { hookContextOf } from './hook-context.ts';

export interface Fire {
  cause: RewakeContext['cause'];
  payload?: JsonObject;
  dueAt: number | string | Date;
}

/** What a refire needs of an envelope. */
export type Refired = Pick<
  Envelope,
  | 'id'
  | 'runtime'
  | 'owner'
  | 'hookId'
  | 'hookEvent'
  | 'attempt'
  | 'reason'
  | 'correlation'
  | 'toolName'
  | 'toolInput'
  | 'toolOutput'
> & { firstScheduledAt: string | number };

/** The turn that armed the envelope is long over, so nothing has been counted. */
const COUNTERS = { turnCount: 0, messageCount: 0, tokenCount: 0 };

/** Calls an envelope's own hook, whatever its matcher says now. Throws what the hook throws, or a `TimeoutError`. */
export async function refireHook(
  runtime: Runtime,
  envelope: Refired,
  { cause, payload = {}, dueAt }: Fire,
  options: HookCallOptions,
): Promise<HookResult> {
  const { id, hookId, hookEvent, owner, correlation, toolName, toolOutput } = envelope;
  const toolInput = envelope.toolInput as JsonObject | undefined;
  const hook = runtime.hooks.find(hookId);
  if (!hook || hook.event !== hookEvent) {
    throw new PermanentError(`${runtime.info.id} has no ${hookEvent} hook ${quote(hookId)}`);
  }
  const rewake: RewakeContext = {
    envelopeId: id,
    attempt: envelope.attempt,
    cause,
    payload,
    reason: envelope.reason,
    dueAt: new Date(dueAt),
    firstScheduledAt: new Date(envelope.firstScheduledAt),
  };
  const facts = { owner, correlation, toolName, toolInput, toolOutput, rewake, ...COUNTERS };
  const answer = await callHook(hook, hookContextOf(hookEvent, envelope.runtime, facts), options);
  const { rewakeError, forHost: _forHost, ...result } = answer;
  if (rewakeError)
    options.log.warn({ hookId, envelopeId: id, error: rewakeError }, 'a rewake was not scheduled');
  return result;
}
