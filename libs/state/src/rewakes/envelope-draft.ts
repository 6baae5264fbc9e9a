import {
  type CheckedSpec,
  type FirstDue,
  type Settings,
  boundedJson,
  cronOfTrigger,
  firstDueOf,
} from '@tickwright/core';
import type { EnvelopeBody, EnvelopeRecord } from './envelope-record.ts';

export interface ClockAndSettings {
  settings: Settings;
  now(): number;
}

type Identity = Pick<EnvelopeRecord, 'name' | 'owner' | 'runtime' | 'pool' | 'hookId' | 'attempt'> &
  Partial<Pick<EnvelopeRecord, 'firstScheduledAt' | 'since' | 'used'>>;

type Frozen = Omit<EnvelopeBody, keyof CheckedSpec>;

/** An envelope that passed every check and is ready to be stored. */
export interface EnvelopeDraft {
  record: Identity & Pick<EnvelopeRecord, 'kind' | 'about'>;
  body: string;
  due: FirstDue;
  event?: { type: string; key: string; fromOwner?: boolean };
}

function checkSizes(body: EnvelopeBody, settings: Settings): void {
  const limits = [
    ['payload', settings.maxRewakeBytes],
    ['toolInput', settings.maxOutputBytes],
    ['toolOutput', settings.maxOutputBytes],
    ['correlation', settings.maxCorrelationBytes],
  ] as const;
  for (const [field, bytes] of limits) boundedJson(body[field], [field], { bytes, depth: settings.maxDepth });
}

/** Checks a spec against the clock and the limits, for a first envelope and a chained one alike. */
export function draftEnvelope(
  store: ClockAndSettings,
  identity: Identity,
  frozen: Frozen,
  spec: CheckedSpec,
): EnvelopeDraft {
  const { hookEvent, toolName, toolInput, toolOutput, correlation } = frozen;
  const { trigger, maxAttempts, timeout, payload = {}, reason } = spec;
  const due = firstDueOf(spec, store.now());
  const body: EnvelopeBody = {
    hookEvent,
    toolName,
    toolInput,
    toolOutput,
    correlation,
    trigger: 'cron' in trigger ? { ...trigger, zone: cronOfTrigger(trigger).timezone } : trigger,
    maxAttempts,
    timeout,
    payload,
    reason,
  };
  checkSizes(body, store.settings);
  const kind = 'delay' in trigger ? 'delay' : 'cron' in trigger ? 'cron' : 'event';
  const about = JSON.stringify({ hookId: identity.hookId, hookEvent, toolName, correlation }).slice(1, -1);
  return {
    record: { ...identity, kind, about },
    body: JSON.stringify(body),
    due,
    event: 'event' in trigger ? { ...trigger.event, fromOwner: trigger.fromOwner } : undefined,
  };
}
