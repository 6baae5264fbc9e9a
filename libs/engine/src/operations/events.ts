import {
  type EventInput,
  SYSTEM_OWNER,
  TickwrightError,
  type WebhookReceipt,
  actingFor,
  descend,
  formatBytes,
  formatDuration,
  parseInput,
  webhookBodySchema,
} from '@tickwright/core';
import {
  type FanOut,
  type Idempotency,
  type StoredEvent,
  acceptEvent,
  continueFanOut,
  copyEvent,
  draftEvent,
  endCopying,
  loadEvent,
  loadPayload,
} from '@tickwright/state';
import type { CommitOptions } from '../store/group-commit.ts';
import { type Store, digestOf, inPages } from '../store/store.ts';
import type { Request } from './request.ts';

export async function sendEvent(
  { store, caller, once }: Request,
  input: EventInput,
): Promise<{ matched: number }> {
  const draft = draftEvent(input, caller, store.settings);
  draft.event.lineage = descend(caller.cause, store.now(), store.settings);
  const { matched } = await publish(store, draft, once);
  return { matched };
}

/** For a body whose signature has been checked. Its key alone tells a repeat. */
export function acceptWebhook(
  store: Store,
  body: unknown,
  key?: string,
  window = store.settings.eventAge,
): Promise<WebhookReceipt> {
  const { owner, ...input } = parseInput(webhookBodySchema, body);
  const once =
    key === undefined ? undefined : { key: `webhook:${digestOf(key)}`, fingerprint: 'webhook', window };
  return publish(store, draftEvent(input, actingFor({ role: 'admin' }, owner), store.settings), once);
}

/**
 * Rewakes are placed by runtime id, so any partition may hold a match. One of them decides whether the event is new.
 * A repeat goes through the others again, which completes a first try that failed half way.
 */
async function publish(store: Store, draft: StoredEvent, once?: Idempotency): Promise<WebhookReceipt> {
  const { owner } = draft.event;
  const { systemEventBytes, ownerEventBytes, eventAge } = store.settings;
  const cap = owner === SYSTEM_OWNER ? systemEventBytes : ownerEventBytes;
  const home = store.partitionFor(once?.key ?? owner);
  const token = store.newToken();
  const first = await store.commit(
    acceptEvent,
    home,
    { ...draft, token, cap, needsCopies: store.partitions > 1 },
    { ...optionsOf(draft), once: once && { ...once, owner } },
  );
  if ('refused' in first) {
    throw new TickwrightError(
      'quota_exceeded',
      `the stored events of ${owner} would pass the limit of ${formatBytes(cap)}; each makes room ${formatDuration(eventAge)} after it was sent`,
    );
  }

  const { id } = first;
  const idempotentReplay = first.token !== token;
  const stored = idempotentReplay && store.partitions > 1 ? await readBack(store, home, id) : draft;
  const [here, elsewhere] = await Promise.all([
    first.hasMore ? finishFanOut(store, home, id) : first.matched,
    stored && store.partitions > 1 ? copyToOthers(store, home, { ...stored, id }) : 0,
  ]);
  return { matched: here + elsewhere, idempotentReplay };
}

/** The commits for one type and key keep their order. */
function optionsOf({ event }: StoredEvent): CommitOptions {
  return { record: `${event.type} ${event.key}`, admitsWork: true };
}

/** Returns how many it woke in the other partitions. */
async function copyToOthers(store: Store, home: number, copy: StoredEvent & { id: string }): Promise<number> {
  const others = store.allPartitions().filter((partition) => partition !== home);
  const counts = await Promise.all(
    others.map(async (partition) => {
      const { hasMore, matched } = await store.commit(copyEvent, partition, copy, optionsOf(copy));
      return hasMore ? finishFanOut(store, partition, copy.id) : matched;
    }),
  );
  store.followUp(store.commit(endCopying, home, copy.id), 'an event could not be marked as copied');
  return counts.reduce((total, count) => total + count);
}

/** A redelivery may come after the event has expired, too late to complete it. */
export async function finishCopying(store: Store, home: number, id: string): Promise<void> {
  const stored = await readBack(store, home, id);
  if (stored) await copyToOthers(store, home, { ...stored, id });
}

/** A repeat may carry another body, and only the first may be copied. */
function readBack(store: Store, partition: number, id: string): Promise<StoredEvent | undefined> {
  return store.view(partition, (reader) => {
    const [event, payload] = [loadEvent(reader, id), loadPayload(reader, id)];
    return event && payload !== undefined ? { event, payload } : undefined;
  });
}

/** Hands an event to the rest of its listeners and tasks in one partition, and returns how many it woke there in all. */
export async function finishFanOut(store: Store, partition: number, id: string): Promise<number> {
  let fanOut: FanOut = { matched: 0 };
  await inPages(async () => {
    const owner = fanOut.needsRoom;
    const isOutOfRoom = owner !== undefined && !(await store.room.make(partition, { owner, bytes: 1 }));
    const page = { id, outOfRoom: isOutOfRoom ? owner : undefined };
    return (fanOut = await store.commit(continueFanOut, partition, page, { record: id }));
  });
  return fanOut.matched;
}
