import type { Change } from '../change/change.ts';
import { tallyOf } from '../change/ranges.ts';
import { createdAtOf, microsOf } from '../ids.ts';
import { LEEWAY, withinQuota } from '../storage/budget.ts';
import { deliver } from '../work/outbox.ts';
import { type Listener, handOver, hearsOwner, loadEventWait, namesOf, stopListening } from './event-waits.ts';
import {
  type EventHeader,
  type StoredEvent,
  channelOf,
  expireEvents,
  holdEvent,
  keepEvent,
  loadEvent,
} from './stored-events.ts';

// A new event is handed to its listeners a page at a time. The place reached is kept with the event, so that any
// process can go on from it. A waiter that comes later finds the event in the store.

export interface FanOut {
  /** How many it has woken in this partition so far. */
  matched: number;
  hasMore?: true;
}

/** A caller that gets another's token was a repeat. */
export type Arrival = FanOut & { id: string; token: string };

interface Progress {
  /** An id from the moment at which the event arrived in this partition. */
  ticket: string;
  audience: number;
  after?: string;
  matched: number;
}

const PAGE_SIZE = 100;

/** Stores an event in the partition that decides whether it is new, if its owner has room. */
export function acceptEvent(
  change: Change,
  draft: StoredEvent & { token: string; cap: number },
): Arrival | { refused: 'full' } {
  const { event, token, cap } = draft;
  const [bytes, ceiling] = [tallyOf(change.keys.eventBytes, event.owner), cap - event.bytes + 1];
  // Workers expire events, but there may be none.
  if (!change.peek(() => change.isBelow(bytes, ceiling))) expireEvents(change);
  if (!change.isBelow(bytes, ceiling)) return { refused: 'full' };
  const id = change.newId('event');
  // The runs that wait for it may be what holds the owner's bytes.
  const leeway = ({ matched }: FanOut): number => (matched > 0 ? LEEWAY : 1);
  return { ...withinQuota(change, event.owner, () => arrive(change, id, draft), leeway), id, token };
}

/** Stores it in another partition, unless an earlier try has. */
export function copyEvent(change: Change, draft: StoredEvent & { id: string }): FanOut {
  const { id } = draft;
  const isNew = !loadEvent(change, id) && createdAtOf(id) > change.now - change.settings.eventAge;
  return isNew ? arrive(change, id, draft) : continueFanOut(change, id);
}

function arrive(change: Change, id: string, draft: StoredEvent): FanOut {
  keepEvent(change, id, draft);
  holdEvent(change, id, 1);
  return wakePage(change, id, draft.event, { ticket: change.newId('ticket'), audience: 0, matched: 0 });
}

export function continueFanOut(change: Change, id: string): FanOut {
  const [ticket, audience = 1, after, matched = 0] = ['ticket', 'audience', 'after', 'matched'].map((field) =>
    change.field(change.keys.event + id, field),
  );
  const event = loadEvent(change, id);
  if (ticket === undefined || !event) return { matched: Number(matched) };
  return wakePage(change, id, event, {
    ticket,
    audience: Number(audience) - 1,
    after,
    matched: Number(matched),
  });
}

function wakePage(change: Change, id: string, event: EventHeader, progress: Progress): FanOut {
  const { keys } = change;
  const key = keys.event + id;
  const { ticket } = progress;
  let { matched } = progress;
  for (const [index, audience] of event.audiences.entries()) {
    if (index < progress.audience) continue;
    const channel = channelOf(audience, event);
    const after = (index === progress.audience && progress.after) || channel;
    const page = change.members(keys.listeners, { min: `(${after}`, max: `(${channel}~`, limit: PAGE_SIZE });
    for (const entry of page) {
      const waiter = entry.slice(entry.lastIndexOf('\t') + 1);
      const wait = loadEventWait(change, waiter);
      if (!wait || 'event' in wait || !hears(change, waiter, wait, { id, event, ticket })) continue;
      stopListening(change, wait);
      handOver(change, waiter, id);
      deliver(change, wait.pool, waiter);
      matched += 1;
    }
    if (page.length < PAGE_SIZE) continue;
    const place = { ticket, audience: String(index + 1), after: page.at(-1), matched: String(matched) };
    for (const [field, value] of Object.entries(place)) change.setField(key, field, value);
    change.addMember(keys.eventsFanningOut, id, change.now);
    return { matched, hasMore: true };
  }
  change.setField(key, 'matched', String(matched));
  for (const field of ['ticket', 'audience', 'after']) change.setField(key, field, undefined);
  change.removeMember(keys.eventsFanningOut, id);
  holdEvent(change, id, -1);
  return { matched };
}

function hears(
  change: Change,
  waiter: string,
  listener: Listener,
  { id, event, ticket }: { id: string; event: EventHeader; ticket: string },
): boolean {
  const { deadline, since = 0, used, runtime } = listener;
  const arrivedAt = Math.max(microsOf(ticket), microsOf(id)) / 1000;
  return (
    since <= arrivedAt &&
    !used?.includes(id) &&
    (!event.fromOwner || hearsOwner(waiter, listener)) &&
    (event.runtimes?.some((listed) => namesOf(runtime).includes(listed)) ?? true) &&
    !change.hasCome(deadline + 1)
  );
}
