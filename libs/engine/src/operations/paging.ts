import { type Page, byteLength, fieldError } from '@tickwright/core';
import { type IdSet, type PartitionKeys, type Reader, idFloor, isId } from '@tickwright/state';
import type { Store } from '../store/store.ts';

/** The most ids that one page looks at, so that a rare filter costs the same in a store of any size. */
export const SCAN_LIMIT = 5000;
/** An index is a poor one for a list if fewer of its ids than this fit. */
const POOR_YIELD = 1 / 4;
const SETS_PER_READ = 1000;

/** An item can be megabytes, which shows only once it is read. So more are read at once only after small ones. */
const WAVE = { most: 25, bytes: 1024 * 1024 };

/** One set of ids, or the union of up to thousands of small sorted sets. */
export type Index = { partition: number } & (IdSet | { unionOf: string[] });

export interface Listing<Item> {
  kind: string;
  indexes: Index[];
  /** Ids that were found in another way, listed beside those of the indexes. */
  ids?: string[];
  /** Indexes that take a read to find, so they are only asked for once the first have turned out poor. */
  narrow?: () => Promise<Index[] | undefined>;
  /** The item for an id, or undefined when it is filtered out. A large read that is then dropped goes to `waste`. */
  load: (id: string, waste: (bytes: number) => void) => Promise<Item | undefined>;
}

/** One page over several indexes, newest first. It ends early once it has read `maxPageBytes`. */
export async function readPage<Item>(
  store: Store,
  { kind, load, ids = [], ...listing }: Listing<Item>,
  { limit, cursor, since }: { limit: number; cursor?: string; since?: string },
): Promise<Page<Item>> {
  if (cursor !== undefined && !isId(kind, cursor))
    throw fieldError('invalid_request', 'cursor', 'belongs to another list');
  const oldest = idFloor(kind, since === undefined ? 0 : Date.parse(since));
  const items: Item[] = [];
  let { indexes, narrow } = listing;
  let last = cursor;
  let room = store.settings.maxPageBytes;
  for (
    let scanned = 0, size = limit;
    scanned < SCAN_LIMIT;
    scanned += size, size = Math.min(size * 4, 1000)
  ) {
    const range = { oldest, before: last ?? `${kind}_~`, count: size + 1 };
    const ranges = await Promise.all(indexes.map((index) => readIds(store, index, range)));
    ranges.push(ids.filter((id) => id >= oldest && id < range.before));
    const found = [...new Set(ranges.flat())].sort().reverse();
    for await (const { id, item, bytes } of loadInWaves(found.slice(0, size), load)) {
      if (item !== undefined) items.push(item);
      last = id;
      room -= bytes;
      if (items.length === limit || room <= 0) return { items, nextCursor: id === found.at(-1) ? null : id };
    }
    if (found.length <= size) return { items, nextCursor: null };
    if (narrow && items.length < (scanned + size) * POOR_YIELD)
      [indexes, narrow] = [(await narrow()) ?? indexes, undefined];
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
function idsIn(
  reader: Reader,
  { key, isChunked, prefix = '' }: IdSet,
  { oldest, before, count }: Range,
): string[] {
  if (isChunked) return reader.indexed(key, oldest, before, count);
  return reader
    .members(key, { min: `[${prefix}${oldest}`, max: `(${prefix}${before}`, limit: count, isReversed: true })
    .map((entry) => entry.slice(prefix.length));
}

/** At least the newest `count` ids of the range. */
export function readIds(store: Store, index: Index, range: Range): Promise<string[]> {
  return 'unionOf' in index
    ? readUnion(store, index.partition, index.unionOf, range)
    : store.view(index.partition, (reader) => idsIn(reader, index, range));
}

/** Each set gives its newest id first. Only the `count` sets with the newest of those can have more to give. */
async function readUnion(store: Store, partition: number, keys: string[], range: Range): Promise<string[]> {
  const heads: { key: string; id: string }[] = [];
  for (let first = 0; first < keys.length; first += SETS_PER_READ) {
    const some = keys.slice(first, first + SETS_PER_READ);
    const found = await store.view(partition, (reader) =>
      some.flatMap((key) => idsIn(reader, { key }, { ...range, count: 1 }).map((id) => ({ key, id }))),
    );
    heads.push(...found);
  }
  const newest = heads.sort((a, b) => (a.id < b.id ? 1 : -1)).slice(0, range.count);
  const oldest = newest[range.count - 1]?.id ?? range.oldest;
  return store.view(partition, (reader) =>
    newest.flatMap(({ key }, rank) =>
      idsIn(reader, { key }, { ...range, oldest, count: range.count - rank }),
    ),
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
