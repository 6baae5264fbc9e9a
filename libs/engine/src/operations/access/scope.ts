import { type Caller, type Metadata, SYSTEM_OWNER, maySee } from '@tickwright/core';
import { type PartitionKeys, labelPrefix } from '@tickwright/state';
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
  readonly #labels: [name: string, value: string][];

  constructor(
    caller: Caller,
    { owner, runtime, metadata = {} }: { owner?: string; runtime?: string; metadata?: Metadata },
  ) {
    this.#labels = Object.entries(metadata);
    this.owner = caller.owner ?? owner;
    this.#caller = caller;
    this.#filter = { role: caller.role, owner, runtimes: runtime === undefined ? undefined : [runtime] };
  }

  includes(subject: { owner: string; runtime: string }): boolean {
    return maySee(this.#caller, subject) && maySee(this.#filter, subject);
  }

  fitsMetadata(metadata: Metadata | undefined): boolean {
    return this.#labels.every(([name, value]) => metadata?.[name] === value);
  }

  /** The owner's own index where there is one owner, so that others' records are never scanned. */
  indexes(
    store: Store,
    all: (keys: PartitionKeys) => Omit<Index, 'partition'>,
    byOwner: keyof PartitionKeys,
  ): Index[] {
    const { owner } = this;
    const [label] = this.#labels;
    return partitionsOf(store, owner).map((partition) => {
      const keys = store.keys(partition);
      if (label) return { partition, key: keys.labels, prefix: labelPrefix(owner, ...label) };
      return { partition, ...(owner === undefined ? all(keys) : { key: keys[byOwner] + owner }) };
    });
  }
}
