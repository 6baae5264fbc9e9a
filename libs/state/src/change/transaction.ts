import {
  type Command,
  type Commit,
  type Expectation,
  STRINGS,
  type TableKind,
  commandsOf,
  pairsOf,
} from './commands.ts';
import {
  type Entry,
  type NameRange,
  type Range,
  type ScoreRange,
  byName,
  byScore,
  compareEntries,
} from './ranges.ts';
import type { Snapshot } from './snapshot.ts';
import { type Cell, type Table, addExpectations, addWrites } from './tables.ts';

/**
 * Reads from a snapshot and gathers writes, which its own later reads see. Whatever it reads becomes an expectation
 * of its commit, unless it only peeks. No value is ever empty text.
 */
export class Transaction {
  readonly now: number;
  /** The length of the values that it has written so far. */
  written = 0;
  protected readonly snapshot: Snapshot;
  /** It is written first, since a key that is deleted may be filled again afterwards. */
  readonly #strings: Table = { kind: 'strings', cells: new Map(), growth: 0 };
  readonly #tables = new Map<string, Table>([[STRINGS, this.#strings]]);
  /** Tables that were deleted after they were read. They still have their expectations. */
  readonly #deleted: [string, Table][] = [];
  readonly #tallies = new Map<string, Map<string, { amount: number; dependants: string[] }>>();
  readonly #meters = new Map<string, Map<string, number>>();
  readonly #refunds = new Map<string, { head: Command; words: string[] }>();
  readonly #variadic = new Map<string, { head: Command; words: string[] }>();
  readonly #others: Command[] = [];

  readonly #expectedReplies = new Map<string, Expectation>();
  #before = Number.MAX_SAFE_INTEGER;
  #isPeeking = false;

  constructor(snapshot: Snapshot) {
    this.snapshot = snapshot;
    this.now = snapshot.now;
  }

  /** What is read inside may have changed by the time of the commit. */
  peek<Value>(read: () => Value): Value {
    const wasPeeking = this.#isPeeking;
    this.#isPeeking = true;
    try {
      return read();
    } finally {
      this.#isPeeking = wasPeeking;
    }
  }

  /** Spares the read of a value that the caller remembers. If it is wrong, the commit fails and it is read after all. */
  assume(key: string, name: string, value: string | null): void {
    if (!this.snapshot.trusts) return;
    const cell = this.#cell(key === STRINGS ? 'strings' : 'hash', key, name);
    if (cell.stored === undefined) cell.stored = value;
  }

  /** Whether the instant has come. If not, the commit must land before it. */
  hasCome(instant: number): boolean {
    if (instant <= this.now) return true;
    this.#before = Math.min(this.#before, instant);
    return false;
  }

  get(key: string): string | undefined {
    return this.#value('strings', STRINGS, key);
  }

  /** At least the first 300 bytes of a value that may be large. It is always a peek. */
  head(key: string): string | undefined {
    const written = this.#strings.cells.get(key)?.written;
    if (written !== undefined) return written ?? undefined;
    return (this.snapshot.reply(`head ${key}`, ['GETRANGE', key, '0', '300']) as string | null) || undefined;
  }

  field(key: string, name: string): string | undefined {
    return this.#value('hash', key, name);
  }

  /** A whole hash. It is always a peek, since its order is not stable. */
  fields(key: string): Map<string, string> {
    const reply = this.#isDeleted(key) ? null : this.snapshot.reply(`fields ${key}`, ['HGETALL', key]);
    const fields = new Map(pairsOf((reply ?? []) as string[]));
    for (const [name, { written }] of this.#tables.get(key)?.cells ?? []) {
      if (written === null) fields.delete(name);
      else if (written !== undefined) fields.set(name, written);
    }
    return fields;
  }

  /** The bytes of a plain key's value or of a hash's field, without reading a value that may be large. */
  size(key: string, name?: string): number {
    const { stored, written, isExpected } =
      name === undefined ? this.#cell('strings', STRINGS, key) : this.#cell('hash', key, name);
    if (written !== undefined) return Buffer.byteLength(written ?? '');
    const counter = name === undefined ? ['STRLEN', key] : ['HSTRLEN', key, name];
    const size = stored === undefined ? this.#storedCount(counter) : Buffer.byteLength(stored ?? '');
    if (!isExpected) this.#expectCount(counter, size, size);
    return size;
  }

  score(key: string, member: string): number | undefined {
    const score = this.#value('sorted', key, member);
    return score === undefined ? undefined : Number(score);
  }

  members(key: string, range: NameRange): string[] {
    return this.#range(key, byName(key, range), range.limit).map(([member]) => member);
  }

  scored(key: string, range: ScoreRange): Entry[] {
    return this.#range(key, byScore(key, range), range.limit);
  }

  /** A whole set with no scores, sorted, as it was stored. It is always a peek. */
  plainSet(key: string): string[] {
    return ((this.snapshot.reply(`set ${key}`, ['SMEMBERS', key]) ?? []) as string[]).toSorted();
  }

  /** The newest ids of a chunked index from `oldest` up to `before`, as they were stored. It is always a peek. */
  indexed(key: string, oldest: string, before: string, limit: number): string[] {
    const command = ['INDEXED', key, oldest, before, String(limit)];
    const ids = (this.snapshot.reply(command.join('\0'), command) ?? []) as string[];
    return ids
      .filter((id) => id >= oldest && id < before)
      .sort()
      .reverse()
      .slice(0, limit);
  }

  count(counter: Command): number {
    const stored = this.#storedCount(counter);
    this.#expectCount(counter, stored, stored);
    return stored + this.#growthOf(counter);
  }

  /** Expects only that the answer stays the same, so that writers who each add one do not conflict. */
  isBelow(counter: Command, ceiling: number): boolean {
    const room = ceiling - this.#growthOf(counter);
    const isBelow = this.#storedCount(counter) < room;
    this.#expectCount(counter, isBelow ? 0 : room, isBelow ? room - 1 : Number.MAX_SAFE_INTEGER);
    return isBelow;
  }

  /** With `onlyIfAbsent` it is sent as `SET NX`. The caller has read that the key is absent. */
  set(key: string, value: string, lifetime?: { millis: number; onlyIfAbsent?: boolean }): void {
    const cell = this.#cell('strings', STRINGS, key);
    // A key that this transaction freed is still there when its SET arrives.
    const condition = lifetime?.onlyIfAbsent && cell.written === undefined ? ['NX'] : [];
    cell.expiry = lifetime && [...condition, 'PX', String(lifetime.millis)];
    cell.written = value;
    if (value !== null) this.written += value.length;
  }

  /** For a key of any type. */
  delete(key: string): void {
    const table = this.#tables.get(key);
    if (table && this.#tables.delete(key)) this.#deleted.push([key, table]);
    this.#cell('strings', STRINGS, key).written = null;
  }

  setField(key: string, name: string, value: string | undefined): void {
    this.#write('hash', key, name, value ?? null);
  }

  addMember(key: string, member: string, score = 0): void {
    this.#write('sorted', key, member, String(score));
  }

  removeMember(key: string, member: string): void {
    this.#write('sorted', key, member, null);
  }

  /** Adds to a count without reading it. At zero the field goes, and so do the keys that depend on it. */
  tally(key: string, field: string, amount: number, dependants: string[] = []): void {
    const tallies = this.#tallies.get(key) ?? new Map<string, { amount: number; dependants: string[] }>();
    this.#tallies.set(
      key,
      tallies.set(field, { amount: amount + (tallies.get(field)?.amount ?? 0), dependants }),
    );
  }

  /** Takes a count back to zero without reading it, with what this transaction has added so far. */
  clearTally(key: string, field: string): void {
    this.#tallies.get(key)?.delete(field);
    this.setField(key, field, undefined);
  }

  /** Adds to a member's score without reading it. At zero the member goes. All of one key share a command. */
  meter(key: string, member: string, amount: number): void {
    let amounts = this.#meters.get(key);
    if (!amounts) this.#meters.set(key, (amounts = new Map<string, number>()));
    amounts.set(member, amount + (amounts.get(member) ?? 0));
  }

  /** What this transaction has added to the score. */
  metered(key: string, member: string): number {
    return this.#meters.get(key)?.get(member) ?? 0;
  }

  /** Deletes a plain key, and if it was there takes its bytes and `overhead` off a score. The commit weighs it, so nothing is read. */
  deleteMetered(key: string, meter: string, member: string, overhead: number): void {
    const written = this.#strings.cells.get(key)?.written;
    if (written) this.meter(meter, member, -Buffer.byteLength(written) - overhead);
    else if (written === undefined) {
      const refunds = this.#refunds.get(meter + overhead);
      if (refunds) refunds.words.push(member, key);
      else
        this.#refunds.set(meter + overhead, {
          head: ['REFUND', meter, String(overhead)],
          words: [member, key],
        });
    }
    this.delete(key);
  }

  /** For an index of all ids of one kind, which takes a sixth of a sorted set's memory. */
  index(key: string, id: string, command: 'INDEX' | 'UNINDEX' = 'INDEX'): void {
    const words = this.#variadic.get(command + key)?.words;
    if (words) words.push(id);
    else this.#variadic.set(command + key, { head: [command, key], words: [id] });
  }

  /** A write that comes after all others, and that this transaction's reads do not see. */
  send(...command: string[]): void {
    this.#others.push(command);
  }

  toCommit(): Commit {
    const expects = [...this.#expectedReplies.values()];
    this.#tables.forEach((table, key) => addExpectations(expects, key, table));
    for (const [key, table] of this.#deleted) addExpectations(expects, key, table);
    return { notBefore: this.now, before: this.#before, expects, writes: this.#writes() };
  }

  #writes(): Command[] {
    const writes: Command[] = [];
    // A refund weighs a key before it is deleted or replaced.
    for (const { head, words } of this.#refunds.values()) writes.push(...commandsOf(head, words));
    for (const [key, amounts] of this.#meters) {
      const words: string[] = [];
      for (const [member, amount] of amounts) if (amount !== 0) words.push(member, String(amount));
      writes.push(...commandsOf(['METER', key], words));
    }
    this.#tables.forEach((table, key) => addWrites(writes, key, table));
    for (const [key, tallies] of this.#tallies) {
      for (const [field, { amount, dependants }] of tallies)
        writes.push(['TALLY', key, field, String(amount), ...dependants]);
    }
    // An id may be added and removed in one transaction, never the other way round.
    const indexing = [...this.#variadic.values()].sort(
      (a, b) => Number(a.head[0] === 'UNINDEX') - Number(b.head[0] === 'UNINDEX'),
    );
    return writes.concat(
      indexing.flatMap(({ head, words }) => commandsOf(head, words)),
      this.#others,
    );
  }

  #table(kind: TableKind, key: string): Table {
    let table = this.#tables.get(key);
    if (!table) this.#tables.set(key, (table = { kind, cells: new Map(), growth: 0 }));
    return table;
  }

  #cell(kind: TableKind, key: string, name: string, { cells } = this.#table(kind, key)): Cell {
    let cell = cells.get(name);
    if (cell) return cell;
    const isGone = key !== STRINGS && this.#isDeleted(key);
    // What a deleted table held is known without a read, and expects nothing.
    cell = {
      stored: isGone ? null : this.snapshot.known(key, name),
      written: undefined,
      isExpected: false,
      expiry: undefined,
    };
    if (isGone) cell.written = null;
    cells.set(name, cell);
    return cell;
  }

  #value(kind: TableKind, key: string, name: string): string | undefined {
    const cell = this.#cell(kind, key, name);
    if (cell.written !== undefined) return cell.written ?? undefined;
    if (cell.stored === undefined) this.snapshot.want(kind, key, name);
    if (!this.#isPeeking) cell.isExpected = true;
    return cell.stored ?? undefined;
  }

  #write(kind: TableKind, key: string, name: string, value: string | null): void {
    const table = this.#table(kind, key);
    const cell = this.#cell(kind, key, name, table);
    const earlier = cell.written === undefined ? cell.stored : cell.written;
    const wasThere = earlier === undefined ? value === null : earlier !== null;
    table.growth += Number(value !== null) - Number(wasThere);
    cell.written = value;
  }

  #isDeleted(key: string): boolean {
    return this.#strings.cells.get(key)?.written === null;
  }

  #range(key: string, range: Range, limit: number): Entry[] {
    const cells = this.#tables.get(key)?.cells;
    if (!cells) return this.#storedRange(key, range, limit);
    const added: Entry[] = [];
    for (const [member, { written }] of cells) {
      const entry: Entry = [member, Number(written)];
      if (written && range.isPastStart(entry) && range.isBeforeEnd(entry)) added.push(entry);
    }
    // Edits may hide stored members, so more are read. The steps are few, so that like questions share an answer.
    for (let size = limit; ; size *= 4) {
      const stored = this.#storedRange(key, range, size);
      const kept = stored.filter(([member]) => cells.get(member)?.written === undefined);
      if (kept.length < limit && stored.length === size) continue;
      const entries = [...kept, ...added].sort(compareEntries);
      return (range.isReversed ? entries.reverse() : entries).slice(0, limit);
    }
  }

  #storedRange(key: string, range: Range, limit: number): Entry[] {
    if (this.#isDeleted(key)) return [];
    const command = range.command(limit);
    const id = command.join('\0');
    const values = (this.snapshot.reply(id, command) ?? []) as string[];
    if (!this.#isPeeking) this.#expectedReplies.set(id, { command, values });
    return range.entriesOf(values);
  }

  #storedCount(counter: Command): number {
    return this.#isDeleted(counter[1] ?? '') ? 0 : Number(this.snapshot.reply(idOfCounter(counter), counter));
  }

  #growthOf([command, key = '', field = '']: Command): number {
    if (command === 'ZSCORE') return this.metered(key, field);
    return (
      (command === 'HGET' ? this.#tallies.get(key)?.get(field)?.amount : this.#tables.get(key)?.growth) ?? 0
    );
  }

  #expectCount(command: Command, least: number, most: number): void {
    if (this.#isPeeking || this.#isDeleted(command[1] ?? '')) return;
    const id = idOfCounter(command);
    const earlier = this.#expectedReplies.get(id);
    if (!earlier || 'values' in earlier) this.#expectedReplies.set(id, { command, least, most });
    else {
      earlier.least = Math.max(earlier.least, least);
      earlier.most = Math.min(earlier.most, most);
    }
  }
}

/** A key has one size, so the key alone names that. */
function idOfCounter(counter: Command): string {
  return counter.length === 2 ? (counter[1] ?? '') : counter.join('\0');
}
