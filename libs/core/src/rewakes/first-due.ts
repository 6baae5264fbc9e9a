import { type Cron, parseCron } from '../cron/index.ts';
import { fieldError } from '../errors.ts';
import { formatDuration, toInstant, toMillis } from '../input/time.ts';
import type { CheckedSpec } from './rewake-spec.ts';

export function cronOfTrigger({ cron, zone }: { cron: string; zone?: string }): Cron {
  return parseCron(cron, zone, { cron: 'trigger.cron', timezone: 'trigger.zone' });
}

/** When a new envelope fires if no event comes: at an instant, or so long after Redis stores it. */
export type FirstDue = { at: number } | { after: number };

export function firstDueOf({ trigger, timeout }: CheckedSpec, now: number): FirstDue {
  if ('delay' in trigger) return { after: toMillis(trigger.delay) };
  if ('event' in trigger) return { after: toMillis(timeout) };
  const at = cronOfTrigger(trigger).next(now);
  if (at - now <= toMillis(timeout)) return { at };
  throw fieldError(
    'invalid_request',
    'timeout',
    `${timeout} ends before the cron's first fire, at ${toInstant(at)}; give at least ${formatDuration(at - now)}`,
  );
}
