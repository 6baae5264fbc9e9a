import type { Routine } from '@tickwright/core';
import { type Runtimes, type State, opensWithCall } from '@tickwright/runtime';
import {
  type Ending,
  type Parking,
  type RunClaim,
  type Standing,
  claimRun,
  claimTicks,
  finishRun,
  parkRun,
  partitionOfId,
} from '@tickwright/state';
import { RedisStore, type StoreOptions } from '../store/redis-store.ts';
import { Store } from '../store/store.ts';
import { type Lease, leaseEnd, renew } from './active-leases.ts';

/** Hands out the lease that a worker needs to execute a task. */
export interface ScheduledExecutionGuard<Held extends Lease = Lease> {
  /** Answers the task's due ticks up to `tick`. Of all callers on all nodes, at most one gets a lease for a tick. */
  tryBegin(taskId: string, tick: number | Date): Promise<Held | undefined>;
  renew(lease: Held): Promise<Standing>;
  /** Ends the run. Returns false if another holder has replaced this one, or a late result lets the run go on. */
  release(lease: Held, ending?: Ending): Promise<boolean>;
}

export type RunLease = RunClaim & Lease;

/** The guard on Redis: `SET NX PX` for the lease, a watermark for ticks already answered, a token on every write. */
export class RedisExecutionGuard implements ScheduledExecutionGuard<RunLease> {
  readonly #store: Store;
  readonly #ownsStore: boolean;
  readonly #opensWithCall: (routine: Routine, runtimeId: string) => boolean;

  constructor(source: StoreOptions | Store, runtimes?: Runtimes) {
    this.#ownsStore = !(source instanceof Store);
    this.#store = source instanceof Store ? source : new RedisStore(source, 'patient');
    this.#opensWithCall = (routine, runtimeId) => opensWithCall(routine, runtimes?.resolve(runtimeId));
  }

  async tryBegin(taskId: string, tick: number | Date): Promise<RunLease | undefined> {
    const store = this.#store;
    if (this.#ownsStore) await store.ready();
    if (this.#ownsStore && !store.holds('task', taskId)) return undefined;
    const validUntil = leaseEnd(store);
    const wanted = {
      taskId,
      upTo: Number(tick),
      token: store.newToken(),
      opensWithCall: this.#opensWithCall,
    };
    let claimed = await store.commitTo(taskId, claimTicks, wanted, { admitsWork: true });
    while (claimed && 'needsRoom' in claimed) {
      const isOutOfRoom = !(await store.room.make(partitionOfId(taskId), claimed.needsRoom));
      claimed = await store.commitTo(taskId, claimTicks, { ...wanted, isOutOfRoom }, { admitsWork: true });
    }
    return claimed && Object.assign(claimed, { validUntil });
  }

  /** Takes an open run that is due, or whose holder was given up for dead. */
  async tryContinue(id: string): Promise<RunLease | undefined> {
    const store = this.#store;
    if (this.#ownsStore) await store.ready();
    const validUntil = leaseEnd(store);
    const claimed = await store.commitTo(id, claimRun, {
      id,
      token: store.newToken(),
      opensWithCall: this.#opensWithCall,
    });
    return claimed && Object.assign(claimed, { validUntil });
  }

  renew(lease: RunLease): Promise<Standing> {
    return renew(this.#store, lease);
  }

  park(lease: RunLease, parking: Parking): Promise<'WAITING' | 'CANCELLED' | 'lost'> {
    return this.#store.commitTo(lease.id, parkRun, { claim: lease, ...parking });
  }

  /** `state` has the values that the run set, which are saved in the same commit. */
  release(lease: RunLease, ending: Ending = { status: 'SUCCESS' }, state?: State): Promise<boolean> {
    const [store, partition] = [this.#store, partitionOfId(lease.id)];
    // The ends of siblings all change their parent's record.
    const options = { record: lease.given?.parentId ?? lease.id };
    const end = { claim: lease, ending, state };
    return store.commit(finishRun, partition, end, options).catch(async (error: unknown) => {
      if (!(await store.room.recover(partition, error))) return this.release(lease, ending, state);
      // An end is always stored. It is history, which gives way in its turn.
      return store.commit(finishRun, partition, { ...end, isForced: true }, options);
    });
  }

  /** Closes the connection that it opened. */
  async close(): Promise<void> {
    if (this.#ownsStore) await this.#store.close();
  }
}
