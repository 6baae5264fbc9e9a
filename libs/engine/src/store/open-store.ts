import { TickwrightError } from '@tickwright/core';
import { FORMAT_VERSION, type Stamp, loadStamp, needsMigration, stampPartition } from '@tickwright/state';
import { migrateFormat2 } from './migrate-format-2.ts';
import { isBadLogin, isOutage } from './outage.ts';
import type { Store } from './store.ts';
import { sleep } from './timers.ts';

const RETRY_AFTER = 250;

/** Rides out an outage for `patience` milliseconds, since Redis often starts beside the process. */
export async function waitUntilOpen(store: Store, patience: number): Promise<void> {
  const deadline = store.timers.elapsed() + patience;
  for (;;) {
    try {
      return await store.ready();
    } catch (error) {
      if (!isOutage(error) || isBadLogin(error) || store.timers.elapsed() > deadline) throw error;
      await sleep(store.timers, RETRY_AFTER);
    }
  }
}

/** Learns or fixes the number of partitions, and migrates a store of an earlier release. */
export async function openStore(store: Store): Promise<void> {
  const first = await stamp(store, 0, store.settings.partitions);
  store.partitions = first.partitions;
  const others = store.allPartitions().slice(1);
  const rest = await Promise.all(others.map((partition) => stamp(store, partition, first.partitions)));
  if ([first, ...rest].some(({ format }) => needsMigration(format))) await migrateFormat2(store);
}

/** For a store that is open. */
export async function noticeLoss(store: Store, partition: number): Promise<void> {
  const { format, createdAt } = await stamp(store, partition, store.partitions);
  if (needsMigration(format))
    throw refusal(`the store has gone back to format ${format}; stop every process, and start them again`);
  if (createdAt <= (store.createdAt[partition] ?? 0)) return;
  store.createdAt[partition] = createdAt;
  store.log.error(
    { partition },
    "Redis came back empty, so this partition's tasks and history are lost; check its persistence",
  );
}

/** When a partition that lost its data was made anew; the present if it is still empty. It only reads. */
export async function readRemadeAt(store: Store, partition: number): Promise<number | undefined> {
  const found = await store.view(partition, loadStamp);
  if (!found) return store.now();
  return found.createdAt > (store.createdAt[partition] ?? 0) ? found.createdAt : found.remadeAt;
}

/** Stamps a new partition, and refuses a store that this process would damage. */
async function stamp(store: Store, partition: number, partitions: number | undefined): Promise<Stamp> {
  const found = await store.commit(stampPartition, partition, {
    partitions: partitions ?? 1,
    knownSince: store.createdAt[partition],
  });
  if (found.format !== FORMAT_VERSION && !needsMigration(found.format)) {
    const fix =
      found.format > FORMAT_VERSION
        ? 'upgrade Tickwright'
        : 'use an empty Redis, or another TICKWRIGHT_PREFIX';
    throw refusal(
      `the store has format ${found.format} and this release reads format ${FORMAT_VERSION}; ${fix}`,
    );
  }
  if (partitions !== undefined && found.partitions !== partitions)
    throw refusal(
      `TICKWRIGHT_PARTITIONS is ${partitions}, but the store was created with ${found.partitions}, which cannot change`,
    );
  store.createdAt[partition] ??= found.createdAt;
  return found;
}

export async function checkServers(store: Store): Promise<void> {
  for (const field of await store.readServers()) {
    const version = field('redis_version') ?? '';
    if (parseInt(version) < 7)
      throw refusal(`Redis ${version} is too old; Tickwright needs Redis 7 or later, or Valkey`);
    const policy = field('maxmemory_policy') ?? 'noeviction';
    if (policy !== 'noeviction')
      throw refusal(
        `Redis has maxmemory-policy ${policy}, which would drop tasks silently; set maxmemory-policy noeviction`,
      );
  }
}

function refusal(message: string): TickwrightError {
  return new TickwrightError('conflict', message);
}
