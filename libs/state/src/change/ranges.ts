import type { Command } from './commands.ts';

export type Entry = [member: string, score: number];

/** Part of a sorted set whose scores are all 0. A bound is Redis's: `[name`, `(name`, `-` or `+`. */
export interface NameRange {
  min?: string;
  max?: string;
  limit: number;
  isReversed?: boolean;
}

/** Part of a sorted set, lowest score first. Both bounds are included. */
export interface ScoreRange {
  min?: number;
  max?: number;
  limit: number;
}

/** How to ask a store for a range, and how to place in it a member that the store does not have yet. */
export interface Range {
  command(limit: number): Command;
  entriesOf(reply: string[]): Entry[];
  isPastStart: (entry: Entry) => boolean;
  isBeforeEnd: (entry: Entry) => boolean;
  isReversed?: boolean;
}

export function compareEntries([a, scoreOfA]: Entry, [b, scoreOfB]: Entry): number {
  return scoreOfA - scoreOfB || (a < b ? -1 : a > b ? 1 : 0);
}

export function byName(key: string, { min = '-', max = '+', isReversed }: Omit<NameRange, 'limit'>): Range {
  const head = isReversed ? ['ZREVRANGEBYLEX', key, max, min] : ['ZRANGEBYLEX', key, min, max];
  const [low, high] = [min.slice(1), max.slice(1)];
  return {
    command: (limit) => [...head, 'LIMIT', '0', String(limit)],
    entriesOf: (reply) => reply.map((member) => [member, 0]),
    isPastStart: ([member]) => min === '-' || (min.startsWith('[') ? member >= low : member > low),
    isBeforeEnd: ([member]) => max === '+' || (max.startsWith('[') ? member <= high : member < high),
    isReversed,
  };
}

export function byScore(key: string, { min = -Infinity, max = Infinity }: Omit<ScoreRange, 'limit'>): Range {
  return {
    command: (limit) => [
      'ZRANGEBYSCORE',
      key,
      boundOf(min),
      boundOf(max),
      'WITHSCORES',
      'LIMIT',
      '0',
      String(limit),
    ],
    entriesOf: (reply) =>
      Array.from({ length: reply.length / 2 }, (_, index) => [
        reply[2 * index] ?? '',
        Number(reply[2 * index + 1]),
      ]),
    isPastStart: ([, score]) => score >= min,
    isBeforeEnd: ([, score]) => score <= max,
  };
}

function boundOf(score: number): string {
  return Number.isFinite(score) ? String(score) : score > 0 ? '+inf' : '-inf';
}

// Things that can be counted. Each is the command that counts it.

export const membersOf = (key: string): Command => ['ZCARD', key];
export const fieldsOf = (key: string): Command => ['HLEN', key];
export const tallyOf = (key: string, field: string): Command => ['HGET', key, field];
export const meterOf = (key: string, member: string): Command => ['ZSCORE', key, member];

export function membersScored(
  key: string,
  { min = -Infinity, max = Infinity }: Omit<ScoreRange, 'limit'>,
): Command {
  return ['ZCOUNT', key, boundOf(min), boundOf(max)];
}
