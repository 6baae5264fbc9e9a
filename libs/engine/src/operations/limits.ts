import {
  type Room,
  type Transition,
  forgetCancelledWaiter,
  refreshLimit,
  stopWaiting,
  wakeRun,
} from '@tickwright/state';
import { type Store, digestOf, inPages } from '../store/store.ts';
import { partitionsOf } from './access/scope.ts';

const PAGE_SIZE = 200;

export function toolLimitId(store: Store, runtime: string, tool: string): string {
  const name = `${runtime} ${tool}`;
  return `limit_${digestOf(name)}_${store.partitionFor(name)}`;
}

export function ownerLimitId(store: Store, owner: string): string {
  return `limit_${digestOf(owner)}_${partitionsOf(store, owner)[0] ?? 0}`;
}

/** Makes a transition of a limit, and wakes the runs for which it reserved room. */
export async function changeLimit<Args extends { limit: string }, Result extends Room>(
  store: Store,
  transition: Transition<Args, Result>,
  args: Args,
): Promise<Result> {
  const result = await store.commitTo(args.limit, transition, args);
  // Not awaited: the caller has a call to make or to record, and a review repeats any wake-up that is lost.
  if (result.reserved.length > 0)
    store.followUp(
      wakeReserved(store, args.limit, result),
      'a waiting run could not be woken; the reconciler will try again',
    );
  return result;
}

async function wakeReserved(store: Store, limit: string, { reserved, hasMore }: Room): Promise<void> {
  await Promise.all(reserved.map((run) => wakeWaiter(store, limit, run)));
  if (hasMore) await changeLimit(store, refreshLimit, { limit });
}

/** The reservation of a run that no longer waits goes to the next. */
export async function wakeWaiter(store: Store, limit: string, run: string): Promise<void> {
  if (!(await store.commitTo(run, wakeRun, { id: run, limit })))
    await changeLimit(store, stopWaiting, { limit, run });
}

/** Takes the runs of a partition that no longer wait, such as cancelled ones, out of their wait queues. */
export function removeCancelledWaiters(store: Store, partition: number): Promise<void> {
  return inPages(async () => {
    const entries = await store.view(partition, (reader) =>
      reader.members(reader.keys.cancelledWaiters, { limit: PAGE_SIZE }),
    );
    const remove = async (entry: string): Promise<void> => {
      const [limit = '', run = '', ...owner] = entry.split(' ');
      await changeLimit(store, stopWaiting, { limit, run, owner: owner.join(' ') });
      // It may have joined the queue again since.
      await wakeWaiter(store, limit, run);
      await store.commit(forgetCancelledWaiter, partition, entry);
    };
    await Promise.all(entries.map(remove));
    return entries.length === PAGE_SIZE;
  });
}
