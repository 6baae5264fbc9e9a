import {
  type Command,
  type Commit,
  type Expectation,
  type Read,
  type ReadResult,
  type Reply,
  pairsOf,
} from './commands.ts';
import { type Entry, type Range, byName, byScore } from './ranges.ts';
import { SortedSet } from './sorted-set.ts';

export interface StreamEntry {
  id: string;
  text: string;
}

type Value = string | Map<string, string> | SortedSet | StreamEntry[];

/** What Redis spends on a stream's entry beside its text, as the commit script counts it. */
const ENTRY_OVERHEAD = 16;

function scoreOf(bound: string | undefined): number {
  return Number(bound?.replace('inf', 'Infinity'));
}

/** Redis and its two scripts in memory, for the commands that the rules use. A contract test holds it to the real one. */
export class Keyspace {
  readonly #values = new Map<string, Value>();
  readonly #expiries = new Map<string, number>();
  readonly #now: () => number;
  readonly #publish: (channel: string, message: string) => void;
  #lastId = 0;

  /** `publish` also hears the key of a stream that has grown. */
  constructor(now: () => number, publish: (channel: string, message: string) => void = () => undefined) {
    this.#now = now;
    this.#publish = publish;
  }

  read({ commands, ids }: Read): ReadResult {
    const now = this.#now();
    const firstId = Math.max(this.#lastId + 1, now * 1000);
    if (ids > 0) this.#lastId = firstId + ids - 1;
    return { now, firstId, replies: commands.map((command) => this.#query(command)) };
  }

  /** Returns whether all that it expects held. */
  commit({ notBefore, before, expects, writes }: Commit): boolean {
    const now = this.#now();
    if (now < notBefore || now >= before || !expects.every((each) => this.#holds(each))) return false;
    for (const command of writes) this.#write(command);
    return true;
  }

  keys(): string[] {
    return [...this.#values.keys()].filter((key) => this.#get(key) !== undefined);
  }

  stream(key: string): readonly StreamEntry[] {
    return this.#get<StreamEntry[]>(key) ?? [];
  }

  #holds(expectation: Expectation): boolean {
    const reply = this.#query(expectation.command);
    if ('least' in expectation)
      return Number(reply) >= expectation.least && Number(reply) <= expectation.most;
    const values = reply as (string | null)[];
    return (
      values.length === expectation.values.length &&
      values.every((value, at) => (value ?? '') === expectation.values[at])
    );
  }

  #get<Kind extends Value>(key: string): Kind | undefined {
    if ((this.#expiries.get(key) ?? Infinity) < this.#now()) this.#delete(key);
    return this.#values.get(key) as Kind | undefined;
  }

  #delete(key: string): void {
    this.#values.delete(key);
    this.#expiries.delete(key);
  }

  /** As in Redis, a table exists only while it holds something. */
  #edit<Kind extends Map<string, string> | SortedSet>(
    key: string,
    Table: new () => Kind,
    edit: (table: Kind) => void,
  ): void {
    const table = this.#get<Kind>(key) ?? new Table();
    edit(table);
    if (table.size === 0) this.#delete(key);
    else this.#values.set(key, table);
  }

  #add(key: string, field: string, amount: number): number {
    const sum = Number(this.#query(['HGET', key, field])) + amount;
    this.#write(['HSET', key, field, String(sum)]);
    return sum;
  }

  #range(key: string, range: Range, limit: number | string = Infinity): Entry[] {
    return this.#get<SortedSet>(key)?.range(range, Number(limit)) ?? [];
  }

  #query(command: Command): Reply {
    const [name, key = '', ...words] = command;
    const [first = '', second = ''] = words;
    const hash = (): Map<string, string> | undefined => this.#get(key);
    const scores = (): Range => byScore(key, { min: scoreOf(first), max: scoreOf(second) });
    const names = (range: Range, limit: number | string | undefined = words.at(-1)): string[] =>
      this.#range(key, range, limit).map(([member]) => member);
    switch (name) {
      case 'MGET':
        return [key, ...words].map((each) => this.#get<string>(each) ?? null);
      case 'GETRANGE':
        return Buffer.from(this.#get<string>(key) ?? '').toString('utf8', Number(first), Number(second) + 1);
      case 'STRLEN':
        return Buffer.byteLength(this.#get<string>(key) ?? '');
      case 'HSTRLEN':
        return Buffer.byteLength(hash()?.get(first) ?? '');
      case 'ZSCORE':
        return this.#get<SortedSet>(key)?.score(first)?.toString() ?? null;
      case 'HGET':
        return hash()?.get(first) ?? null;
      case 'HMGET':
        return words.map((field) => hash()?.get(field) ?? null);
      case 'HGETALL':
        return [...(hash() ?? [])].flat();
      case 'SMEMBERS':
        return names(byName(key, {}), Infinity);
      case 'HLEN':
      case 'ZCARD':
        return hash()?.size ?? 0;
      case 'ZMSCORE':
        return words.map((member) => this.#get<SortedSet>(key)?.score(member)?.toString() ?? null);
      case 'ZCOUNT':
        return this.#range(key, scores()).length;
      case 'ZRANGEBYSCORE':
        return this.#range(key, scores(), words.at(-1)).flatMap(([member, score]) => [member, String(score)]);
      case 'ZRANGEBYLEX':
        return names(byName(key, { min: first, max: second }));
      case 'ZREVRANGEBYLEX':
        return names(byName(key, { max: first, min: second, isReversed: true }));
      case 'INDEXED':
        return names(byName(key, { min: `[${first}`, max: `(${second}`, isReversed: true }));
      case 'STREAMAGED':
        return this.stream(key)
          .slice(0, Math.min(Number(second), this.stream(key).length - 1))
          .filter(({ id }) => parseInt(id) <= Number(first)).length;
      default:
        throw new Error(`the store in memory cannot read with ${name}`);
    }
  }

  #write(command: Command): void {
    const [name, key = '', ...words] = command;
    const [first = '', second = '', third = ''] = words;
    switch (name) {
      case 'MSET':
        return pairsOf([key, ...words]).forEach((pair) => this.#write(['SET', ...pair]));
      case 'SET':
        if (second === 'NX' && this.#get(key) !== undefined) return;
        this.#delete(key);
        this.#values.set(key, first);
        return words.length > 1 ? this.#write(['PEXPIRE', key, words.at(-1) ?? '']) : undefined;
      case 'DEL':
        return [key, ...words].forEach((each) => this.#delete(each));
      case 'PEXPIRE':
        return this.#write(['PEXPIREAT', key, String(this.#now() + Number(first))]);
      case 'PEXPIREAT':
        return void (this.#get(key) !== undefined && this.#expiries.set(key, Number(first)));
      case 'HSET':
        return this.#edit(key, Map<string, string>, (hash) =>
          pairsOf(words).forEach((pair) => hash.set(...pair)),
        );
      case 'HDEL':
        return this.#edit(key, Map<string, string>, (hash) => words.forEach((field) => hash.delete(field)));
      case 'HINCRBY':
        return void this.#add(key, first, Number(second));
      case 'HMAX':
        return void this.#add(
          key,
          first,
          Math.max(0, Number(second) - Number(this.#query(['HGET', key, first]))),
        );
      case 'TALLY':
        if (this.#add(key, first, Number(second)) > 0) return;
        this.#write(['HDEL', key, first]);
        return words.slice(2).forEach((each) => this.#delete(each));
      case 'METER':
        return this.#edit(key, SortedSet, (set) => {
          for (const [member, amount] of pairsOf(words)) {
            const score = (set.score(member) ?? 0) + Number(amount);
            if (score > 0) set.add(member, score);
            else set.remove(member);
          }
        });
      case 'REFUND':
        return pairsOf(words.slice(1)).forEach(([member, weighed]) => {
          const bytes = Number(this.#query(['STRLEN', weighed]));
          if (bytes > 0) this.#write(['METER', key, member, String(-bytes - Number(first))]);
        });
      case 'ZADD':
        return this.#edit(key, SortedSet, (set) => {
          if (first !== 'XX') for (const [score, member] of pairsOf(words)) set.add(member, Number(score));
          else if (set.score(third) !== undefined) set.add(third, Number(second));
        });
      case 'SADD':
      case 'INDEX':
        return this.#edit(key, SortedSet, (set) => words.forEach((id) => set.add(id, 0)));
      case 'SREM':
      case 'ZREM':
      case 'UNINDEX':
        return this.#edit(key, SortedSet, (set) => words.forEach((member) => set.remove(member)));
      case 'ZREMRANGEBYSCORE':
        return this.#write([
          'ZREM',
          key,
          ...this.#range(key, byScore(key, { max: scoreOf(second) })).map(([member]) => member),
        ]);
      case 'PUBLISH':
        return this.#publish(key, first);
      case 'STREAMADD':
        return this.#append(key, first, Number(second), third);
      case 'STREAMEXPIRE':
        return void this.#dropOldest(key, third, Number(this.#query(['STREAMAGED', key, first, second])));
      default:
        throw new Error(`the store in memory cannot write with ${name}`);
    }
  }

  #append(key: string, meta: string, cap: number, text: string): void {
    const entries = this.#get<StreamEntry[]>(key) ?? [];
    const [time = 0, sequence = 0] = entries.at(-1)?.id.split('-').map(Number) ?? [];
    entries.push({ id: this.#now() > time ? `${this.#now()}-0` : `${time}-${sequence + 1}`, text });
    this.#values.set(key, entries);
    let bytes = this.#add(meta, 'bytes', Buffer.byteLength(text) + ENTRY_OVERHEAD);
    while (bytes > cap && entries.length > 1) bytes = this.#dropOldest(key, meta, 1);
    this.#publish(key, '');
  }

  /** Returns the bytes that are left. */
  #dropOldest(key: string, meta: string, count: number): number {
    let left = Number(this.#query(['HGET', meta, 'bytes']));
    for (const { id, text } of this.#get<StreamEntry[]>(key)?.splice(0, count) ?? []) {
      this.#write(['HSET', meta, 'trimmed', id]);
      left = this.#add(meta, 'bytes', -Buffer.byteLength(text) - ENTRY_OVERHEAD);
    }
    return left;
  }
}
