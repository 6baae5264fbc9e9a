import { type FireOutcome, messageOf, parseInput, rewakeSpecSchema } from '@tickwright/core';
import type { RewakeLease } from './claim-rewake.ts';
import { type ClockAndSettings, type EnvelopeDraft, draftEnvelope } from './envelope-draft.ts';

type Dropped = NonNullable<FireOutcome['dropped']>[number];

export interface Chain {
  draft?: EnvelopeDraft;
  dropped: Dropped[];
}

function draftLink(
  store: ClockAndSettings,
  { record, body }: RewakeLease,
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
      store,
      { owner, runtime, pool, hookId, attempt, firstScheduledAt, since, used },
      body,
      spec,
    );
  } catch (error) {
    return { reason: 'invalid_spec', message: messageOf(error) };
  }
}

/** What becomes of the rewakes that a refire returned. Envelopes must not multiply, so at most one is armed. */
export function chainOf(store: ClockAndSettings, lease: RewakeLease, specs: readonly unknown[]): Chain {
  if (specs.length === 0) return { dropped: [] };
  if (lease.record.kind === 'cron')
    return { dropped: [{ reason: 'cron_fire', message: 'the fire of a cron rewake chains none' }] };
  const link = draftLink(store, lease, specs[0]);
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
