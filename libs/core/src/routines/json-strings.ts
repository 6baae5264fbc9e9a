import type { Path } from '../input/parse-input.ts';

/** A copy of a JSON value with each string replaced. Keys stay as they are, so a replacement can add no field. */
export function mapStrings(value: unknown, replace: (text: string) => unknown): unknown {
  if (typeof value === 'string') return replace(value);
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, replace));
  // Spreading defines own properties, so a `__proto__` key stays data.
  const copy: Record<string, unknown> = { ...value };
  for (const key of Object.keys(copy)) copy[key] = mapStrings(copy[key], replace);
  return copy;
}

/** Each string in a JSON value that `isWanted`, with its path. */
export function findStrings(
  value: unknown,
  isWanted: (text: string) => boolean,
): { text: string; path: Path }[] {
  const found: { text: string; path: Path }[] = [];
  const path: PropertyKey[] = [];
  const visit = (node: unknown): void => {
    if (typeof node === 'string' && isWanted(node)) found.push({ text: node, path: [...path] });
    if (typeof node !== 'object' || node === null) return;
    for (const key of Object.keys(node)) {
      path.push(Array.isArray(node) ? Number(key) : key);
      visit((node as Record<string, unknown>)[key]);
      path.pop();
    }
  };
  visit(value);
  return found;
}
