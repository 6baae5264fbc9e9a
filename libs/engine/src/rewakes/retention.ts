import { defineScript } from '../store/script.ts';
import type { Store } from '../store/store.ts';

const PAGE_SIZE = 200;

const expiryScripts = ['expire-envelopes', 'expire-events'].map((name) =>
  defineScript<{ limit: number }, { seen: number }>(name),
);

/** Deletes the ended envelopes and the stored events that are past their age. */
export async function expireEnvelopesAndEvents(store: Store, partition: number): Promise<void> {
  for (const script of expiryScripts) {
    for (let seen = PAGE_SIZE; seen === PAGE_SIZE;)
      ({ seen } = await store.run(script, partition, { limit: PAGE_SIZE }));
  }
}
