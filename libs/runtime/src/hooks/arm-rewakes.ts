import {
  type Envelope,
  type ErrorCode,
  type RewakeInput,
  type RewakeSpec,
  messageOf,
  parseInput,
  rewakeSpecSchema,
  toInstant,
} from '@tickwright/core';
import type { Logger } from 'pino';
import type { HookFailure, HookPass } from './run-hooks.ts';

export type ScheduleRewake = (owner: string, input: RewakeInput) => Promise<Envelope>;

export interface RefusedRewake extends HookFailure {
  /** Such as `quota_exceeded` or `unavailable`. */
  code?: ErrorCode;
  spec?: RewakeSpec;
}

export interface ArmedRewakes {
  scheduled: Envelope[];
  refused: RefusedRewake[];
}

/** Schedules what the hooks asked for, in order. Never throws: a refusal must not change the live decision. */
export async function armRewakes(
  pass: HookPass,
  schedule: ScheduleRewake,
  log: Logger,
): Promise<ArmedRewakes> {
  const armed: ArmedRewakes = { scheduled: [], refused: [] };
  // A refire could not tell a failed call from one that worked.
  if (pass.hookContext.isError) return armed;
  // An envelope can be read through the API, so it gets the output with every hook's redactions, or none.
  const toolOutput = pass.failures.length === 0 ? pass.hookContext.toolOutput : undefined;
  for (const { hookId, startedAt, hookContext, answer } of pass.calls) {
    const { owner, runtimeId: runtime, event: hookEvent, toolName, toolInput, correlation } = hookContext;
    if (answer.rewakeError)
      armed.refused.push({ hookId, error: answer.rewakeError, code: 'invalid_request' });
    for (const spec of answer.rewakes ?? []) {
      try {
        // Checked alone, so that a spec cannot name another hook or another envelope's id.
        parseInput(rewakeSpecSchema, spec);
        const frozen = { runtime, hookId, hookEvent, toolName, toolInput, toolOutput, correlation };
        armed.scheduled.push(await schedule(owner, { ...spec, ...frozen, since: toInstant(startedAt) }));
      } catch (error) {
        armed.refused.push({
          hookId,
          spec,
          error: messageOf(error),
          code: (error as { code?: ErrorCode }).code,
        });
      }
    }
  }
  for (const { hookId, error, code } of armed.refused)
    log.warn({ hookId, error, code }, 'a rewake was not scheduled');
  return armed;
}
