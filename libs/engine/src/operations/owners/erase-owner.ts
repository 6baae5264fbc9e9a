import { SYSTEM_OWNER, fieldError } from '@tickwright/core';
import {
  type Transition,
  dropEvent,
  eraseAlerts,
  eraseEnvelopes,
  eraseKeys,
  eraseOverrides,
  eraseRuns,
  eraseTasks,
  refreshLimit,
} from '@tickwright/state';
import { ownerInPath } from '../access/owners.ts';
import { listApprovalsOf, standingApprovalHandlers } from '../access/standing-approvals.ts';
import { changeLimit, ownerLimitId, removeCancelledWaiters } from '../limits.ts';
import type { InputOf, Request } from '../request.ts';
import { type OwnerStage, type Place, type Taken, scanEvents, takePage } from './stages.ts';

/** The records that one commit looks at, which keeps it to a few milliseconds. */
const PAGE_SIZE = 100;

type Counts = Record<string, number>;

/** A stage whose transition looks at a page of everyone's records. */
function sifting(
  name: string,
  sift: Transition<Place, { erased: number; after?: string }>,
): OwnerStage<{ erased: Counts }> {
  return {
    name,
    isPerPartition: true,
    async page({ store }, place) {
      const { erased, after } = await store.commit(sift, place.partition, place);
      return { erased: { [name]: erased }, after };
    },
  };
}

/** Keys go first, so that the owner adds nothing meanwhile, and overrides last, so that a pause holds to the end. */
const STAGES: OwnerStage<{ erased: Counts }>[] = [
  {
    name: 'keys',
    async page({ store }, place) {
      const { erased, after } = await store.commit(eraseKeys, 0, place);
      return { erased: { keys: erased }, after };
    },
  },
  {
    name: 'tasks',
    isPerPartition: true,
    async page({ store }, place) {
      const { hasMore, tasks, runs } = await store.commit(eraseTasks, place.partition, place);
      await removeCancelledWaiters(store, place.partition);
      return { erased: { tasks, runs }, after: hasMore ? 'more' : undefined };
    },
  },
  {
    name: 'runs',
    isPerPartition: true,
    async page({ store }, place) {
      const { erased, after } = await store.commit(eraseRuns, place.partition, place);
      await removeCancelledWaiters(store, place.partition);
      return { erased: { runs: erased }, after };
    },
  },
  sifting('rewakes', eraseEnvelopes),
  sifting('alerts', eraseAlerts),
  {
    name: 'events',
    isPerPartition: true,
    async page({ store }, place) {
      const { found, after } = await scanEvents(store, place);
      await Promise.all(found.map(({ id }) => store.commit(dropEvent, place.partition, id)));
      return { erased: { events: found.filter(({ isCopy }) => !isCopy).length }, after };
    },
  },
  {
    name: 'standingApprovals',
    async page(request, { owner }) {
      const approvals = await listApprovalsOf(request.store, owner);
      for (const { runtime, tool } of approvals)
        await standingApprovalHandlers.revoke(request, runtime, { tool, owner });
      return { erased: { standingApprovals: approvals.length } };
    },
  },
  {
    name: 'overrides',
    isPerPartition: true,
    async page({ store }, place) {
      const { erased } = await store.commit(eraseOverrides, place.partition, place);
      // A limit that nobody holds or waits for forgets its rule, which names the owner.
      if (erased > 0) await changeLimit(store, refreshLimit, { limit: ownerLimitId(store, place.owner) });
      // The other partitions have only a copy of the storage quota.
      return { erased: { overrides: place.partition === store.partitionFor(place.owner) ? erased : 0 } };
    },
  },
];

/** Every page can be repeated, so an erasure that was cut short is finished by starting it again. */
export async function eraseOwner(
  request: Request,
  text: string,
  input: InputOf<'owners', 'erase'>,
): Promise<{ erased: Counts; nextCursor: string | null }> {
  const owner = ownerInPath(request, text);
  if (owner === SYSTEM_OWNER) {
    const message = `${SYSTEM_OWNER} owns all that names no owner and cannot be erased; cancel its tasks instead`;
    throw fieldError('invalid_request', 'owner', message);
  }
  const limit = Math.min(input.limit, PAGE_SIZE);
  const erased: Counts = {};
  let cursor: string | null | undefined = input.cursor;
  for (let seen = 0; seen < input.limit && cursor !== null; seen += limit) {
    const page: Taken<{ erased: Counts }> = await takePage(request, STAGES, { owner, limit, cursor });
    for (const [kind, count] of Object.entries(page.result.erased))
      erased[kind] = (erased[kind] ?? 0) + count;
    cursor = page.nextCursor;
  }
  return { erased, nextCursor: cursor ?? null };
}
