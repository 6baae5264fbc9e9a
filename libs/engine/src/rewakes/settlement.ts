import { type FireOutcome, boundedJson, cronOfTrigger, messageOf, toMillis } from '@tickwright/core';
import { type Failure, type HookResult, failed } from '@tickwright/runtime';
import { chainOf } from './chain.ts';
import type { RewakeLease } from './claim-rewake.ts';
import type { ClockAndSettings, EnvelopeDraft } from './envelope-draft.ts';
import type { Fire } from './envelope-record.ts';

/** What store/lua/settle-fire.lua does with a fire. */
export type Settlement =
  | { again: { due: number; fire: Fire }; outcome?: FireOutcome }
  | {
      status: 'fired' | 'failed' | 'dropped';
      outcome: FireOutcome;
      nextDue?: number;
      chain?: EnvelopeDraft;
    };

/** Counted from now, so that the ticks of a downtime make one fire. */
function nextCronFire(store: ClockAndSettings, { record, body }: RewakeLease): number | undefined {
  const { trigger, maxAttempts, timeout } = body;
  if (!('cron' in trigger) || record.attempt >= maxAttempts) return undefined;
  const next = cronOfTrigger(trigger).next(Math.max(store.now(), record.fire.dueAt));
  return next <= record.firstScheduledAt + toMillis(timeout) ? next : undefined;
}

export function outcomeOfError({ record }: RewakeLease, error: string, isUnknown?: boolean): FireOutcome {
  return {
    attempt: record.attempt,
    cause: record.fire.cause,
    error: failed('', error).error,
    outcomeUnknown: isUnknown || undefined,
  };
}

/** A cron goes on to its next tick, as a task does after a failed run. */
export function giveUp(
  store: ClockAndSettings,
  lease: RewakeLease,
  error: string,
  isUnknown?: boolean,
): Settlement {
  return {
    status: 'failed',
    outcome: outcomeOfError(lease, error, isUnknown),
    nextDue: nextCronFire(store, lease),
  };
}

export function afterResult(store: ClockAndSettings, lease: RewakeLease, result: HookResult): Settlement {
  const { maxOutputBytes, maxDepth } = store.settings;
  try {
    boundedJson(result, ['result'], { bytes: maxOutputBytes, depth: maxDepth });
  } catch (error) {
    return giveUp(store, lease, `the hook ran, but its result cannot be kept: ${messageOf(error)}`, true);
  }
  const { attempt, fire } = lease.record;
  const { draft, dropped } = chainOf(store, lease, result.rewakes ?? []);
  return {
    status: 'fired',
    outcome: { attempt, cause: fire.cause, result: { ...result }, dropped: dropped[0] && dropped },
    nextDue: result.done ? undefined : nextCronFire(store, lease),
    chain: draft,
  };
}

/** The rule for steps: an error is retried, and an unknown outcome only if the hook is idempotent. */
export function afterFailure(
  store: ClockAndSettings,
  lease: RewakeLease,
  failure: Failure & { error: string },
  idempotent: boolean,
): Settlement {
  const { rewakeRetries, rewakeRetryDelay } = store.settings;
  const { fire } = lease.record;
  const isUnknown = failure.kind === 'unknown' || undefined;
  const failures = (fire.failures ?? 0) + 1;
  const mayRetry = failure.kind === 'retry' || (isUnknown && idempotent);
  if (!mayRetry || failures > rewakeRetries) return giveUp(store, lease, failure.error, isUnknown);
  const delay = (failure.kind === 'retry' ? failure.delay : undefined) ?? rewakeRetryDelay;
  return {
    again: {
      due: Math.round(store.now() + delay),
      fire: { ...fire, failures, isUnknown, missing: undefined },
    },
    outcome: outcomeOfError(lease, failure.error, isUnknown),
  };
}
