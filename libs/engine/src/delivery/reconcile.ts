import { randomInt } from 'node:crypto';
import { defineScript } from '../store/script.ts';
import type { Store } from '../store/store.ts';
import type { Effect, Lane, OutboxJob } from './queues.ts';
import { sweepLane } from './sweep.ts';

// Each pass costs what is overdue, never what is stored.
const PAGE_SIZE = 200;

const overdueScript = defineScript<{ pool: string; patience: number; limit: number }, { jobs?: OutboxJob[] }>(
  'take-overdue-jobs',
);
const takeoverScript = defineScript<{ limit: number; seed: number }, { offered: number }>('offer-takeovers');
const expireScript = defineScript<{ limit: number }, { seen: number }>('expire-history');

export function reconcileInterval({ settings }: Store): number {
  return Math.ceil(settings.lease / 6);
}

/** Makes up for a bell that never rang, and puts back a repeatable job that has gone. */
export async function rearmOverdueTimetables(store: Store, lane: Lane): Promise<void> {
  const swept = await sweepLane(store, lane, await store.readClock());
  const ticks = store.queues.get('ticks', lane);
  // An upsert would delete a pending job, so only timetables without one are armed.
  const missing = await Promise.all(
    swept.map(async ({ name, following }): Promise<Effect[]> => {
      const next = (await ticks.getJobScheduler(name))?.next;
      const hasJob = next !== undefined && (await ticks.getJob(`repeat:${name}:${next}`)) !== undefined;
      return hasJob ? [] : [{ kind: 'arm', pool: lane.pool, timetable: name, due: following }];
    }),
  );
  await store.queues.apply(lane.partition, missing.flat());
}

/** Adds a job for each overdue outbox entry whose job was never added, was deleted, is still delayed, or ended without settling it. */
export async function readdLostJobs(store: Store, lane: Lane): Promise<void> {
  const runs = store.queues.get('runs', lane);
  const isLost = async ({ id }: OutboxJob): Promise<boolean> => {
    // Not getJobState, which reads whole lists: in a backlog that would cost the square of its length.
    const [[addedAt, endedAt], delayedUntil] = await Promise.all([
      store.redis.hmget(runs.toKey(id), 'timestamp', 'finishedOn'),
      store.redis.zscore(runs.toKey('delayed'), id),
    ]);
    // BullMQ counts a delay on the clock of whoever added the job, which may be far ahead of Redis's.
    if (addedAt && !endedAt && delayedUntil === null) return false;
    // An id cannot be added again while its job is kept.
    await runs.remove(id);
    return true;
  };
  for (let count = PAGE_SIZE; count === PAGE_SIZE;) {
    const item = { pool: lane.pool, patience: reconcileInterval(store), limit: PAGE_SIZE };
    const { jobs = [] } = await store.run(overdueScript, lane.partition, item);
    const lost = await Promise.all(
      jobs.map(async (job) => ((await isLost(job)) ? [{ ...job, delay: 0 }] : [])),
    );
    await store.queues.apply(lane.partition, lost.flat());
    count = jobs.length;
  }
}

export async function offerTakeovers(store: Store, partition: number): Promise<void> {
  for (let offered = PAGE_SIZE; offered === PAGE_SIZE;) {
    ({ offered } = await store.run(takeoverScript, partition, {
      limit: PAGE_SIZE,
      seed: randomInt(2 ** 31),
    }));
    if (offered > 0)
      store.log.warn({ offered }, 'work whose worker stopped renewing is offered to the fleet');
  }
}

export async function expireHistory(store: Store, partition: number): Promise<void> {
  // Small, because each task may have a page of rows to delete.
  const limit = 20;
  for (let seen = limit; seen === limit;) ({ seen } = await store.run(expireScript, partition, { limit }));
}
