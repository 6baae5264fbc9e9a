import type { Runtimes } from '@tickwright/runtime';
import {
  type Permit,
  type Rule,
  loadRun,
  partitionOfId,
  refreshLimit,
  returnPermit,
  takeLimitsToReview,
} from '@tickwright/state';
import { changeLimit, wakeWaiter } from '../operations/limits.ts';
import { maintenanceInterval } from '../queues/queues.ts';
import { type Store, inPages } from '../store/store.ts';

/** Heals the limits that are in use. It costs what they have handed out, however many runs wait. */
export function reviewLimits(store: Store, runtimes: Runtimes, partition: number): Promise<void> {
  return inPages(async () => {
    const page = await store.commit(takeLimitsToReview, partition, maintenanceInterval(store.settings));
    await Promise.all(page.limits.map(({ id, rule }) => review(store, id, currentRule(runtimes, rule))));
    return page;
  });
}

async function review(store: Store, limit: string, rule: Rule | undefined): Promise<void> {
  const { permits, reserved } = await store.view(partitionOfId(limit), (reader) => ({
    permits: reader.fields(reader.keys.permits + limit),
    reserved: reader.members(reader.keys.reservations + limit, { limit: Number.MAX_SAFE_INTEGER }),
  }));
  await Promise.all([
    ...[...permits].map(([permit, token]) => reclaimIfOrphaned(store, { limit, permit, token })),
    ...reserved.map((run) => wakeWaiter(store, limit, run)),
    changeLimit(store, refreshLimit, { limit, rule }),
  ]);
}

/** A deploy may have raised or removed a tool's limit, and those who wait would not ask. */
function currentRule(runtimes: Runtimes, rule: Rule): Rule | undefined {
  if ('owner' in rule) return undefined;
  const { pool, runtime, tool } = rule;
  const limited = runtimes.resolve(runtime)?.limited(tool);
  return limited && { pool, runtime, tool, ...limited.limit };
}

/** A permit has no clock of its own. It lasts while its taker holds the run, so also through a slow call or an outage. */
async function reclaimIfOrphaned(store: Store, permit: Permit): Promise<void> {
  const [id = '', path] = permit.permit.split(' ');
  const run = await store.view(partitionOfId(id), (reader) => loadRun(reader, id));
  const isKeptWhileParked = !path && run?.rare.limits?.includes(permit.limit);
  if (run?.work.holder !== permit.token && !isKeptWhileParked) await changeLimit(store, returnPermit, permit);
}
