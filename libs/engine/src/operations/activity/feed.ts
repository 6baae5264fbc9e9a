import {
  type Caller,
  type Follow,
  type Subscription,
  TickwrightError,
  followInputSchema,
  parseInput,
} from '@tickwright/core';
import type { Store } from '../../store/store.ts';
import { type Cursor, Follower, type FollowerOptions, type Following } from './follower.ts';
import { parseId } from './position.ts';
import { ActivityStream } from './stream.ts';

/** Every follower of one engine. Close it before the store. */
export class ActivityFeed {
  readonly #store: Store;
  readonly #streams: ActivityStream[] = [];
  readonly #followers = new Map<Follower, Caller>();
  #isClosed = false;

  constructor(store: Store) {
    this.#store = store;
  }

  followAs(caller: Caller): Follow {
    return async (listener, options: FollowerOptions = {}) => {
      const { onError = this.#logListenerError, onPosition, ...rest } = options;
      const input = parseInput(followInputSchema, rest);
      const cursors = await this.#cursorsAfter(input.after);
      return this.#start(cursors, { caller, listener, options: { ...input, onError, onPosition } });
    };
  }

  close(): void {
    this.#isClosed = true;
    for (const follower of this.#followers.keys()) follower.close();
  }

  readonly #logListenerError = (error: unknown): void => {
    this.#store.reportTrouble('An activity listener failed', error);
  };

  async #cursorsAfter(id: string | undefined): Promise<Cursor[]> {
    const store = this.#store;
    const given = id === undefined ? [] : parseId(id, store.partitions);
    return Promise.all(
      store.allPartitions().map(async (partition) => {
        const stream = (this.#streams[partition] ??= new ActivityStream(store, partition));
        return { stream, position: given[partition] ?? { entry: await stream.newest() } };
      }),
    );
  }

  #requireRoom({ role, owner }: Caller): void {
    if (role !== 'owner') return;
    const { ownerFollowers } = this.#store.settings;
    const open = [...this.#followers].filter(
      ([each, its]) => its.role === role && its.owner === owner && !each.isClosed,
    );
    if (open.length >= ownerFollowers)
      throw new TickwrightError(
        'rate_limited',
        `${owner} is at its limit of ${ownerFollowers} followers of activity; close one, or follow once with no filter`,
      );
  }

  #start(cursors: Cursor[], following: Following): Subscription {
    if (this.#isClosed) throw new TickwrightError('unavailable', 'the engine is closed');
    this.#requireRoom(following.caller);
    const follower = new Follower(this.#store, cursors, following);
    this.#followers.set(follower, following.caller);
    void follower.run().finally(() => this.#followers.delete(follower));
    return {
      async close() {
        follower.close();
      },
    };
  }
}
