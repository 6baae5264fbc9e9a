import { setTimeout as sleep } from 'node:timers/promises';
import { type Connection, SHORTEST_SILENCE } from '../store/connection.ts';
import type { Store } from '../store/store.ts';
import { type Line, parseLine } from './line.ts';
import { ORIGIN, type Position } from './position.ts';

export interface Entry {
  id: string;
  lines: Line[];
}

export interface Page {
  /** From the position's own entry on, while that one is still stored. */
  entries: Entry[];
  hasMore: boolean;
  /** Set when activity after the position was dropped or lost: the place where what is left begins. */
  afterGap?: Position;
}

const PAGE_ENTRIES = 32;
const BLOCK_FOR = SHORTEST_SILENCE / 2;
export const RETRY_AFTER = 250;

/**
 * One partition's activity. A single blocking read tells every follower in this process that there is more.
 * Each then fetches from its own position, so the backlog of a slow one stays in Redis.
 */
export class ActivityStream {
  readonly #store: Store;
  readonly #partition: number;
  readonly #key: string;
  readonly #watchers = new Set<() => void>();
  readonly #reading = new Map<string, Promise<Entry[]>>();
  #blocked: Connection | undefined;

  constructor(store: Store, partition: number) {
    this.#store = store;
    this.#partition = partition;
    this.#key = store.keys(partition).activity;
  }

  /** The id of the newest entry that is not after `upTo`. */
  async newest(upTo = '+', redis = this.#store.redis): Promise<string> {
    const [entry] = await redis.xrevrange(this.#key, upTo, '-', 'COUNT', 1);
    return entry?.[0] ?? ORIGIN;
  }

  /** Finding the position's own entry proves that nothing after it is missing, since the oldest go first. */
  async read(position: Position): Promise<Page> {
    const entries = await this.#entriesFrom(position.entry);
    const page = { entries, hasMore: entries.length === PAGE_ENTRIES };
    const first = entries[0]?.id;
    if (first === position.entry) return page;
    const trimmed = await this.#store.redis.hget(this.#store.keys(this.#partition).activityMeta, 'trimmed');
    if (position.lines === undefined && position.entry === (trimmed ?? ORIGIN)) return page;
    const afterGap = first ? { entry: first, lines: 0 } : { entry: await this.newest(position.entry) };
    return { ...page, afterGap };
  }

  /** Calls `wake` whenever there may be something new. Returns the way to stop. */
  watch(wake: () => void): () => void {
    this.#watchers.add(wake);
    if (!this.#blocked) void this.#listen((this.#blocked = this.#store.connect('patient')));
    return () => {
      this.#watchers.delete(wake);
      if (this.#watchers.size > 0) return;
      this.#blocked?.disconnect();
      this.#blocked = undefined;
    };
  }

  /** Followers that keep up are at the same entry, and share one read. */
  #entriesFrom(id: string): Promise<Entry[]> {
    let reading = this.#reading.get(id);
    if (!reading) {
      reading = this.#store.redis
        .xrange(this.#key, id, '+', 'COUNT', PAGE_ENTRIES)
        .then((rows) => rows.map(([id, [, text = '']]) => ({ id, lines: text.split('\n').map(parseLine) })))
        .finally(() => this.#reading.delete(id));
      this.#reading.set(id, reading);
    }
    return reading;
  }

  async #listen(connection: Connection): Promise<void> {
    while (this.#blocked === connection) {
      try {
        const head = await this.newest('+', connection);
        // A read that is under way may be older than the news.
        this.#reading.clear();
        for (const wake of this.#watchers) wake();
        await connection.xread('COUNT', 1, 'BLOCK', BLOCK_FOR, 'STREAMS', this.#key, head);
      } catch (error) {
        if (this.#blocked !== connection) return;
        this.#store.reportTrouble('Waiting for activity failed', error);
        await sleep(RETRY_AFTER);
      }
    }
  }
}
