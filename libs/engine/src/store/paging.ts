import { type Page, fieldError } from '@tickwright/core';
import { idFloor, isId, partitionOfId } from './ids.ts';
import type { Store } from './store.ts';

/** The most ids that one page looks at, so that a rare filter costs the same in a store of any size. */
const SCAN_LIMIT = 5000;

export interface Listing<Item> {
  kind: string;
  /** Sorted sets of ids, all with score 0. */
  indexes: string[];
  /** The item for an id, or undefined when it is filtered out. */
  load: (id: string, partition: number) => Promise<Item | undefined>;
}

/** One page over several indexes, newest first. */
export async function readPage<Item>(
  store: Store,
  { kind, indexes, load }: Listing<Item>,
  { limit, cursor, since }: { limit: number; cursor?: string; since?: string },
): Promise<Page<Item>> {
  if (cursor !== undefined && !isId(kind, cursor))
    throw fieldError('invalid_request', 'cursor', 'belongs to another list');
  const oldest = since === undefined ? '-' : `[${idFloor(kind, Date.parse(since))}`;
  const items: Item[] = [];
  let last = cursor;
  for (
    let scanned = 0, size = limit;
    scanned < SCAN_LIMIT;
    scanned += size, size = Math.min(size * 4, 1000)
  ) {
    const newest = last === undefined ? '+' : `(${last}`;
    const ranges = await Promise.all(
      indexes.map((index) => store.redis.zrevrangebylex(index, newest, oldest, 'LIMIT', 0, size + 1)),
    );
    const found = ranges.flat().sort().reverse();
    const ids = found.slice(0, size);
    const loaded = await Promise.all(ids.map((id) => load(id, partitionOfId(id))));
    for (const [position, item] of loaded.entries()) {
      if (item !== undefined) items.push(item);
      last = ids[position];
      if (items.length === limit)
        return { items, nextCursor: position + 1 < found.length ? (last ?? null) : null };
    }
    if (found.length <= size) return { items, nextCursor: null };
  }
  return { items, nextCursor: last ?? null };
}
