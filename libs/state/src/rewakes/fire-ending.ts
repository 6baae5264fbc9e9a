import {
  type FireOutcome,
  boundedJson,
  cronOfTrigger,
  messageOf,
  parseInput,
  rewakeSpecSchema,
  toMillis,
} from '@tickwright/core';
import { type Failure, type HookResult, failed } from '@tickwright/runtime';
import { type ClockAndSettings, type EnvelopeDraft, draftEnvelope } from './envelope-draft.ts';
import type { Fire, Firing } from './envelope-record.ts';

/** What becomes of a fire: it is made again, later or on another worker, or it is over. */
export type FireEnding =
  | { again: { due: number; fire: Fire }; outcome?: FireOutcome }
  | {
      status: 'fired' | 'failed' | 'dropped';
      outcome: FireOutcome;
      nextDue?: number;
      chain?: EnvelopeDraft;
    };

/** Counted from now, so that the ticks of a downtime make one fire. */
function nextCronFire(clock: ClockAndSettings, { record, body }: Firing): number | undefined {
  const { trigger, maxAttempts, timeout } = body;
  if (!('cron' in trigger) || record.attempt >= maxAttempts) return undefined;
  const next = cronOfTrigger(trigger).next(Math.max(clock.now(), record.fire.dueAt));
  return next <= record.firstScheduledAt + toMillis(timeout) ? next : undefined;
}

export function outcomeOfError({ record }: Firing, error: string, isUnknown?: boolean): FireOutcome {
  return {
    attempt: record.attempt,
    cause: record.fire.cause,
    error: failed('', error).error,
    outcomeUnknown: isUnknown || undefined,
  };
}

/** A cron goes on to its next tick, as a task does after a failed run. */
export function giveUp(
  clock: ClockAndSettings,
  firing: Firing,
  error: string,
  isUnknown?: boolean,
): FireEnding {
  return {
    status: 'failed',
    outcome: outcomeOfError(firing, error, isUnknown),
    nextDue: nextCronFire(clock, firing),
  };
}

export function afterResult(clock: ClockAndSettings, firing: Firing, result: HookResult): FireEnding {
  const { maxOutputBytes, maxDepth } = clock.settings;
  try {
    boundedJson(result, ['result'], { bytes: maxOutputBytes, depth: maxDepth });
  } catch (error) {
    return giveUp(clock, firing, `the hook ran, but its result cannot be kept: ${messageOf(error)}`, true);
  }
  const { attempt, fire } = firing.record;
  const { draft, dropped } = chainOf(clock, firing, result.rewakes ?? []);
  return {
    status: 'fired',
    outcome: { attempt, cause: fire.cause, result: { ...result }, dropped: dropped[0] && dropped },
    nextDue: result.done ? undefined : nextCronFire(clock, firing),
    chain: draft,
  };
}

/** The rule for steps: an error is retried, and an unknown outcome only if the hook is idempotent. */
export function afterFailure(
  clock: ClockAndSettings,
  firing: Firing,
  failure: Failure & { error: string },
  idempotent: boolean,
): FireEnding {
  const { rewakeRetries, rewakeRetryDelay } = clock.settings;
  const { fire } = firing.record;
  const isUnknown = failure.kind === 'unknown' || undefined;
  const failures = (fire.failures ?? 0) + 1;
  const mayRetry = failure.kind === 'retry' || (isUnknown && idempotent);
  if (!mayRetry || failures > rewakeRetries) return giveUp(clock, firing, failure.error, isUnknown);
  const delay = (failure.kind === 'retry' ? failure.delay : undefined) ?? rewakeRetryDelay;
  return {
    again: {
      due: Math.round(clock.now() + delay),
      fire: { ...fire, failures, isUnknown, missing: undefined },
    },
    outcome: outcomeOfError(firing, failure.error, isUnknown),
  };
}

type Dropped = NonNullable<FireOutcome['dropped']>[number];

interface Chain {
  draft?: EnvelopeDraft;
  dropped: Dropped[];
}

function draftLink(
  clock: ClockAndSettings,
  { record, body }: Firing,
  given: unknown,
): EnvelopeDraft | Dropped {
  const { owner, runtime, pool, hookId, firstScheduledAt, since, fire } = record;
  const attempt = record.attempt + 1;
  try {
    const spec = parseInput(rewakeSpecSchema, given);
    if ('cron' in spec.trigger)
      return { reason: 'chained_cron', message: 'a chained rewake cannot be a cron' };
    if (attempt > spec.maxAttempts)
      return {
        reason: 'max_attempts',
        message: `attempt ${attempt} is past maxAttempts, ${spec.maxAttempts}`,
      };
    // The chain's own `since` stays, or an event that came between the last one and this fire would be lost.
    const used = fire.event ? [...(record.used ?? []), fire.event] : record.used;
    return draftEnvelope(
      clock,
      { owner, runtime, pool, hookId, attempt, firstScheduledAt, since, used },
      body,
      spec,
    );
  } catch (error) {
    return { reason: 'invalid_spec', message: messageOf(error) };
  }
}

/** What becomes of the rewakes that a refire returned. Envelopes must not multiply, so at most one is armed. */
function chainOf(clock: ClockAndSettings, firing: Firing, specs: readonly unknown[]): Chain {
  if (specs.length === 0) return { dropped: [] };
  if (firing.record.kind === 'cron')
    return { dropped: [{ reason: 'cron_fire', message: 'the fire of a cron rewake chains none' }] };
  const link = draftLink(clock, firing, specs[0]);
  const surplus =
    specs.length > 1
      ? [
          {
            reason: 'one_per_fire',
            message: `a fire chains only its first rewake, and returned ${specs.length}`,
          },
        ]
      : [];
  return 'reason' in link ? { dropped: [link, ...surplus] } : { draft: link, dropped: surplus };
}
