import type { Lineage } from '@tickwright/core';
import type { Change, Reader } from '../change/change.ts';
import { parseOptional } from '../columns.ts';
import { createdAtOf } from '../ids.ts';
import { charge } from '../storage/charges.ts';

// Each partition has its own copy of an event, under the same id. Its payload outlives the event's age for as long as
// a waiter holds it: `holders` counts those, the store and the fan-out.
//
// A channel is `audience \t type \t key \t`, where the audience is an owner, or `*` and a kind of work for every
// owner's. The index sorts `channel runtime \t id`, with `*` for any runtime, so a look-up reads only its matches.
// An event sent with its owner's own rights has `!` before the runtime, so that it cannot crowd out another.

export interface EventHeader {
  owner: string;
  type: string;
  key: string;
  audiences: string[];
  runtimes?: readonly string[];
  /** Sent with the owner's own rights, so it wakes only those rewakes that say `fromOwner`. */
  fromOwner?: true;
  /** Set if a run sent it. */
  lineage?: Lineage;
  /** What it counts against its owner's cap. */
  bytes: number;
}

export interface StoredEvent {
  event: EventHeader;
  /** As JSON text. */
  payload: string;
}

const EXPIRY_PAGE = 200;

export function channelOf(audience: string, { type, key }: { type: string; key: string }): string {
  return `${audience}\t${type}\t${key}\t`;
}

export function indexPrefixOf(channel: string, runtime: string, fromOwner: boolean | undefined): string {
  return `${channel}${fromOwner ? '!' : ''}${runtime}\t`;
}

function entriesOf(id: string, event: EventHeader): string[] {
  const { audiences, runtimes = ['*'], fromOwner } = event;
  return audiences.flatMap((audience) =>
    runtimes.map((runtime) => indexPrefixOf(channelOf(audience, event), runtime, fromOwner) + id),
  );
}

export function loadEvent(reader: Reader, id: string): EventHeader | undefined {
  return parseOptional(reader.field(reader.keys.event + id, 'event'));
}

/** It never changes. Undefined once no waiter holds it and the event has expired. */
export function loadPayload(reader: Reader, id: string): string | undefined {
  return reader.peek(() => reader.get(reader.keys.eventPayload + id));
}

/** A positive number holds the event, and a negative one lets it go. */
export function holdEvent(change: Change, id: string, holders: number): void {
  const { event, eventPayload } = change.keys;
  change.tally(event + id, 'holders', holders, [event + id, eventPayload + id]);
}

export function keepEvent(change: Change, id: string, { event, payload }: StoredEvent): void {
  const { keys } = change;
  change.setField(keys.event + id, 'event', JSON.stringify(event));
  change.set(keys.eventPayload + id, payload);
  holdEvent(change, id, 1);
  for (const entry of entriesOf(id, event)) change.addMember(keys.storedEvents, entry);
  change.addMember(keys.eventExpiries, id, createdAtOf(id));
  change.tally(keys.eventBytes, event.owner, event.bytes);
  charge(change, event.owner, 'events', event.bytes);
}

/** Takes an event out of the store, and gives its owner the bytes back. */
export function dropEvent(change: Change, id: string): void {
  const { keys } = change;
  const [score, event] = [change.score(keys.eventExpiries, id), loadEvent(change, id)];
  if (score === undefined || !event) return;
  for (const entry of entriesOf(id, event)) change.removeMember(keys.storedEvents, entry);
  change.tally(keys.eventBytes, event.owner, -event.bytes);
  charge(change, event.owner, 'events', -event.bytes);
  change.removeMember(keys.eventExpiries, id);
  change.removeMember(keys.eventsToCopy, id);
  holdEvent(change, id, -1);
}

/** Drops a page of events that are past their age, and says whether there may be more. */
export function expireEvents(change: Change): boolean {
  const { keys, settings, now } = change;
  const expired = change.peek(() =>
    change.scored(keys.eventExpiries, { max: now - settings.eventAge, limit: EXPIRY_PAGE }),
  );
  for (const [id] of expired) dropEvent(change, id);
  return expired.length === EXPIRY_PAGE;
}
