import { setTimeout as sleep } from 'node:timers/promises';
import { TickwrightError } from '@tickwright/core';
import { isCluster, primariesOf } from './connection.ts';
import { isBadLogin, isOutage, isRefusedCommand } from './outage.ts';
import { defineScript } from './script.ts';
import type { Store } from './store.ts';

/** Rises with every change to what is stored that an older release could misread. */
export const FORMAT_VERSION = 2;

interface StoreMeta {
  format: number;
  partitions: number;
  /** A store from before this was recorded has none. */
  createdAt?: number;
}

/** Reads one field of a primary's INFO. */
export type ServerInfo = (field: string) => string | undefined;

const openScript = defineScript<{ format: number; partitions: number }, StoreMeta>('open-store');

const RETRY_AFTER = 250;

/** Rides out an outage for `patience` milliseconds, since Redis often starts beside the process. */
export async function waitUntilOpen(store: Store, patience: number): Promise<void> {
  const deadline = performance.now() + patience;
  for (;;) {
    try {
      return await store.ready();
    } catch (error) {
      if (!isOutage(error) || isBadLogin(error) || performance.now() > deadline) throw error;
      await sleep(RETRY_AFTER);
    }
  }
}

/** Checks the servers, and learns or fixes the number of partitions. */
export async function openStore(store: Store): Promise<void> {
  await checkServers(store);
  const { partitions } = await stamp(store, 0, store.settings.partitions);
  store.partitions = partitions;
  const others = store.allPartitions().slice(1);
  await Promise.all(others.map((partition) => stamp(store, partition, partitions)));
  const primaries = primariesOf(store.redis).length;
  if (partitions < primaries) {
    const message =
      'some primaries hold no partition; set TICKWRIGHT_PARTITIONS before a store is first used';
    store.log.warn({ partitions, primaries }, message);
  }
}

/** For a store that is open. Each partition has a stamp, since one primary of a Cluster can lose its data alone. */
export async function noticeLoss(store: Store, partition: number): Promise<void> {
  const { createdAt = 0 } = await stamp(store, partition, store.partitions);
  if (createdAt <= (store.createdAt[partition] ?? 0)) return;
  // Whoever stamped it may have started after the loss, so only a process from before can tell the others.
  await store.redis.hset(store.keys(partition).meta, 'remadeAt', createdAt);
  store.createdAt[partition] = createdAt;
  store.log.error(
    { partition },
    "Redis came back empty, so this partition's tasks and history are lost; check its persistence",
  );
}

/** When a partition that lost its data was made anew; the present if it is still empty. It only reads. */
export async function readRemadeAt(store: Store, partition: number): Promise<number | undefined> {
  const { meta } = store.keys(partition);
  const [format, createdAt, remadeAt] = await store.redis.hmget(meta, 'format', 'createdAt', 'remadeAt');
  if (!format) return store.now();
  if (Number(createdAt) > (store.createdAt[partition] ?? 0)) return Number(createdAt);
  return remadeAt ? Number(remadeAt) : undefined;
}

/** Stamps a new partition, and refuses a store that this process would damage. */
async function stamp(store: Store, partition: number, partitions: number | undefined): Promise<StoreMeta> {
  const meta = await store.run(openScript, partition, {
    format: FORMAT_VERSION,
    partitions: partitions ?? 1,
  });
  if (meta.format !== FORMAT_VERSION) {
    const fix =
      meta.format > FORMAT_VERSION
        ? 'upgrade Tickwright'
        : 'use an empty Redis, or another TICKWRIGHT_PREFIX';
    throw refusal(
      `the store has format ${meta.format} and this release reads format ${FORMAT_VERSION}; ${fix}`,
    );
  }
  if (partitions !== undefined && meta.partitions !== partitions) {
    throw refusal(
      `TICKWRIGHT_PARTITIONS is ${partitions}, but the store was created with ${meta.partitions}, which cannot change`,
    );
  }
  store.createdAt[partition] ??= meta.createdAt ?? 0;
  return meta;
}

/** Reads INFO rather than CONFIG, which hosted services often forbid. */
export async function readServers({ redis }: Store): Promise<ServerInfo[]> {
  const infos = await Promise.all(primariesOf(redis).map((primary) => primary.info())).catch(
    (error: unknown) => {
      if (!isRefusedCommand(error)) throw error;
      throw refusal(
        'this Redis refuses INFO, which shows its version and eviction policy; allow the command for this user',
      );
    },
  );
  return infos.map((info) => (field) => new RegExp(`^${field}:(\\S+)`, 'm').exec(info)?.[1]);
}

export async function checkServers(store: Store): Promise<void> {
  for (const server of await readServers(store)) checkServer(server, isCluster(store.redis));
}

function checkServer(field: ServerInfo, expectsCluster: boolean): void {
  const version = field('redis_version') ?? '';
  if (parseInt(version) < 7)
    throw refusal(`Redis ${version} is too old; Tickwright needs Redis 7 or later, or Valkey`);
  const mode = field('redis_mode') ?? field('server_mode');
  if (mode === 'sentinel' || (mode === 'cluster' && !expectsCluster))
    throw refusal(`this Redis runs in ${mode} mode, so its URL must start with redis+${mode}://`);
  const policy = field('maxmemory_policy') ?? 'noeviction';
  if (policy !== 'noeviction') {
    throw refusal(
      `Redis has maxmemory-policy ${policy}, which would drop tasks silently; set maxmemory-policy noeviction`,
    );
  }
}

function refusal(message: string): TickwrightError {
  return new TickwrightError('conflict', message);
}
