import {
  type Caller,
  type EventInput,
  SYSTEM_OWNER,
  type Settings,
  boundedJson,
  byteLength,
  fieldError,
  ownerOf,
} from '@tickwright/core';
import type { StoredEvent } from './stored-events.ts';

/** What Redis spends on an event, and on each of its index entries, beside their text. */
const RECORD_BYTES = 400;
const ENTRY_BYTES = 100;

const EVERY_REWAKE = '*rewake';
export const EVERY_RUN = '*run';

function audiencesOf(caller: Caller, broadcast = false): string[] {
  if (broadcast && caller.role !== 'admin')
    throw fieldError('forbidden', 'broadcast', 'takes an admin key or the webhook; remove it');
  if (broadcast) return [EVERY_REWAKE, EVERY_RUN];
  const owner = ownerOf(caller);
  // Hooks are the operator's code, so the operator's events reach them whoever they were armed for.
  return owner === SYSTEM_OWNER && caller.role !== 'owner' ? [owner, EVERY_REWAKE] : [owner];
}

export function draftEvent(input: EventInput, caller: Caller, settings: Settings): StoredEvent {
  const { eventType: type, eventKey: key } = input;
  const { runtimes } = caller;
  const audiences = audiencesOf(caller, input.broadcast);
  const limit = { bytes: settings.maxEventBytes, depth: settings.maxDepth };
  const payload = boundedJson(input.payload ?? {}, ['payload'], limit);
  const entries = audiences.length * (runtimes?.length ?? 1);
  const bytes = RECORD_BYTES + byteLength(payload) + entries * (ENTRY_BYTES + byteLength(type + key));
  const fromOwner = caller.role === 'owner' || undefined;
  return { event: { owner: ownerOf(caller), type, key, audiences, runtimes, fromOwner, bytes }, payload };
}
