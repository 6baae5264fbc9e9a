import type { Path } from './parse-input.ts';

/** Each wanted value inside a JSON value, with its path, in the order in which they are written. */
export function* findLeaves<Leaf>(
  root: unknown,
  isWanted: (value: unknown) => value is Leaf,
): Generator<{ value: Leaf; path: Path }> {
  // It keeps its own stack, because the nesting may not have been checked yet.
  const open: { node: object; keys: Iterator<PropertyKey, undefined> }[] = [];
  const path: PropertyKey[] = [];
  const entered = new Set<object>();
  for (let value = root; ;) {
    if (isWanted(value)) yield { value, path: [...path] };
    else if (typeof value === 'object' && value !== null && !entered.has(value)) {
      entered.add(value);
      open.push({ node: value, keys: Array.isArray(value) ? value.keys() : Object.keys(value).values() });
    }
    let parent = open.at(-1);
    let key = parent?.keys.next().value;
    while (parent && key === undefined) {
      entered.delete(parent.node);
      open.pop();
      parent = open.at(-1);
      key = parent?.keys.next().value;
    }
    if (!parent || key === undefined) return;
    path.length = open.length - 1;
    path.push(key);
    value = Reflect.get(parent.node, key);
  }
}
