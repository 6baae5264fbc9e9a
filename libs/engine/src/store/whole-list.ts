import type { Page } from '@tickwright/core';

interface Order<Item> {
  /** Unique among the items. */
  keyOf: (item: Item) => string;
  isDescending?: boolean;
}

/** One page of a list that is small enough to read whole. The cursor holds a key, so it outlives its item. */
export function pageOfWhole<Item>(
  all: Item[],
  { keyOf, isDescending = false }: Order<Item>,
  { limit = Infinity, cursor }: { limit?: number; cursor?: string },
): Page<Item> {
  const follows = (key: string, other: string): boolean => (isDescending ? key < other : key > other);
  const after = cursor === undefined ? undefined : Buffer.from(cursor, 'base64url').toString();
  const rest = all
    .filter((item) => after === undefined || follows(keyOf(item), after))
    .sort((a, b) => (follows(keyOf(a), keyOf(b)) ? 1 : -1));
  const items = rest.slice(0, limit);
  const last = rest.length > limit ? items.at(-1) : undefined;
  return { items, nextCursor: last === undefined ? null : Buffer.from(keyOf(last)).toString('base64url') };
}
