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
  loadEvent,
  loadPayload,
} from '@tickwright/state';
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
  const options = { record: `${draft.event.type} ${draft.event.key}`, admitsWork: true };
  const first = await store.commit(
    acceptEvent,
    home,
    { ...draft, token, cap },
    { ...options, once: once && { ...once, owner } },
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
  const counts = await Promise.all(
    store.allPartitions().map(async (partition) => {
      const fanOut =
        partition === home
          ? first
          : stored && (await store.commit(copyEvent, partition, { ...stored, id }, options));
      return fanOut?.hasMore ? finishFanOut(store, partition, id) : (fanOut?.matched ?? 0);
    }),
  );
  return { matched: counts.reduce((total, count) => total + count), idempotentReplay };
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
