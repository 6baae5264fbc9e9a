const TOKEN = /"(?:[^"\\]|\\.)*"?|\[]|{}|[[\]{},:]/g;

/** Lays out the start of some compact JSON, which no parser takes, as `JSON.stringify` would have. */
export function indentCutJson(json: string): string {
  let depth = 0;
  const lineBreak = (change: number): string => `\n${'  '.repeat((depth = Math.max(0, depth + change)))}`;
  return json.replace(TOKEN, (token) => {
    if (token === '{' || token === '[') return token + lineBreak(1);
    if (token === '}' || token === ']') return lineBreak(-1) + token;
    if (token === ',') return token + lineBreak(0);
    return token === ':' ? ': ' : token;
  });
}
