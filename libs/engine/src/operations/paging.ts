import { type Page, byteLength, fieldError } from '@tickwright/core';
import { type PartitionKeys, idFloor, isId } from '@tickwright/state';
import type { Store } from '../store/store.ts';

/** The most ids that one page looks at, so that a rare filter costs the same in a store of any size. */
const SCAN_LIMIT = 5000;

/** An item can be megabytes, which shows only once it is read. So more are read at once only after small ones. */
const WAVE = { most: 25, bytes: 1024 * 1024 };

/** A sorted set of ids, all with score 0, or a chunked index of all ids of one kind. */
export interface Index {
  partition: number;
  key: string;
  isChunked?: true;
  /** What stands before each id, in a set that several lists share. */
  prefix?: string;
}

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
  for (let first = 0, size = 1; first < ids.length;) {
    const wave = await Promise.all(ids.slice(first, first + size).map(loadOne));
    yield* wave;
    first += size;
    size = wave.reduce((sum, { bytes }) => sum + bytes, 0) > WAVE.bytes ? 1 : Math.min(WAVE.most, 8 * size);
  }
}

interface Range {
  oldest: string;
  before: string;
  count: number;
}

/** The newest `count` ids of the range. */
function readIds(
  store: Store,
  { partition, key, isChunked, prefix = '' }: Index,
  { oldest, before, count }: Range,
): Promise<string[]> {
  return store.view(partition, (reader) =>
    isChunked
      ? reader.indexed(key, oldest, before, count)
      : reader
          .members(key, {
            min: `[${prefix}${oldest}`,
            max: `(${prefix}${before}`,
            limit: count,
            isReversed: true,
          })
          .map((entry) => entry.slice(prefix.length)),
  );
}

export function indexesOf(
  store: Store,
  keyOf: (keys: PartitionKeys) => string,
  partitions = store.allPartitions(),
): Index[] {
  return partitions.map((partition) => ({ partition, key: keyOf(store.keys(partition)) }));
}

interface Order<Item> {
  /** Unique among the items. */
  keyOf: (item: Item) => string;
  isDescending?: boolean;
}

export function keyInCursor(cursor: string | undefined): string | undefined {
  return cursor === undefined ? undefined : Buffer.from(cursor, 'base64url').toString();
}

/** One page of a list that is small enough to read whole. The cursor holds a key, so it outlives its item. */
export function pageOfWhole<Item>(
  all: Item[],
  { keyOf, isDescending = false }: Order<Item>,
  { limit = Infinity, cursor }: { limit?: number; cursor?: string },
): Page<Item> {
  const follows = (key: string, other: string): boolean => (isDescending ? key < other : key > other);
  const after = keyInCursor(cursor);
  const rest = all
    .filter((item) => after === undefined || follows(keyOf(item), after))
    .sort((a, b) => (follows(keyOf(a), keyOf(b)) ? 1 : -1));
  const items = rest.slice(0, limit);
  const last = rest.length > limit ? items.at(-1) : undefined;
  return { items, nextCursor: last === undefined ? null : Buffer.from(keyOf(last)).toString('base64url') };
}
