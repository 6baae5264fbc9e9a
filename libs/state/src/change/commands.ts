// What the rules and a store say to each other. Both stores speak it: Redis in two scripts, and `Keyspace` in memory.

/** A Redis command as words, or one of the few that the scripts add. The key comes second. */
export type Command = readonly string[];

export type Reply = (string | null)[] | string | number | null;

/** One atomic read, which may also reserve microseconds for new ids. */
export interface Read {
  commands: Command[];
  ids: number;
  /** Past so many bytes of records the read is given up, so that its caller can ask for less at a time. */
  mostBytes?: number;
}

export interface ReadResult {
  now: number;
  /** The first microsecond that was reserved. */
  firstId: number;
  /** Fewer than the commands if the read was given up. */
  replies: Reply[];
}

/** A read that must give the same list as before, with empty text for no value, or a count within bounds. */
export type Expectation =
  { command: Command; values: string[] } | { command: Command; least: number; most: number };

/** Applied whole if all that it expects still holds, and otherwise not at all. */
export interface Commit {
  /** The store's time must be at least `notBefore`, and less than `before`. */
  notBefore: number;
  before: number;
  expects: Expectation[];
  writes: Command[];
}

/** Lua's `unpack` takes about 8,000 values. This is even, so that it splits no pair. */
const MOST_WORDS = 2000;

export function isFull(command: Command): boolean {
  return command.length >= MOST_WORDS;
}

/** Spreads the words of a variadic command over as few commands as Lua can take. */
export function commandsOf(head: Command, words: readonly string[]): Command[] {
  if (words.length <= MOST_WORDS) return words.length === 0 ? [] : [head.concat(words)];
  const commands: Command[] = [];
  for (let first = 0; first < words.length; first += MOST_WORDS)
    commands.push(head.concat(words.slice(first, first + MOST_WORDS)));
  return commands;
}

/** Stands for the key of a table whose entries are keys themselves. */
export const STRINGS = '';

/** The three kinds of table that hold values by name: all plain keys together, a hash, and a sorted set. */
export const TABLE_COMMANDS = {
  strings: { read: 'MGET', write: 'MSET', remove: 'DEL' },
  hash: { read: 'HMGET', write: 'HSET', remove: 'HDEL' },
  sorted: { read: 'ZMSCORE', write: 'ZADD', remove: 'ZREM' },
} as const;
export type TableKind = keyof typeof TABLE_COMMANDS;

export function headOf(name: string, key: string): string[] {
  return key === STRINGS ? [name] : [name, key];
}

export function pairsOf(flat: readonly string[]): [string, string][] {
  return Array.from({ length: flat.length / 2 }, (_, index) => [
    flat[2 * index] ?? '',
    flat[2 * index + 1] ?? '',
  ]);
}
