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
