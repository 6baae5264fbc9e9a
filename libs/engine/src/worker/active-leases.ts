import { messageOf } from '@tickwright/core';
import type { Interruption } from '@tickwright/runtime';
import { type Hold, type Kept, type Standing, renewLease } from '@tickwright/state';
import type { Report } from '../queues/queues.ts';
import { ChurningMap } from '../store/churning-map.ts';
import type { Store } from '../store/store.ts';

/** The right to do one piece of work. Every write carries its token. */
export interface Lease extends Hold {
  /** On this process's monotonic clock, counted from before the request, so it never outlasts the lease in Redis. */
  validUntil: number;
}

/** A run, a rewake's fire or an alert in this worker's hands. */
export interface HeldWork {
  readonly lease: Lease;
  /** For the log. */
  readonly noun: string;
  /** Does the work and records how it ended. Resolves to its outcome in a few words. */
  perform(): Promise<string>;
  /** What bull-board shows beside the outcome. */
  describe(): Omit<Report, 'outcome'>;
  interrupt(why: Interruption): void;
  /** Whether a tool or a hook is at work, which ends by its own timeout. */
  isCalling?(): boolean;
  /** A limit has room for it. */
  wake?(): void;
}

export function leaseEnd({ settings, timers }: Store): number {
  return timers.elapsed() + settings.lease;
}

/** Takes note of what a holder's commit stored. */
export function remember(lease: Lease, { standing, record, work }: Kept): Standing {
  lease.record = record;
  lease.work = work;
  return standing;
}

export async function renew(store: Store, lease: Lease): Promise<Standing> {
  const validUntil = leaseEnd(store);
  const standing = remember(lease, await store.commitTo(lease.id, renewLease, lease));
  if (standing !== 'lost') lease.validUntil = Math.max(lease.validUntil, validUntil);
  return standing;
}

export function heed(work: HeldWork, standing: Standing): void {
  if (standing !== 'held') work.interrupt(standing);
}

/** All that a worker holds a lease for. */
export class ActiveLeases {
  readonly #store: Store;
  readonly #held = new ChurningMap<HeldWork>();
  #stopping: Interruption | undefined;

  constructor(store: Store) {
    this.#store = store;
  }

  /** Keeps the work's lease for as long as it takes. It never rejects. */
  async perform(work: HeldWork): Promise<Report> {
    const { id } = work.lease;
    // A worker that was frozen can be the one that takes its own run over.
    this.#held.get(id)?.interrupt('lost');
    this.#held.set(id, work);
    if (this.#stopping) work.interrupt(this.#stopping);
    let outcome: string;
    try {
      outcome = await work.perform();
    } catch (error) {
      // The lease is left to run out, and the takeover starts from the last checkpoint.
      work.interrupt('lost');
      const { subject, run } = work.describe();
      this.#store.reportTrouble(
        `${work.noun} could not be recorded and will be taken over`,
        error,
        run ? { taskId: subject, runId: run } : {},
      );
      outcome = `interrupted: ${messageOf(error)}`;
    }
    if (this.#held.get(id) === work) this.#held.delete(id);
    return Object.assign(work.describe(), { outcome });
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
    for (const work of this.#held.values()) work.interrupt(why);
  }

  isAnyCalling(): boolean {
    return this.#held.values().some((work) => work.isCalling?.());
  }

  isValid({ validUntil }: Lease): boolean {
    return this.#store.timers.elapsed() < validUntil;
  }

  async renew(work: HeldWork): Promise<void> {
    heed(work, await renew(this.#store, work.lease));
  }

  async renewAll(): Promise<void> {
    await Promise.all(this.#held.values().map((work) => this.renew(work)));
  }
}
