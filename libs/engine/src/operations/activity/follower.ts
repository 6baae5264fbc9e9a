import {
  type Activity,
  type Caller,
  type FollowOptions,
  deliverTo,
  maySee,
  reportTo,
  toInstant,
} from '@tickwright/core';
import { type ActivityLine, isBefore, toActivity } from '@tickwright/state';
import type { Store } from '../../store/store.ts';
import { nextTurn, sleep } from '../../store/timers.ts';
import { recheckKey } from '../access/keys.ts';
import { ORIGIN, type Position, formatId } from './position.ts';
import type { ActivityEntry, ActivityStream } from './stream.ts';

const RETRY_AFTER = 250;

export interface FollowerOptions extends FollowOptions {
  /** Hears the id to resume from: at the start, and after each page, even one with nothing to deliver. */
  onPosition?: (id: string) => void;
}

export interface Following {
  caller: Caller;
  listener: (activity: Activity) => unknown;
  options: FollowerOptions;
}

/** A follower's progress through one partition. */
export interface Cursor {
  stream: ActivityStream;
  position: Position;
  /** The newest thinned entry that the follower has been told about. */
  toldUpTo?: string;
}

/** Hands one listener its activity, a page at a time, taking the partitions in turn. */
export class Follower {
  readonly #store: Store;
  readonly #following: Following;
  readonly #cursors: Cursor[];
  readonly #behind: Set<Cursor>;
  readonly #unwatch: (() => void)[];
  #wake: (() => void) | undefined;
  #isClosed = false;

  constructor(store: Store, cursors: Cursor[], following: Following) {
    this.#store = store;
    this.#following = following;
    this.#cursors = cursors;
    this.#behind = new Set(cursors);
    this.#unwatch = cursors.map((cursor) =>
      cursor.stream.watch(() => {
        this.#behind.add(cursor);
        this.#wake?.();
      }),
    );
    const { expiresAt } = following.caller;
    // The store's time errs early, so the key has expired when this fires.
    if (expiresAt !== undefined)
      this.#unwatch.push(
        store.timers.start(expiresAt - store.now(), () =>
          store.followUp(this.#closeIfKeyEnded(), 'Checking the key of a follower failed'),
        ),
      );
  }

  get isClosed(): boolean {
    return this.#isClosed;
  }

  /** Resolves once the follower is closed. */
  async run(): Promise<void> {
    this.#following.options.onPosition?.(this.#id());
    // The caller gets its subscription before the listener hears anything.
    await nextTurn(this.#store.timers);
    while (!this.#isClosed) {
      const [cursor] = this.#behind;
      if (cursor) await this.#takeTurn(cursor);
      else await new Promise<void>((resolve) => (this.#wake = resolve));
    }
  }

  /** Does not wait for the listener, which may itself be the caller. */
  close(): void {
    this.#isClosed = true;
    for (const unwatch of this.#unwatch.splice(0)) unwatch();
    this.#wake?.();
  }

  async #takeTurn(cursor: Cursor): Promise<void> {
    this.#behind.delete(cursor);
    try {
      const { entries, hasMore, afterGap, thinned } = await cursor.stream.read(cursor.position);
      if (hasMore) this.#behind.add(cursor);
      if (entries.some(({ lines }) => lines.some((line) => this.#wants(line)))) await this.#closeIfKeyEnded();
      if (this.#missesThinned(cursor, thinned) || afterGap) {
        cursor.position = afterGap ?? cursor.position;
        await this.#deliver({ id: this.#id(), type: 'activity.gap', at: toInstant(this.#store.now()) });
      }
      for (const entry of entries) await this.#deliverEntry(cursor, entry);
      if (!this.#isClosed) this.#following.options.onPosition?.(this.#id());
    } catch (error) {
      if (this.#isClosed) return;
      this.#store.reportTrouble('Reading activity failed', error);
      this.#behind.add(cursor);
      await sleep(this.#store.timers, RETRY_AFTER);
    }
  }

  /** Whether an entry that was ahead of it, and that it might have seen, has been dropped since it was last told. */
  #missesThinned(cursor: Cursor, thinned: Map<string, string>): boolean {
    const { entry, lines } = cursor.position;
    const before = cursor.toldUpTo;
    for (const [owner, id] of thinned) {
      const isAhead = isBefore(entry, id) || (id === entry && lines !== undefined);
      const isItsOwn = (this.#following.caller.owner ?? owner) === owner;
      if (isAhead && isItsOwn && isBefore(cursor.toldUpTo ?? ORIGIN, id)) cursor.toldUpTo = id;
    }
    return cursor.toldUpTo !== before;
  }

  async #deliverEntry(cursor: Cursor, { id, lines }: ActivityEntry): Promise<void> {
    const done = id === cursor.position.entry ? (cursor.position.lines ?? lines.length) : 0;
    for (const [index, line] of lines.entries()) {
      if (index < done || !this.#wants(line)) continue;
      cursor.position = index + 1 < lines.length ? { entry: id, lines: index + 1 } : { entry: id };
      await this.#deliver(toActivity(line, id, this.#id()));
    }
    cursor.position = { entry: id };
  }

  async #deliver(activity: Activity): Promise<void> {
    if (!this.#isClosed) await deliverTo(this.#following.listener, activity, this.#following.options);
  }

  #wants(line: ActivityLine): boolean {
    const { taskId = line.taskId, runId = line.runId, types = [] } = this.#following.options;
    return (
      maySee(this.#following.caller, line) &&
      taskId === line.taskId &&
      runId === line.runId &&
      (types.length === 0 || types.includes(line.type))
    );
  }

  /** Asked after each read, so that nothing which happened after a revocation or an expiry gets out. */
  async #closeIfKeyEnded(): Promise<void> {
    const { caller, options } = this.#following;
    const refusal = await recheckKey(this.#store, caller);
    if (!refusal || this.#isClosed) return;
    this.close();
    reportTo(options, refusal);
  }

  #id(): string {
    return formatId(this.#cursors.map(({ position }) => position));
  }
}
