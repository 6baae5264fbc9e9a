import type { Change } from '../change/change.ts';
import { tallyOf } from '../change/ranges.ts';
import { parseOptional } from '../columns.ts';
import { createdAtOf, microsOf } from '../ids.ts';
import { LEEWAY, withinQuota } from '../storage/budget.ts';
import { loadWholeTask } from '../tasks/task-record.ts';
import { deliver } from '../work/outbox.ts';
import { answerEvent } from './event-runs.ts';
import {
  type Listener,
  handOver,
  hearsOwner,
  loadEventWait,
  namesOf,
  stopListening,
  workOfWaiter,
} from './event-waits.ts';
import {
  type EventHeader,
  type StoredEvent,
  channelOf,
  expireEvents,
  holdEvent,
  keepEvent,
  loadEvent,
  loadPayload,
} from './stored-events.ts';
import { tasksTriggeredBy } from './trigger-index.ts';

// A new event is handed to its listeners, and then to the tasks that it starts, a page at a time. The place reached is kept with the event, so that any
// process can go on from it. A waiter that comes later finds the event in the store.

export interface FanOut {
  /** How many it has woken in this partition so far. */
  matched: number;
  hasMore?: true;
  /** The owner of the next task, whose history is to give way first. */
  needsRoom?: string;
}

type Rest = Omit<FanOut, 'matched'>;

/** A caller that gets another's token was a repeat. */
export type Arrival = FanOut & { id: string; token: string };

interface Progress {
  /** An id from the moment at which the event arrived in this partition. */
  ticket: string;
  /** The one whose listeners come next. Past the last, the tasks do. */
  audience: number;
  after?: string;
  matched: number;
}

const PAGE_SIZE = 100;
const TASKS_PER_PAGE = 25;
const PAYLOAD_BYTES_PER_PAGE = 1024 * 1024;

/** Stores an event in the partition that decides whether it is new, if its owner has room. */
export function acceptEvent(
  change: Change,
  draft: StoredEvent & { token: string; cap: number; needsCopies?: boolean },
): Arrival | { refused: 'full' } {
  const { event, token, cap } = draft;
  const [bytes, ceiling] = [tallyOf(change.keys.eventBytes, event.owner), cap - event.bytes + 1];
  // Workers expire events, but there may be none.
  if (!change.peek(() => change.isBelow(bytes, ceiling))) expireEvents(change);
  if (!change.isBelow(bytes, ceiling)) return { refused: 'full' };
  const id = change.newId('event');
  if (draft.needsCopies) change.addMember(change.keys.eventsToCopy, id, change.now);
  // The runs that wait for it may be what holds the owner's bytes.
  const leeway = ({ matched }: FanOut): number => (matched > 0 ? LEEWAY : 1);
  return { ...withinQuota(change, event.owner, () => arrive(change, id, draft), leeway), id, token };
}

/** Stores it in another partition, unless an earlier try has. */
export function copyEvent(change: Change, draft: StoredEvent & { id: string }): FanOut {
  const { id } = draft;
  const isNew = !loadEvent(change, id) && createdAtOf(id) > change.now - change.settings.eventAge;
  return isNew ? arrive(change, id, draft) : continueFanOut(change, { id });
}

/** Every partition has the event now. Until then, a worker copies it if its sender seems to have died. */
export function endCopying(change: Change, id: string): void {
  change.removeMember(change.keys.eventsToCopy, id);
}

function arrive(change: Change, id: string, draft: StoredEvent): FanOut {
  keepEvent(change, id, draft);
  holdEvent(change, id, 1);
  return handOutPage(change, id, draft.event, { ticket: change.newId('ticket'), audience: 0, matched: 0 });
}

/** The tasks of the owner `outOfRoom` are skipped if it is still at its storage quota. */
export function continueFanOut(
  change: Change,
  { id, outOfRoom }: { id: string; outOfRoom?: string },
): FanOut {
  const [ticket, audience = 1, after, matched = 0] = ['ticket', 'audience', 'after', 'matched'].map((field) =>
    change.field(change.keys.event + id, field),
  );
  const event = loadEvent(change, id);
  if (ticket === undefined || !event) return { matched: Number(matched) };
  const progress = { ticket, audience: Number(audience) - 1, after, matched: Number(matched) };
  return handOutPage(change, id, event, progress, outOfRoom);
}

function handOutPage(
  change: Change,
  id: string,
  event: EventHeader,
  progress: Progress,
  outOfRoom?: string,
): FanOut {
  const { keys } = change;
  const key = keys.event + id;
  const rest =
    wakeListeners(change, id, event, progress) ?? startTasks(change, id, event, progress, outOfRoom);
  const { ticket, audience, after, matched } = progress;
  const place = { ticket, audience: String(audience + 1), after };
  for (const [field, value] of Object.entries(place)) change.setField(key, field, rest && value);
  change.setField(key, 'matched', String(matched));
  if (rest) change.addMember(keys.eventsFanningOut, id, change.now);
  else {
    change.removeMember(keys.eventsFanningOut, id);
    holdEvent(change, id, -1);
  }
  return { matched, ...rest };
}

/** Moves `progress` on, and returns undefined once there are no more. */
function wakeListeners(change: Change, id: string, event: EventHeader, progress: Progress): Rest | undefined {
  for (const audience of event.audiences.slice(progress.audience)) {
    const channel = channelOf(audience, event);
    const range = { min: `(${progress.after ?? channel}`, max: `(${channel}~`, limit: PAGE_SIZE };
    const page = change.members(change.keys.listeners, range);
    for (const entry of page) {
      const waiter = entry.slice(entry.lastIndexOf('\t') + 1);
      const wait = loadEventWait(change, waiter);
      if (!wait || 'event' in wait || !hears(change, waiter, wait, { id, event, ticket: progress.ticket }))
        continue;
      stopListening(change, wait);
      handOver(change, waiter, id);
      deliver(change, wait.pool, workOfWaiter(waiter));
      progress.matched += 1;
    }
    progress.after = page[PAGE_SIZE - 1];
    if (progress.after !== undefined) return { hasMore: true };
    progress.audience += 1;
  }
  return undefined;
}

/** The same for the tasks that listened when the event arrived. Each of their runs has its own copy of the payload. */
function startTasks(
  change: Change,
  id: string,
  event: EventHeader,
  progress: Progress,
  outOfRoom?: string,
): Rest | undefined {
  const limit = Math.max(1, Math.min(TASKS_PER_PAGE, Math.floor(PAYLOAD_BYTES_PER_PAGE / event.bytes)));
  const ids = tasksTriggeredBy(change, event, progress.after ?? '', limit).filter(
    (task) => microsOf(task) < microsOf(progress.ticket),
  );
  if (ids.length === 0) return undefined;
  const arrived = { event, input: parseOptional(loadPayload(change, id)), outOfRoom };
  for (const task of ids.flatMap((each) => loadWholeTask(change, each) ?? [])) {
    const answer = answerEvent(change, task, arrived);
    if (answer === 'needs room') return { hasMore: true, needsRoom: task.record.owner };
    if (answer === 'run') progress.matched += 1;
    progress.after = task.id;
  }
  return ids.length === limit ? { hasMore: true } : undefined;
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
