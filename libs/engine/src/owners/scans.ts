import { type ApiKey, fieldError } from '@tickwright/core';
import { describeKey, parseKey } from '../access/keys-record.ts';
import type { StoredEvent } from '../events/stored-event.ts';
import { partitionOfId } from '../store/ids.ts';
import type { Store } from '../store/store.ts';
import type { Place } from './stages.ts';

// Keys and events have no index by owner, so a page looks at everyone's and may find nothing.

interface Scan<Found> {
  found: Found[];
  after?: string;
}

type Scanner = (cursor: string) => Promise<[next: string, pairs: string[]]>;

async function scanPairs(after: string, scan: Scanner): Promise<Scan<[name: string, value: string]>> {
  if (!/^\d{0,19}$/.test(after)) throw fieldError('invalid_request', 'cursor', 'belongs to another list');
  const [next, pairs] = await scan(after || '0');
  return {
    found: pairs.flatMap((name, index) => (index % 2 === 0 ? [[name, pairs[index + 1] ?? '']] : [])),
    after: next === '0' ? undefined : next,
  };
}

export async function scanKeys(store: Store, { owner, after, limit }: Place): Promise<Scan<ApiKey>> {
  const page = await scanPairs(after, (at) => store.redis.hscan(store.keys(0).apiKeys, at, 'COUNT', limit));
  const keys = page.found.map(([id, json]) => describeKey(id, parseKey(json)));
  return { ...page, found: keys.filter((key) => key.owner === owner) };
}

export async function scanEvents(
  store: Store,
  { owner, partition, after, limit }: Place,
): Promise<Scan<StoredEvent['event'] & { id: string; isCopy: boolean }>> {
  const keys = store.keys(partition);
  const page = await scanPairs(after, (at) => store.redis.zscan(keys.eventExpiries, at, 'COUNT', limit));
  const events = await Promise.all(
    page.found.map(async ([id]) => {
      const json = await store.redis.hget(keys.event + id, 'event');
      const isCopy = partitionOfId(id) !== partition;
      return json === null ? [] : [{ ...(JSON.parse(json) as StoredEvent['event']), id, isCopy }];
    }),
  );
  return { ...page, found: events.flat().filter((event) => event.owner === owner) };
}
