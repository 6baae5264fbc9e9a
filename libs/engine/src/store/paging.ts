import { type Page, fieldError } from '@tickwright/core';
import { idFloor, isId, partitionOfId } from './ids.ts';
import type { Store } from './store.ts';

/** The most ids that one page looks at, so that a rare filter costs the same in a store of any size. */
const SCAN_LIMIT = 5000;

/** A sorted set of ids, all with score 0, or an index that chunked-index.lua keeps. */
export type Index = string | { chunked: string };

export interface Listing<Item> {
  kind: string;
  indexes: Index[];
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
  const oldest = idFloor(kind, since === undefined ? 0 : Date.parse(since));
  const items: Item[] = [];
  let last = cursor;
  for (
    let scanned = 0, size = limit;
    scanned < SCAN_LIMIT;
    scanned += size, size = Math.min(size * 4, 1000)
  ) {
    const range = { oldest, before: last ?? `${kind}_~`, count: size + 1 };
    const ranges = await Promise.all(indexes.map((index) => readIds(store, index, range)));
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

interface Range {
  oldest: string;
  before: string;
  count: number;
}

/** The newest `count` ids of the range, or more. */
async function readIds(store: Store, index: Index, { oldest, before, count }: Range): Promise<string[]> {
  const { redis } = store;
  if (typeof index === 'string')
    return redis.zrevrangebylex(index, `(${before}`, `[${oldest}`, 'LIMIT', 0, count);
  const ids: string[] = [];
  for (let edge = before, chunks = 2; ids.length < count && edge > oldest; chunks *= 2) {
    const firsts = await redis.zrevrangebylex(index.chunked, `(${edge}`, '-', 'LIMIT', 0, chunks);
    const lists = await Promise.all(firsts.map((first) => redis.lrange(`${index.chunked}:${first}`, 0, -1)));
    ids.push(...lists.flat().filter((id) => id >= oldest && id < before));
    edge = firsts[chunks - 1] ?? '';
  }
  return ids;
}
