/** Node 20 has no Map.groupBy. */
export function groupBy<Item>(items: Item[], keyOf: (item: Item) => unknown) {
  const groups = new Map<unknown, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

/** The keys that more than one item has. */
export const repeated = <Item>(items: Item[], keyOf: (item: Item) => unknown) =>
  [...groupBy(items, keyOf)].filter(([, group]) => group.length > 1).map(([key]) => key);

export const distinct = <Item>(items: Item[], keyOf: (item: Item) => unknown) => [
  ...new Map(items.map((item) => [keyOf(item), item])).values(),
];
