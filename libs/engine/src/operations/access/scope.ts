import { type Caller, SYSTEM_OWNER, maySee } from '@tickwright/core';
import type { PartitionKeys } from '@tickwright/state';
import type { Store } from '../../store/store.ts';
import type { Index } from '../paging.ts';

export function partitionsOf(store: Store, owner: string | undefined): number[] {
  return owner === undefined || owner === SYSTEM_OWNER ? store.allPartitions() : [store.partitionFor(owner)];
}

/** What a list may show: the caller's reach, narrowed by its filters. */
export class Scope {
  readonly owner: string | undefined;
  readonly #caller: Caller;
  readonly #filter: Caller;

  constructor(caller: Caller, { owner, runtime }: { owner?: string; runtime?: string }) {
    this.owner = caller.owner ?? owner;
    this.#caller = caller;
    this.#filter = { role: caller.role, owner, runtimes: runtime === undefined ? undefined : [runtime] };
  }

  includes(subject: { owner: string; runtime: string }): boolean {
    return maySee(this.#caller, subject) && maySee(this.#filter, subject);
  }

  /** The owner's own index where there is one owner, so that others' records are never scanned. */
  indexes(
    store: Store,
    all: (keys: PartitionKeys) => Omit<Index, 'partition'>,
    byOwner: keyof PartitionKeys,
  ): Index[] {
    const { owner } = this;
    return partitionsOf(store, owner).map((partition) => {
      const keys = store.keys(partition);
      return { partition, ...(owner === undefined ? all(keys) : { key: keys[byOwner] + owner }) };
    });
  }
}
