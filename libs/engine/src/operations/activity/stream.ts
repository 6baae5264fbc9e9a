import { type ActivityLine, isBefore, parseActivityLine } from '@tickwright/state';
import type { Store } from '../../store/store.ts';
import { ORIGIN, type Position } from './position.ts';

export interface ActivityEntry {
  id: string;
  lines: ActivityLine[];
}

export interface ActivityPage {
  /** From the position's own entry on, while that one is still stored. */
  entries: ActivityEntry[];
  hasMore: boolean;
  /** By owner, the newest entry that was dropped ahead of older ones, because that owner was over its share. */
  thinned: Map<string, string>;
  /** Set when activity after the position was dropped or lost: the place where what is left begins. */
  afterGap?: Position;
}

type Stored = Pick<ActivityPage, 'entries' | 'thinned'> & { trimmed: string };

const PAGE_ENTRIES = 32;

/**
 * One partition's activity. A single blocking read tells every follower in this process that there is more.
 * Each then fetches from its own position, so the backlog of a slow one stays in Redis.
 */
export class ActivityStream {
  readonly #store: Store;
  readonly #partition: number;

  readonly #watchers = new Set<() => void>();
  readonly #reading = new Map<string, Promise<Stored>>();
  #stopWatching: (() => void) | undefined;

  constructor(store: Store, partition: number) {
    this.#store = store;
    this.#partition = partition;
  }

  /** The id of the newest entry that is not after `upTo`. */
  async newest(upTo?: string): Promise<string> {
    return (await this.#store.newestActivity(this.#partition, upTo)) ?? ORIGIN;
  }

  /** Finding the position's own entry proves that nothing after it was trimmed or lost, since the oldest go first. */
  async read(position: Position): Promise<ActivityPage> {
    const { entries, thinned, trimmed } = await this.#entriesFrom(position.entry);
    const page = { entries, thinned, hasMore: entries.length === PAGE_ENTRIES };
    const first = entries[0]?.id;
    if (first === position.entry) return page;
    if (position.lines === undefined && position.entry === trimmed) return page;
    const wasThinned = [...thinned.values()].some((id) => !isBefore(id, position.entry));
    if (wasThinned && isBefore(trimmed, position.entry)) return page;
    const afterGap = first ? { entry: first, lines: 0 } : { entry: await this.newest(position.entry) };
    return { ...page, afterGap };
  }

  /** Calls `wake` whenever there may be something new. Returns the way to stop. */
  watch(wake: () => void): () => void {
    this.#watchers.add(wake);
    this.#stopWatching ??= this.#store.watchActivity(this.#partition, () => {
      // A read that is under way may be older than the news.
      this.#reading.clear();
      for (const each of this.#watchers) each();
    });
    return () => {
      this.#watchers.delete(wake);
      if (this.#watchers.size > 0) return;
      this.#stopWatching?.();
      this.#stopWatching = undefined;
    };
  }

  /** Followers that keep up are at the same entry, and share one read. */
  #entriesFrom(id: string): Promise<Stored> {
    let reading = this.#reading.get(id);
    if (!reading) {
      reading = this.#fetch(id).finally(() => this.#reading.delete(id));
      this.#reading.set(id, reading);
    }
    return reading;
  }

  /** What was dropped is read second, so that it covers whatever the entries lack. */
  async #fetch(from: string): Promise<Stored> {
    const rows = await this.#store.readActivity(this.#partition, from, PAGE_ENTRIES);
    const dropped = await this.#store.view(this.#partition, (reader) => ({
      trimmed: reader.field(reader.keys.activityMeta, 'trimmed') ?? ORIGIN,
      thinned: reader.fields(reader.keys.activityThinned),
    }));
    return {
      ...dropped,
      entries: rows.map(({ id, text }) => ({ id, lines: text.split('\n').map(parseActivityLine) })),
    };
  }
}
