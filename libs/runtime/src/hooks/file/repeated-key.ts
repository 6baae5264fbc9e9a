/** The first key that an object of this valid JSON text has twice. `JSON.parse` would drop its first value in silence. */
export function findRepeatedKey(json: string): { key: string; line: number } | undefined {
  const open: Set<string>[] = [];
  for (const { 0: token, 1: text, 2: colon, index } of json.matchAll(
    /("[^"\\]*(?:\\.[^"\\]*)*")(\s*:)?|[{}]/g,
  )) {
    if (token === '{') open.push(new Set());
    if (token === '}') open.pop();
    if (!text || !colon) continue;
    const key = JSON.parse(text) as string;
    if (open.at(-1)?.has(key)) return { key, line: json.slice(0, index).split('\n').length };
    open.at(-1)?.add(key);
  }
  return undefined;
}
