import { type Budget, ExpressionError } from './budget.ts';
import type { Overloads } from './conversions.ts';
import { compilePattern } from './patterns.ts';

// CEL counts positions in code points, as `size` does. JavaScript's own methods would cut an emoji in two.

function checkedPosition(position: bigint, size: number): number {
  if (position >= 0n && position <= size) return Number(position);
  throw new ExpressionError(`the position ${position} is outside a text of ${size} characters`);
}

function substring(text: string, start: bigint, end?: bigint): string {
  const characters = Array.from(text);
  const from = checkedPosition(start, characters.length);
  const to = end === undefined ? characters.length : checkedPosition(end, characters.length);
  if (to < from) throw new ExpressionError(`a substring cannot end at ${to}, before its start at ${from}`);
  return characters.slice(from, to).join('');
}

function charAt(text: string, position: bigint): string {
  const characters = Array.from(text);
  return characters[checkedPosition(position, characters.length)] ?? '';
}

function searchWith(method: 'indexOf' | 'lastIndexOf') {
  return (text: string, sought: string, from?: bigint): bigint => {
    const found = text[method](sought, from === undefined ? undefined : substring(text, 0n, from).length);
    return BigInt(found < 0 ? found : Array.from(text.slice(0, found)).length);
  };
}

/** At most `most` pieces, the last of which holds the rest. A negative number sets no limit. */
function limited(pieces: string[], separator: string, most: bigint): string[] {
  if (most < 0n || pieces.length <= most) return pieces;
  if (most === 0n) return [];
  const last = Number(most) - 1;
  return [...pieces.slice(0, last), pieces.slice(last).join(separator)];
}

function split(text: string, separator: string, most = -1n): string[] {
  return limited(separator === '' ? Array.from(text) : text.split(separator), separator, most);
}

function trim(text: string): string {
  // A pattern that is anchored at the end would take quadratic time on a long run of blanks.
  const isBlank = (index: number): boolean => /\p{White_Space}/u.test(text.charAt(index));
  let [start, end] = [0, text.length];
  while (start < end && isBlank(start)) start += 1;
  while (end > start && isBlank(end - 1)) end -= 1;
  return text.slice(start, end);
}

/** `budget` gives that of the evaluation in progress. */
export function textFunctions(budget: () => Budget): Overloads {
  const replace = (text: string, old: string, replacement: string, most = -1n): string => {
    // Empty text is found before each character, and at the end.
    const between = old === '' ? ['', ...split(text, ''), ''] : split(text, old);
    const pieces = limited(between, old, most < 0n ? most : most + 1n);
    budget().spend(between.length);
    budget().spendCharacters((pieces.length - 1) * replacement.length);
    return pieces.join(replacement);
  };
  return {
    'string.charAt(int): string': charAt,
    'string.substring(int): string': substring,
    'string.substring(int, int): string': substring,
    'string.indexOf(string): int': searchWith('indexOf'),
    'string.indexOf(string, int): int': searchWith('indexOf'),
    'string.lastIndexOf(string): int': searchWith('lastIndexOf'),
    'string.lastIndexOf(string, int): int': searchWith('lastIndexOf'),
    'string.split(string): list<string>': split,
    'string.split(string, int): list<string>': split,
    'string.replace(string, string): string': replace,
    'string.replace(string, string, int): string': replace,
    'string.trim(): string': trim,
    'string.lowerAscii(): string': (text: string) => text.replace(/[A-Z]+/g, (run) => run.toLowerCase()),
    'string.upperAscii(): string': (text: string) => text.replace(/[a-z]+/g, (run) => run.toUpperCase()),
    'string.matches(string): bool': (text: string, pattern: string) =>
      compilePattern(pattern, budget()).test(text),
  };
}
