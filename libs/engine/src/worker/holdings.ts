import type { Interruption } from '@tickwright/runtime';
import { type Lease, type Standing, renewLease } from '../guard/lease.ts';
import type { Store } from '../store/store.ts';

export interface Holding {
  readonly lease: Lease;
  interrupt(why: Interruption): void;
  /** A limit has room for it. */
  wake?(): void;
}

export function heed(holding: Holding, standing: Standing): void {
  if (standing !== 'held') holding.interrupt(standing);
}

/** All that a worker holds a lease for. */
export class Holdings {
  readonly #store: Store;
  readonly #held = new Map<string, Holding>();
  #stopping: Interruption | undefined;

  constructor(store: Store) {
    this.#store = store;
  }

  add(holding: Holding): void {
    // A worker that was frozen can be the one that takes its own run over.
    this.#held.get(holding.lease.id)?.interrupt('lost');
    this.#held.set(holding.lease.id, holding);
    if (this.#stopping) holding.interrupt(this.#stopping);
  }

  remove(holding: Holding): void {
    if (this.#held.get(holding.lease.id) === holding) this.#held.delete(holding.lease.id);
  }

  cancel(id: string): void {
    this.#held.get(id)?.interrupt('cancelled');
  }

  wake(id: string): void {
    this.#held.get(id)?.wake?.();
  }

  /** Also applies to whatever is claimed from now on. */
  stopAll(why: Interruption): void {
    this.#stopping = why;
    for (const holding of this.#held.values()) holding.interrupt(why);
  }

  async renew(holding: Holding): Promise<void> {
    heed(holding, await renewLease(this.#store, holding.lease));
  }

  async renewAll(): Promise<void> {
    await Promise.all([...this.#held.values()].map((holding) => this.renew(holding)));
  }
}
