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
  /** Whom it is charged to. */
  owner?: string;
}

type Value = string | Map<string, string> | SortedSet | StreamEntry[];

// The commit script explains these.
const ENTRY_OVERHEAD = 16;
const OWNER_OVERHEAD = 64;
const SHARES = 8;
const CAP_PER_SPARED_ENTRY = 1024;

function sizeOf({ text, owner }: StreamEntry): number {
  return Buffer.byteLength(text) + ENTRY_OVERHEAD + (owner ? OWNER_OVERHEAD : 0);
}

/** Redis cannot unpack such a commit, so it fails even if it would have conflicted. */
function checkWords(command: readonly unknown[]): void {
  if (command.includes(undefined)) throw new Error(`a word is missing from ${JSON.stringify(command)}`);
}

const RECORD_READS = new Set(['MGET', 'HMGET', 'HGETALL']);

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

  read({ commands, ids, mostBytes = Infinity }: Read): ReadResult {
    const now = this.#now();
    const firstId = Math.max(this.#lastId + 1, now * 1000);
    if (ids > 0) this.#lastId = firstId + ids - 1;
    const replies = commands.map((command) => this.#query(command));
    const records = replies.filter((_, index) => RECORD_READS.has(commands[index]?.[0] ?? '')).flat();
    const bytes = records.reduce<number>((sum, value) => sum + Buffer.byteLength(String(value ?? '')), 0);
    return { now, firstId, replies: bytes > mostBytes ? [] : replies };
  }

  /** Returns whether all that it expects held. */
  commit({ notBefore, before, expects, writes }: Commit): boolean {
    for (const { command } of expects) checkWords(command);
    writes.forEach(checkWords);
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
        return this.#append(
          key,
          Number(first),
          { text: second, ...(third && { owner: third }) },
          words.slice(3),
        );
      case 'STREAMEXPIRE':
        for (let left = Number(this.#query(['STREAMAGED', key, first, second])); left > 0; left -= 1)
          this.#dropEntry(key, 0, words.slice(2));
        return;
      default:
        throw new Error(`the store in memory cannot write with ${name}`);
    }
  }

  #append(key: string, cap: number, added: Omit<StreamEntry, 'id'>, records: string[]): void {
    const [meta = '', owners = ''] = records;
    const entries = this.#get<StreamEntry[]>(key) ?? [];
    const [time = 0, sequence = 0] = entries.at(-1)?.id.split('-').map(Number) ?? [];
    const entry = { id: this.#now() > time ? `${this.#now()}-0` : `${time}-${sequence + 1}`, ...added };
    entries.push(entry);
    this.#values.set(key, entries);
    if (entry.owner) this.#addToScore(owners, entry.owner, sizeOf(entry));
    let bytes = this.#add(meta, 'bytes', sizeOf(entry));
    while (bytes > cap && entries.length > 1)
      bytes = this.#dropEntry(key, this.#nextToGo(key, owners, cap), records);
    this.#publish(key, '');
  }

  #addToScore(key: string, member: string, amount: number): number {
    const score = (this.#get<SortedSet>(key)?.score(member) ?? 0) + amount;
    this.#write(score > 0 ? ['ZADD', key, String(score), member] : ['ZREM', key, member]);
    return score;
  }

  #nextToGo(key: string, owners: string, cap: number): number {
    const entries = this.stream(key);
    const [owner, bytes = 0] = this.#range(owners, byScore(owners, {})).at(-1) ?? [];
    const count = bytes > cap / SHARES ? entries.filter((entry) => entry.owner === owner).length : 0;
    const mayThin = count > 1 && entries.length - count <= cap / CAP_PER_SPARED_ENTRY;
    return mayThin ? entries.findIndex((entry) => entry.owner === owner) : 0;
  }

  /** Returns the bytes that are left. */
  #dropEntry(key: string, index: number, [meta = '', owners = '', thinned = '']: string[]): number {
    const [entry] = this.#get<StreamEntry[]>(key)?.splice(index, 1) as [StreamEntry];
    const { id, owner = '' } = entry;
    this.#write(index === 0 ? ['HSET', meta, 'trimmed', id] : ['HSET', thinned, owner, id]);
    if (owner && this.#addToScore(owners, owner, -sizeOf(entry)) <= 0) this.#write(['HDEL', thinned, owner]);
    return this.#add(meta, 'bytes', -sizeOf(entry));
  }
}
