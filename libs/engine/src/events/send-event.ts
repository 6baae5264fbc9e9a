import {
  type EventInput,
  SYSTEM_OWNER,
  TickwrightError,
  type WebhookReceipt,
  actingFor,
  formatBytes,
  formatDuration,
  parseInput,
  webhookBodySchema,
} from '@tickwright/core';
import type { Request } from '../handler.ts';
import { digestOf } from '../store/ids.ts';
import { defineScript } from '../store/script.ts';
import type { Idempotency, Store } from '../store/store.ts';
import { readEventPayload } from './event-payload.ts';
import { type Spread, spreadToEnd } from './spread-event.ts';
import { type StoredEvent, draftEvent } from './stored-event.ts';

type Arrival = Spread & { id: string; token?: string };

const storeScript = defineScript<StoredEvent & { token: string; cap: number }, Arrival | { refused: 'full' }>(
  'store-event',
  { admitsWork: true },
);
const copyScript = defineScript<StoredEvent & { id: string }, Arrival>('store-event', { admitsWork: true });

export async function sendEvent(
  { store, caller, once }: Request,
  input: EventInput,
): Promise<{ matched: number }> {
  const { matched } = await publish(store, draftEvent(input, caller, store.settings), once);
  return { matched };
}

/** For a body whose signature has been checked. Its key alone tells a repeat, for as long as events are stored. */
export function acceptWebhook(store: Store, body: unknown, key?: string): Promise<WebhookReceipt> {
  const { owner, ...input } = parseInput(webhookBodySchema, body);
  const once =
    key === undefined
      ? undefined
      : { key: `webhook:${digestOf(key)}`, fingerprint: 'webhook', window: store.settings.eventAge };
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
  const first = await store.run(storeScript, home, { ...draft, token, cap, once });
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
      const spread =
        partition === home ? first : stored && (await store.run(copyScript, partition, { ...stored, id }));
      return spread?.hasMore ? spreadToEnd(store, partition, id) : (spread?.matched ?? 0);
    }),
  );
  return { matched: counts.reduce((total, count) => total + count), idempotentReplay };
}

/** A repeat may carry another body, and only the first may be copied. */
async function readBack(store: Store, partition: number, id: string): Promise<StoredEvent | undefined> {
  const [event, payload] = await Promise.all([
    store.redis.hget(store.keys(partition).event + id, 'event'),
    readEventPayload(store, partition, id),
  ]);
  return event && payload ? { event: JSON.parse(event) as StoredEvent['event'], payload } : undefined;
}
