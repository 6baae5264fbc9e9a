import type { Store } from '../store/store.ts';

/** The JSON text of an event that a waiter in this partition holds. Null once the wait has ended and the event expired. */
export function readEventPayload(store: Store, partition: number, eventId: string): Promise<string | null> {
  return store.get(partition, store.keys(partition).eventPayload + eventId);
}
