import { SYSTEM_OWNER, fieldError } from '@tickwright/core';
import { ownerInPath } from '../access/owners.ts';
import type { InputOf, Request } from '../handler.ts';
import { listApprovalsOf, standingApprovalHandlers } from '../hooks/standing-approvals.ts';
import { offerRoom, ownerLimitId } from '../limits/limit.ts';
import { removeLeavers } from '../limits/review.ts';
import { defineScript } from '../store/script.ts';
import { scanEvents, scanKeys } from './scans.ts';
import { type Place, type Stage, type Taken, takePage } from './stages.ts';

/** The records that one script looks at, which keeps it to a few milliseconds. */
const PAGE_SIZE = 100;

type Counts = Record<string, number>;

const tasksScript = defineScript<Place, { tasks: number; runs: number; hasMore: boolean }>('erase-tasks');
const eventScript = defineScript<{ id: string }, 'erased'>('erase-event');
const overridesScript = defineScript<Place, { erased: number }>('erase-overrides');

/** A stage whose script looks at a page of everyone's records. */
function sifting(name: string, scriptName: string): Stage<{ erased: Counts }> {
  const script = defineScript<Place, { erased: number; after?: string }>(scriptName);
  return {
    name,
    isPerPartition: true,
    async page({ store }, place) {
      const { erased, after } = await store.run(script, place.partition, place);
      return { erased: { [name]: erased }, after };
    },
  };
}

/** Keys go first, so that the owner adds nothing meanwhile, and overrides last, so that a pause holds to the end. */
const STAGES: Stage<{ erased: Counts }>[] = [
  {
    name: 'keys',
    async page({ store }, place) {
      const { found, after } = await scanKeys(store, place);
      if (found.length > 0) await store.redis.hdel(store.keys(0).apiKeys, ...found.map(({ id }) => id));
      return { erased: { keys: found.length }, after };
    },
  },
  {
    name: 'tasks',
    isPerPartition: true,
    async page({ store }, place) {
      const { hasMore, tasks, runs } = await store.run(tasksScript, place.partition, place);
      await removeLeavers(store, place.partition);
      return { erased: { tasks, runs }, after: hasMore ? 'more' : undefined };
    },
  },
  sifting('rewakes', 'erase-envelopes'),
  sifting('alerts', 'erase-alerts'),
  {
    name: 'events',
    isPerPartition: true,
    async page({ store }, place) {
      const { found, after } = await scanEvents(store, place);
      await Promise.all(found.map(({ id }) => store.run(eventScript, place.partition, { id })));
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
      const { erased } = await store.run(overridesScript, place.partition, place);
      // A limit that nobody holds or waits for forgets its rule, which names the owner.
      if (erased > 0) await offerRoom(store, ownerLimitId(store, place.owner));
      return { erased: { overrides: erased } };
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
