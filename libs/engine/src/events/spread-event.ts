import { reconcileInterval } from '../delivery/reconcile.ts';
import { defineScript } from '../store/script.ts';
import type { Store } from '../store/store.ts';

export interface Spread {
  matched: number;
  hasMore?: true;
}

const spreadScript = defineScript<{ id: string }, Spread>('spread-event');

/** Hands an event to the rest of its listeners in one partition, and returns how many it woke there in all. */
export async function spreadToEnd(store: Store, partition: number, id: string): Promise<number> {
  for (;;) {
    const { matched, hasMore } = await store.run(spreadScript, partition, { id });
    if (!hasMore) return matched;
  }
}

/** Goes on with events whose sender died between two pages. */
export async function spreadStalledEvents(store: Store, partition: number): Promise<void> {
  const stalledSince = store.now() - reconcileInterval(store);
  const stalled = await store.redis.zrangebyscore(
    store.keys(partition).spreadingEvents,
    '-inf',
    stalledSince,
  );
  for (const id of stalled) await spreadToEnd(store, partition, id);
}
