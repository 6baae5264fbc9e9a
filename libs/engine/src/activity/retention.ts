import type { Lane } from '../delivery/queues.ts';
import { defineScript } from '../store/script.ts';
import type { Store } from '../store/store.ts';

/** Small, because one entry may hold the activity of a whole batch. */
const PAGE_SIZE = 20;

const expireScript = defineScript<{ limit: number }, { seen: number }>('expire-activity');

export async function expireActivity(store: Store, partition: number): Promise<void> {
  for (let seen = PAGE_SIZE; seen === PAGE_SIZE;)
    ({ seen } = await store.run(expireScript, partition, { limit: PAGE_SIZE }));
}

/** A finished job's report names owners, and BullMQ drops old jobs only when another one finishes. */
export async function expireFinishedJobs(store: Store, lane: Lane): Promise<void> {
  const { activityAge } = store.settings;
  const queue = store.queues.get('runs', lane);
  await Promise.all([
    queue.clean(activityAge, 0, 'completed'),
    queue.clean(activityAge, 0, 'failed'),
    store.redis.xtrim(queue.toKey('events'), 'MINID', Math.max(0, store.now() - activityAge)),
  ]);
}
