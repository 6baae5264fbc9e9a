import { splitRuntimeId } from '@tickwright/core';
import type { StepPath } from '@tickwright/runtime';
import type { Change, Reader } from '../change/change.ts';
import { parseOptional } from '../columns.ts';
import { idFloor, kindOf } from '../ids.ts';
import { channelOf, holdEvent, indexPrefixOf } from './stored-events.ts';

// A step or a rewake waits for one event at a time, and is handed at most one. It keeps its own timer for the deadline.
// Those that still listen are sorted as `channel ticket \t id`, where a ticket gives the order in which they came.

export interface Waiter {
  id: string;
  pool: string;
  owner: string;
  runtime: string;
  type: string;
  key: string;
  /** Events count from this time on, except the `used` ones. */
  since: number;
  used?: string[];
  deadline: number;
  /** A rewake hears what its owner sends only if it says so. */
  fromOwner?: boolean;
}

export interface Listener extends Pick<Waiter, 'pool' | 'runtime' | 'deadline' | 'used' | 'fromOwner'> {
  since?: number;
  entries: string[];
}

export type EventWait = Listener | { event: string };

/** A run has one step at a time, but may have several parts. */
export function waiterOfStep(runId: string, path: StepPath): string {
  return path.includes('.') ? `${runId} ${path}` : runId;
}

/** The id of the run or the rewake. */
export function workOfWaiter(waiter: string): string {
  return waiter.split(' ', 1)[0] ?? waiter;
}

export function loadEventWait(reader: Reader, id: string): EventWait | undefined {
  return parseOptional(reader.field(reader.keys.waits, id));
}

/** The id of the event that the waiter has been handed. */
export function eventFor(reader: Reader, id: string): string | undefined {
  const wait = loadEventWait(reader, id);
  return wait && 'event' in wait ? wait.event : undefined;
}

/** What a key may list to reach this runtime. */
export function namesOf(runtime: string): string[] {
  return [...new Set([splitRuntimeId(runtime).base, runtime])];
}

export function hearsOwner(id: string, { fromOwner }: Pick<Waiter, 'fromOwner'>): boolean {
  return fromOwner === true || kindOf(id) !== 'rewake';
}

function channelsOf(waiter: Waiter): string[] {
  return [waiter.owner, `*${kindOf(waiter.id)}`].map((audience) => channelOf(audience, waiter));
}

function oldestStoredMatch(change: Change, waiter: Waiter): string | undefined {
  const { used = [], since } = waiter;
  const floor = idFloor('event', Math.max(since, change.now - change.settings.eventAge));
  const senders = hearsOwner(waiter.id, waiter) ? [false, true] : [false];
  const prefixes = channelsOf(waiter).flatMap((channel) =>
    ['*', ...namesOf(waiter.runtime)].flatMap((runtime) =>
      senders.map((fromOwner) => indexPrefixOf(channel, runtime, fromOwner)),
    ),
  );
  const ids = prefixes.flatMap((prefix) =>
    change
      .members(change.keys.storedEvents, {
        min: `[${prefix}${floor}`,
        max: `(${prefix}~`,
        limit: used.length + 1,
      })
      .map((entry) => entry.slice(prefix.length)),
  );
  return ids.filter((id) => !used.includes(id)).sort()[0];
}

export function handOver(change: Change, id: string, event: string): void {
  holdEvent(change, event, 1);
  change.setField(change.keys.waits, id, JSON.stringify({ event } satisfies EventWait));
}

export function stopListening(change: Change, { entries }: Listener): void {
  for (const entry of entries) change.removeMember(change.keys.listeners, entry);
}

/** Returns the id of the oldest stored match, which the waiter now holds. With none, it listens until its deadline. */
export function awaitEvent(change: Change, waiter: Waiter): string | undefined {
  const { id, pool, runtime, deadline, since, used, fromOwner } = waiter;
  const stored = oldestStoredMatch(change, waiter);
  if (stored !== undefined) {
    handOver(change, id, stored);
    return stored;
  }
  const ticket = change.newId('ticket');
  const entries = channelsOf(waiter).map((channel) => `${channel}${ticket}\t${id}`);
  for (const entry of entries) change.addMember(change.keys.listeners, entry);
  change.setField(
    change.keys.waits,
    id,
    JSON.stringify({ entries, pool, runtime, deadline, since, used, fromOwner } satisfies Listener),
  );
  return undefined;
}

/** Afterwards no event can come, and the payload of one that did is let go. */
export function endEventWait(change: Change, id: string): void {
  const wait = loadEventWait(change, id);
  if (!wait) return;
  if ('event' in wait) holdEvent(change, wait.event, -1);
  else stopListening(change, wait);
  change.setField(change.keys.waits, id, undefined);
}
