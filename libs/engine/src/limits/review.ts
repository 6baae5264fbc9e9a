import type { Runtimes } from '@tickwright/runtime';
import { reconcileInterval } from '../delivery/reconcile.ts';
import { partitionOfId } from '../store/ids.ts';
import { defineScript } from '../store/script.ts';
import type { Store } from '../store/store.ts';
import { type Permit, type Rule, leaveLine, offerRoom, returnPermit, wakeRun } from './limit.ts';

const PAGE_SIZE = 200;

const dueScript = defineScript<
  { interval: number; count: number },
  { limits?: { id: string; rule: Rule }[] }
>('take-due-limits');

/** Heals the limits that are in use. It costs what they have handed out, however many runs wait. */
export async function reviewLimits(store: Store, runtimes: Runtimes, partition: number): Promise<void> {
  for (let count = PAGE_SIZE; count === PAGE_SIZE;) {
    const { limits = [] } = await store.run(dueScript, partition, {
      interval: reconcileInterval(store),
      count,
    });
    await Promise.all(limits.map(({ id, rule }) => review(store, id, currentRule(runtimes, rule))));
    count = limits.length;
  }
}

async function review(store: Store, limit: string, rule: Rule | undefined): Promise<void> {
  const keys = store.keys(partitionOfId(limit));
  const [permits, offers] = await Promise.all([
    store.redis.hgetall(keys.permits + limit),
    store.redis.smembers(keys.offers + limit),
  ]);
  await Promise.all([
    ...Object.entries(permits).map(([permit, token]) => reclaimIfOrphaned(store, { limit, permit, token })),
    ...offers.map((run) => wakeRun(store, limit, run)),
    offerRoom(store, limit, rule),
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
  const [run = '', slot] = permit.permit.split(' ');
  const [holder, limits] = await store.redis.hmget(
    store.keys(partitionOfId(run)).open + run,
    'holder',
    'limits',
  );
  const isKeptWhileParked = !slot && limits?.includes(permit.limit);
  if (holder !== permit.token && !isKeptWhileParked) await returnPermit(store, permit);
}

/** Takes the runs of a partition that no longer wait, such as cancelled ones, out of their lines. */
export async function removeLeavers(store: Store, partition: number): Promise<void> {
  const key = store.keys(partition).leavers;
  for (let count = PAGE_SIZE; count === PAGE_SIZE;) {
    const leavers = await store.redis.srandmember(key, PAGE_SIZE);
    await Promise.all(
      leavers.map(async (leaver) => {
        const [limit = '', run = '', ...owner] = leaver.split(' ');
        await leaveLine(store, limit, run, owner.join(' '));
        // It may have joined the line again since.
        await wakeRun(store, limit, run);
      }),
    );
    if (leavers.length > 0) await store.redis.srem(key, leavers);
    count = leavers.length;
  }
}
