import {
  type Activity,
  type Caller,
  type Run,
  SECOND,
  type Subscription,
  TickwrightError,
  fieldError,
  formatDuration,
  isOpen,
  ownerOf,
} from '@tickwright/core';
import { ACTIVITY_OF_END } from '@tickwright/state';
import type { Store } from '../../store/store.ts';
import type { ActivityFeed } from '../activity/feed.ts';

/** Following opens a connection, so it goes on for a while after the last wait. */
const LINGER = 30 * SECOND;

/** The callers of one process who wait for a run to end. One follower of activity tells them all when to read again. */
export class RunEnds {
  readonly #store: Store;
  readonly #feed: ActivityFeed;
  readonly #waiters = new Map<string, Set<() => void>>();
  readonly #waitsByOwner = new Map<string, number>();
  #following: Promise<Subscription> | undefined;
  #stopLingering: (() => void) | undefined;
  #isClosed = false;

  constructor(store: Store, feed: ActivityFeed) {
    this.#store = store;
    this.#feed = feed;
  }

  /** `read` has the caller's rights, and must fail once the engine is closed. */
  async waitFor(id: string, caller: Caller, patience: number, read: () => Promise<Run>): Promise<Run> {
    const { maxRunWait, ownerWaits } = this.#store.settings;
    if (patience > maxRunWait)
      throw fieldError(
        'too_large',
        'wait',
        `is over the limit of ${formatDuration(maxRunWait)}; ask again after that`,
      );
    if (caller.role !== 'owner') return this.#wait(id, patience, read);
    const owner = ownerOf(caller);
    if ((this.#waitsByOwner.get(owner) ?? 0) >= ownerWaits)
      throw new TickwrightError(
        'rate_limited',
        `${owner} is at its limit of ${ownerWaits} waits at once; follow activity instead`,
      );
    this.#countWaits(owner, 1);
    return this.#wait(id, patience, read).finally(() => this.#countWaits(owner, -1));
  }

  close(): void {
    this.#isClosed = true;
    this.#stopLingering?.();
    this.#wakeAll();
  }

  async #wait(id: string, patience: number, read: () => Promise<Run>): Promise<Run> {
    let [isTimeUp, onWake] = [false, (): void => undefined];
    const wake = (): void => onWake();
    const stopTimer = this.#store.timers.start(patience, () => {
      isTimeUp = true;
      wake();
    });
    const waiters = this.#waiters.get(id) ?? new Set();
    this.#waiters.set(id, waiters.add(wake));
    this.#stopLingering?.();
    try {
      // Following comes before reading, so that no end falls between the two.
      await this.#follow();
      for (;;) {
        const woken = new Promise<void>((resolve) => (onWake = resolve));
        const isLast: boolean = isTimeUp;
        const run = await read();
        if (isLast || !isOpen(run.status)) return run;
        await woken;
      }
    } finally {
      stopTimer();
      waiters.delete(wake);
      if (waiters.size === 0) this.#waiters.delete(id);
      if (this.#waiters.size === 0 && !this.#isClosed)
        this.#stopLingering = this.#store.timers.start(LINGER, () => this.#stopFollowing());
    }
  }

  #follow(): Promise<Subscription> {
    const hear = ({ type, runId = '' }: Activity): void => {
      if (type === 'activity.gap') this.#wakeAll();
      else for (const wake of this.#waiters.get(runId) ?? []) wake();
    };
    return (this.#following ??= this.#feed
      .followAs({ role: 'admin' })(hear, { types: Object.values(ACTIVITY_OF_END) })
      .catch((error: unknown) => {
        this.#following = undefined;
        throw error;
      }));
  }

  #stopFollowing(): void {
    this.#following?.then(
      (subscription) => subscription.close(),
      () => undefined,
    );
    this.#following = undefined;
  }

  #wakeAll(): void {
    for (const waiters of this.#waiters.values()) for (const wake of waiters) wake();
  }

  #countWaits(owner: string, amount: number): void {
    const count = (this.#waitsByOwner.get(owner) ?? 0) + amount;
    if (count === 0) this.#waitsByOwner.delete(owner);
    else this.#waitsByOwner.set(owner, count);
  }
}
