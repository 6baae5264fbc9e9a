import { TickwrightError } from '@tickwright/core';
import { defineScript } from './script.ts';
import type { Store } from './store.ts';

/** Rises with every change to what is stored that an older release could misread. */
export const FORMAT_VERSION = 1;

interface StoreMeta {
  format: number;
  partitions: number;
  wasEmpty: boolean;
}

const openScript = defineScript<{ format: number; partitions: number }, StoreMeta>('open-store');

/** Stamps a new store, and refuses one that this process would damage. */
export async function stampStore(store: Store, partitions: number | undefined): Promise<StoreMeta> {
  const meta = await store.run(openScript, 0, { format: FORMAT_VERSION, partitions: partitions ?? 1 });
  if (meta.format !== FORMAT_VERSION) {
    throw refusal(
      `the store has format ${meta.format} and this release reads format ${FORMAT_VERSION}; upgrade Tickwright`,
    );
  }
  if (partitions !== undefined && meta.partitions !== partitions) {
    throw refusal(
      `TICKWRIGHT_PARTITIONS is ${partitions}, but the store was created with ${meta.partitions}, which cannot change`,
    );
  }
  return meta;
}

/** Reads INFO rather than CONFIG, which hosted services often forbid. */
export async function checkServer(store: Store): Promise<void> {
  const info = await store.redis.info();
  const field = (name: string): string | undefined => new RegExp(`^${name}:(\\S+)`, 'm').exec(info)?.[1];
  const version = field('redis_version') ?? '';
  if (parseInt(version) < 7)
    throw refusal(`Redis ${version} is too old; Tickwright needs Redis 7 or later, or Valkey`);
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
