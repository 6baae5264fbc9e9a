import type { LeaderLock } from '@tickwright/runtime';
import {
  type Job,
  type ReviewCursor,
  expireActivity,
  expireCharges,
  expireEnvelopes,
  expireEvents,
  expireKeys,
  expireRuns,
  followPools,
  holdLeaderLock,
  moveReview,
  offerTakeovers,
  releaseLeaderLock,
  reviewRuns,
  stampRetention,
  storageQuotaOf,
  takeOverdueJobs,
  tasksToReview,
  tidyTask,
  weightOfTidying,
} from '@tickwright/state';
import { finishCopying, finishFanOut } from '../operations/events.ts';
import { type Lane, maintenanceInterval } from '../queues/queues.ts';
import { type Store, inPages } from '../store/store.ts';
import { leaseEnd } from './active-leases.ts';
import { sweepLane } from './sweep.ts';
import type { WorkerContext } from './worker-context.ts';

// Each pass costs what is overdue, never what is stored.

const DUE_TASKS_PER_READ = 1000;
/** The most tasks and rows that are deleted at once. */
const RECORDS_PER_BATCH = 2000;
const FULL_OWNERS_PER_PASS = 1000;

/** Makes up for a wake-up that never came, and puts back a repeatable job that has gone. */
export async function rearmOverdueTimetables(store: Store, lane: Lane): Promise<void> {
  const { queues } = store;
  // Arming would delete a pending job, so only timetables without one are armed.
  const missing = (await sweepLane(store, lane)).map(async ({ name, following }): Promise<Job[]> =>
    (await queues.isArmed(lane, name))
      ? []
      : [{ kind: 'arm', pool: lane.pool, timetable: name, due: following }],
  );
  await queues.add(lane.partition, (await Promise.all(missing)).flat());
}

/** Adds a job for each overdue outbox entry whose job was never added, was deleted, is still delayed, or ended early. */
export function readdLostJobs(store: Store, lane: Lane): Promise<void> {
  const { queues, settings } = store;
  return inPages(async () => {
    const page = await store.commit(takeOverdueJobs, lane.partition, {
      pool: lane.pool,
      patience: maintenanceInterval(settings),
    });
    const lost = await Promise.all(
      page.jobs.map(async (job) => ((await queues.isOnItsWay(lane, job.id)) ? [] : [job])),
    );
    await queues.add(lane.partition, lost.flat());
    return page;
  });
}

export function giveUpOnDeadHolders(store: Store, partition: number): Promise<void> {
  return inPages(async () => {
    const { offered, hasMore } = await store.commit(offerTakeovers, partition, undefined);
    if (offered > 0)
      store.log.warn({ offered }, 'work whose worker stopped renewing is offered to the fleet');
    return hasMore;
  });
}

/** Goes on with events whose sender died between two pages, or between two partitions. */
export async function continueStalledFanOuts(store: Store, partition: number): Promise<void> {
  const max = store.now() - maintenanceInterval(store.settings);
  const [stalled = [], uncopied = []] = await store.view(partition, (reader) =>
    [reader.keys.eventsFanningOut, reader.keys.eventsToCopy].map((key) =>
      reader.scored(key, { max, limit: 1000 }),
    ),
  );
  for (const [id] of uncopied) await finishCopying(store, partition, id);
  for (const [id] of stalled) await finishFanOut(store, partition, id);
}

/** Each batch takes several round trips, so it holds as many tasks as their rows allow: hundreds of one-offs. */
async function tidyEach(store: Store, partition: number, ids: string[]): Promise<void> {
  const weights = await store.view(partition, (reader) => ids.map((id) => weightOfTidying(reader, id)));
  let [batch, room] = [[] as string[], RECORDS_PER_BATCH];
  for (const [index, id] of ids.entries()) {
    batch.push(id);
    room -= weights[index] ?? 0;
    if (room > 0 && index < ids.length - 1) continue;
    await Promise.all(batch.map((each) => inPages(() => store.commitTo(each, tidyTask, each))));
    [batch, room] = [[], RECORDS_PER_BATCH];
  }
}

/** Applies lowered settings to what is stored. It stops after an interval, so that a worker can close meanwhile. */
async function reviewRetention(store: Store, partition: number): Promise<void> {
  const deadline = store.timers.elapsed() + maintenanceInterval(store.settings);
  let cursor = await store.commit(stampRetention, partition, undefined);
  if (!cursor) return;
  do {
    const at: ReviewCursor = cursor;
    if ('fromExpiry' in at) cursor = await store.commit(reviewRuns, partition, at.fromExpiry);
    else {
      const ids: string[] = await store.view(partition, (reader) => tasksToReview(reader, at.beforeTask));
      await tidyEach(store, partition, ids);
      const last = ids.at(-1);
      cursor = last === undefined ? undefined : { beforeTask: last };
    }
  } while (cursor && store.timers.elapsed() < deadline);
  await store.commit(moveReview, partition, cursor);
}

async function tidyTasks(store: Store, partition: number): Promise<void> {
  // A task may stay due, so each is taken once in a pass.
  const [max, seen] = [store.now(), new Set<string>()];
  await inPages(async () => {
    const due = await store.view(partition, (reader) =>
      reader.scored(reader.keys.expiries, { max, limit: DUE_TASKS_PER_READ }),
    );
    const ids = due.map(([id]) => id).filter((id) => !seen.has(id) && seen.add(id));
    await tidyEach(store, partition, ids);
    return ids.length > 0 && due.length === DUE_TASKS_PER_READ;
  });
}

/** New work makes its own room. This is for owners whom the ends of their runs and rewakes took past the quota. */
async function trimFullOwners(store: Store, partition: number): Promise<void> {
  const owners = await store.view(partition, (reader) =>
    reader
      .scored(reader.keys.storedBytes, { min: store.settings.storageQuota + 1, limit: FULL_OWNERS_PER_PASS })
      .filter(([owner, bytes]) => bytes > storageQuotaOf(reader, owner)),
  );
  for (const [owner] of owners) await store.room.make(partition, { owner, bytes: 0 });
}

/** Deletes all that is past its age or its count. One worker does this for the whole store. */
export async function applyRetention(store: Store, partition: number): Promise<void> {
  await reviewRetention(store, partition);
  const expiries = [expireEnvelopes, expireEvents, expireRuns, expireActivity, expireCharges, expireKeys].map(
    (expire) => inPages(() => store.commit(expire, partition, undefined)),
  );
  await Promise.all([tidyTasks(store, partition), ...expiries]);
  await trimFullOwners(store, partition);
}

/** Moves work to the pool that the catalogue gives its runtime. One worker does this for the whole store. */
export function moveToNewPools({ store, catalogue }: WorkerContext, partition: number): Promise<void> {
  return inPages(async () => store.commit(followPools, partition, await catalogue.poolsByRuntime()));
}

/** A lease on something that has no record, and that one worker does for all. */
export function leaderLock(store: Store, name: string): LeaderLock {
  const lock = { name, token: store.newToken() };
  let validUntil = 0;
  return {
    async hold() {
      const end = leaseEnd(store);
      validUntil = (await store.commit(holdLeaderLock, 0, lock, { record: name })) ? end : 0;
    },
    isHeld: () => store.timers.elapsed() < validUntil,
    async leave() {
      validUntil = 0;
      await store.commit(releaseLeaderLock, 0, lock, { record: name });
    },
  };
}
