import { type StorageKind, TickwrightError, approximateBytes } from '@tickwright/core';
import {
  type GivenWay,
  NoRoom,
  type Reader,
  type RoomWanted,
  type Transition,
  giveWay,
  storageQuotaOf,
  storedBytesByKind,
} from '@tickwright/state';

interface Store {
  view<Result>(partition: number, look: (reader: Reader) => Result): Promise<Result>;
  commit<Args, Result>(transition: Transition<Args, Result>, partition: number, args: Args): Promise<Result>;
}

const HOLDERS: Record<StorageKind, { name: string; remedy: string }> = {
  tasks: { name: 'tasks', remedy: 'cancel tasks' },
  history: {
    name: 'open runs, unsettled runs and the newest rows of history',
    remedy: 'cancel or settle runs, cancel tasks, or lower their retention',
  },
  runs: { name: 'the steps of open and failed runs', remedy: 'cancel or settle runs, or cancel tasks' },
  rewakes: { name: 'rewakes', remedy: 'cancel rewakes' },
  events: { name: 'events', remedy: 'wait for events to expire' },
  requests: { name: 'idempotency keys', remedy: 'wait for the keys to expire' },
  keys: { name: 'API keys', remedy: 'wait for API keys to expire, and give new ones a shorter expiresIn' },
};

/** Lets an owner's history give way. Those who ask for one owner at once share a pass. */
export class RoomMaker {
  readonly #store: Store;
  readonly #passes = new Map<string, { wanted: RoomWanted; hasRoom: Promise<boolean> }>();

  constructor(store: Store) {
    this.#store = store;
  }

  /** Resolves to whether it is worth trying again. */
  async make(partition: number, wanted: RoomWanted): Promise<boolean> {
    const name = `${partition} ${wanted.owner}`;
    for (let pass = this.#passes.get(name); pass; pass = this.#passes.get(name)) {
      if (await pass.hasRoom) return true;
      if (wanted.bytes >= pass.wanted.bytes && wanted.leeway === pass.wanted.leeway) return false;
    }
    const hasRoom = this.#pass(partition, wanted).finally(() => this.#passes.delete(name));
    this.#passes.set(name, { wanted, hasRoom });
    return hasRoom;
  }

  /** For the error of a commit. Resolves to the refusal, or to undefined if the commit is worth trying again. */
  async recover(partition: number, error: unknown): Promise<TickwrightError | undefined> {
    if (!(error instanceof NoRoom)) throw error;
    return (await this.make(partition, error.wanted)) ? undefined : this.#refusal(partition, error.wanted);
  }

  async #refusal(partition: number, { owner, bytes }: RoomWanted): Promise<TickwrightError> {
    const [quota, byKind] = await this.#store.view(
      partition,
      (reader) => [storageQuotaOf(reader, owner), storedBytesByKind(reader, owner)] as const,
    );
    const held = Object.entries(byKind)
      .filter(([, size]) => size > 0)
      .sort((a, b) => b[1] - a[1])
      .map(([kind, size]) => ({ ...HOLDERS[kind as StorageKind], size }));
    const list = held.map(({ name, size }) => `${approximateBytes(size)} in ${name}`).join(', ');
    const problem = `${owner} has no room for ${approximateBytes(bytes)} more in its storage quota of ${approximateBytes(quota)}`;
    return new TickwrightError(
      'quota_exceeded',
      held[0]
        ? `${problem}. It holds ${list}; ${held[0].remedy}, or have its storageQuota raised`
        : `${problem}; have its storageQuota raised`,
    );
  }

  async #pass(partition: number, wanted: RoomWanted): Promise<boolean> {
    let page: GivenWay | undefined;
    do page = await this.#store.commit(giveWay, partition, { ...wanted, after: page?.after });
    while (page.after !== undefined);
    return page.hasRoom;
  }
}
