import { type Page, byteLength, fieldError } from '@tickwright/core';
import { idFloor, isId } from './ids.ts';
import type { Store } from './store.ts';

/** The most ids that one page looks at, so that a rare filter costs the same in a store of any size. */
const SCAN_LIMIT = 5000;

/** How many items are read at once. One can be megabytes, and its size shows only once it is read. */
const WAVE = 25;

/** A sorted set of ids, all with score 0, or an index that chunked-index.lua keeps. */
export type Index = string | { chunked: string };

export interface Listing<Item> {
  kind: string;
  indexes: Index[];
  /** The item for an id, or undefined when it is filtered out. A large read that is then dropped goes to `waste`. */
  load: (id: string, waste: (bytes: number) => void) => Promise<Item | undefined>;
}

/** One page over several indexes, newest first. It ends early once it has read `maxPageBytes`. */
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
  let room = store.settings.maxPageBytes;
  for (
    let scanned = 0, size = limit;
    scanned < SCAN_LIMIT;
    scanned += size, size = Math.min(size * 4, 1000)
  ) {
    const range = { oldest, before: last ?? `${kind}_~`, count: size + 1 };
    const ranges = await Promise.all(indexes.map((index) => readIds(store, index, range)));
    const found = ranges.flat().sort().reverse();
    for await (const { id, item, bytes } of loadInWaves(found.slice(0, size), load)) {
      if (item !== undefined) items.push(item);
      last = id;
      room -= bytes;
      if (items.length === limit || room <= 0) return { items, nextCursor: id === found.at(-1) ? null : id };
    }
    if (found.length <= size) return { items, nextCursor: null };
  }
  return { items, nextCursor: last ?? null };
}

interface Loaded<Item> {
  id: string;
  item: Item | undefined;
  bytes: number;
}

async function* loadInWaves<Item>(ids: string[], load: Listing<Item>['load']): AsyncGenerator<Loaded<Item>> {
  const loadOne = async (id: string): Promise<Loaded<Item>> => {
    let wasted = 0;
    const item = await load(id, (bytes) => (wasted += bytes));
    return { id, item, bytes: item === undefined ? wasted : byteLength(JSON.stringify(item)) };
  };
  for (let first = 0; first < ids.length; first += WAVE)
    yield* await Promise.all(ids.slice(first, first + WAVE).map(loadOne));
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
