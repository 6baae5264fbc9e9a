import { SECOND, TickwrightError } from '@tickwright/core';
import {
  type SignsOfLife,
  fenceOldRelease,
  loadMigrationCursor,
  loadSignsOfLife,
  migratePage,
} from '@tickwright/state';
import type { Store } from './store.ts';
import { sleep } from './timers.ts';

/** An API has no heartbeat, so a store that was written this recently is watched for as long again. */
const QUIET_FOR = SECOND;
const STAND_BACK_FOR = 100;

/** Resolves once every partition has format 3, whichever processes did the work. */
export async function migrateFormat2(store: Store): Promise<void> {
  const startedAt = store.timers.elapsed();
  await refuseWhileInUse(store);
  store.log.info('migrating the store from format 2 to format 3');
  for (const partition of store.allPartitions()) await store.commit(fenceOldRelease, partition, undefined);
  await Promise.all(store.allPartitions().map((partition) => migratePartition(store, partition)));
  store.log.info({ durationMs: Math.round(store.timers.elapsed() - startedAt) }, 'the store has format 3');
}

async function refuseWhileInUse(store: Store): Promise<void> {
  const signs = await store.viewAll(loadSignsOfLife);
  const workers = signs.flatMap((each) => each?.workers ?? []);
  const lapse = 'One that was killed counts until its lease runs out';
  if (workers.length > 0)
    throw inUse(`a worker of the previous release is running (${workers.join('; ')})`, lapse);
  if (signs.some((each) => each?.hasLeases))
    throw inUse('a process of the previous release holds a lease', lapse);

  const isRecent = (each: SignsOfLife | undefined): boolean =>
    each !== undefined && each.lastId / 1000 > store.now() - QUIET_FOR;
  if (!signs.some(isRecent)) return;
  await sleep(store.timers, QUIET_FOR);
  const later = await store.viewAll(loadSignsOfLife);
  if (later.some((each, partition) => each && each.lastId !== signs[partition]?.lastId))
    throw inUse('an API or an engine of the previous release is writing to it');
}

function inUse(cause: string, note?: string): TickwrightError {
  const message = `the store must be migrated from format 2, but ${cause}; stop every process of that release, and start this one again`;
  return new TickwrightError('conflict', note ? `${message}. ${note}` : message);
}

/** A process that is overtaken only watches, and takes over when the cursor stands still. */
async function migratePartition(store: Store, partition: number): Promise<void> {
  let seen = await store.view(partition, loadMigrationCursor);
  while (seen !== undefined) {
    const { cursor, isOvertaken } = await store.commit(migratePage, partition, seen);
    if (isOvertaken && cursor !== undefined) await sleep(store.timers, STAND_BACK_FOR);
    seen = cursor;
  }
}
