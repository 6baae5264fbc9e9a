import { type Caller, type Metadata, SYSTEM_OWNER, maySee } from '@tickwright/core';
import { type IdSet, type PartitionKeys, labelPrefix, setsOfRuntime } from '@tickwright/state';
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

  /** The index of its first label, or else the sets that the list names. Those for one owner never hold another's records. */
  indexes(store: Store, setsOf: (keys: PartitionKeys) => IdSet[]): Index[] {
    const { owner } = this;
    const [label] = this.#labels;
    return partitionsOf(store, owner).flatMap((partition) => {
      const keys = store.keys(partition);
      const sets = label ? [{ key: keys.labels, prefix: labelPrefix(owner, ...label) }] : setsOf(keys);
      return sets.map((set) => ({ partition, ...set }));
    });
  }

  get hasLabels(): boolean {
    return this.#labels.length > 0;
  }

  /** Undefined if the list is of every runtime. */
  setsOfRuntimes(keys: PartitionKeys, kind: 'task' | 'run'): IdSet[] | undefined {
    return (this.#filter.runtimes ?? this.#caller.runtimes)?.flatMap((each) =>
      setsOfRuntime(keys, kind, each),
    );
  }
}
