import { getHeapStatistics } from 'node:v8';
import { SECOND, SYSTEM_OWNER, type Settings } from '@tickwright/core';
import type { DeferredRun } from '@tickwright/state';
import { ChurningMap } from '../store/churning-map.ts';
import type { Timers } from '../store/timers.ts';
import type { Slots } from './slots.ts';

/** How long a run waits for one of its owner's to end. In a burst of quick runs that is cheaper than deferring it. */
const PATIENCE = 100;
/** A full job's runs, and fewer while there are large ones about. */
const CALLS_PER_TURN = { usual: 100, besideLarge: 10 };
/** One owner's progress on one worker. A value costs Redis and every API node about `overhead` more than its text. */
const PROGRESS = { bytesPerSecond: 2 * 2 ** 20, overhead: 1024, longestWait: 10 * SECOND };

/** A run takes a few times its stored bytes in memory, and small runs may take as much again beside the large ones. */
export function defaultWorkerBytes(): number {
  // Node.js gives 0 or nothing where there is no limit.
  const container = process.constrainedMemory() || Infinity;
  return Math.floor(Math.min(container / 8, getHeapStatistics().heap_size_limit / 4));
}

/** What a run holds of a worker. */
export interface Holding {
  readonly owner: string;
  hasSlot: boolean;
  /** Zero for a small run. */
  bytes: number;
}

class BytesByOwner {
  total = 0;
  readonly #sums = new Map<string, number>();

  of(owner: string): number {
    return this.#sums.get(owner) ?? 0;
  }

  add(owner: string, bytes: number): void {
    const sum = this.of(owner) + bytes;
    if (sum > 0) this.#sums.set(owner, sum);
    else this.#sums.delete(owner);
    this.total += bytes;
  }
}

/** Divides a worker's slots and memory among owners. A run that gets no room is deferred. */
export class Shares {
  /** The owners who have runs deferred for want of slots. Their new runs go behind those. */
  readonly crowded = new Set<string>();
  /** Hears when a deferred run may fit. */
  onRoom: (() => void) | undefined;

  readonly #slots: Slots;
  readonly #timers: Timers;
  readonly #most: {
    runsEach: number;
    bytes: number;
    bytesEach: number;
    smallRun: number;
    beingStored: number;
  };
  readonly #runsOf = new ChurningMap<number>();
  readonly #waitersOf = new Map<string, Set<() => void>>();
  readonly #held = new BytesByOwner();
  readonly #beingStored = new BytesByOwner();
  #pacedCalls: { owner: string; wake: () => void }[] = [];
  #callsThisTurn = 0;
  /** When each owner's progress so far is paid for. The owner who reported last is last. */
  readonly #progressPaidAt = new Map<string, number>();

  constructor(slots: Slots, { ownerShare, workerBytes = defaultWorkerBytes() }: Settings, timers: Timers) {
    this.#slots = slots;
    this.#timers = timers;
    this.#most = {
      runsEach: Math.max(1, Math.floor((slots.size * ownerShare) / 100)),
      bytes: workerBytes,
      bytesEach: (workerBytes * ownerShare) / 100,
      smallRun: workerBytes / slots.size,
      beingStored: 1.5 * workerBytes,
    };
  }

  /** Counts the run among its owner's, unless they are at their share. */
  takeSlot(holding: Holding, wasDeferred: boolean): boolean | Promise<boolean> {
    const { owner } = holding;
    if (owner === SYSTEM_OWNER) return true;
    if (this.crowded.size > 0 && this.crowded.has(owner) && !wasDeferred) return false;
    const runs = this.#runsOf.get(owner) ?? 0;
    if (runs >= this.#most.runsEach) return this.#awaitSlot(holding);
    this.#runsOf.set(owner, runs + 1);
    return (holding.hasSlot = true);
  }

  #awaitSlot(holding: Holding): Promise<boolean> {
    const { owner } = holding;
    const waiters = this.#waitersOf.get(owner) ?? new Set();
    this.#waitersOf.set(owner, waiters);
    return new Promise((resolve) => {
      const end = (hasSlot: boolean): void => {
        stopTimer();
        waiters.delete(grant);
        if (waiters.size === 0) this.#waitersOf.delete(owner);
        if (!hasSlot) this.crowded.add(owner);
        resolve((holding.hasSlot = hasSlot));
      };
      const grant = (): void => end(true);
      const stopTimer = this.#timers.start(PATIENCE, () => end(false));
      waiters.add(grant);
    });
  }

  /** Whether the run may grow to this size. Every slot has room for a small one. */
  takeBytes(holding: Holding, bytes: number): boolean {
    if (bytes <= this.#most.smallRun || bytes <= holding.bytes) return true;
    if (!this.#hasRoom(holding.owner, bytes, -holding.bytes)) return false;
    this.#held.add(holding.owner, bytes - holding.bytes);
    holding.bytes = bytes;
    return true;
  }

  /** A run with no large one beside it always fits, so that none waits for ever. */
  #hasRoom(owner: string, bytes: number, correction: number): boolean {
    const fits = (held: number, most: number): boolean =>
      held + correction === 0 || held + correction + bytes <= most;
    return (
      fits(this.#held.total, this.#most.bytes) &&
      (owner === SYSTEM_OWNER || fits(this.#held.of(owner), this.#most.bytesEach))
    );
  }

  /** Notes the bytes of a large run until its write has ended. */
  whileStoring<Result>(owner: string, bytes: number, write: Promise<Result>): Promise<Result> {
    if (bytes <= this.#most.smallRun) return write;
    const add = (amount: number): void => {
      this.#beingStored.add(owner, amount);
      this.#slots.setBlocked(this.#beingStored.total > this.#most.beingStored);
      if (amount < 0) this.#wakeCalls();
    };
    add(bytes);
    return write.finally(() => add(-bytes));
  }

  /**
   * An output shows its size only once it is there. So calls begin a batch at a time, and none while too many outputs
   * wait to be stored. Gives undefined if this one may begin, and otherwise when to ask again.
   */
  paceCall(owner: string): Promise<void> | undefined {
    if (this.#isCongested(owner) || this.#callsThisTurn >= this.#callsPerTurn())
      return new Promise((wake) => this.#pacedCalls.push({ owner, wake }));
    if (this.#callsThisTurn++ === 0) this.#timers.afterThisTurn(() => this.#beginTurn());
    return undefined;
  }

  #isCongested(owner: string): boolean {
    const stored = this.#beingStored;
    return (
      stored.total > 0 && (stored.total > this.#most.beingStored || stored.of(owner) > this.#most.bytes / 4)
    );
  }

  #callsPerTurn(): number {
    return this.#beingStored.total + this.#held.total > 0 ? CALLS_PER_TURN.besideLarge : CALLS_PER_TURN.usual;
  }

  #beginTurn(): void {
    this.#callsThisTurn = 0;
    this.#wakeCalls();
  }

  /** Wakes no more than may begin, since the rest would only ask again at every turn. */
  #wakeCalls(): void {
    const most = this.#callsPerTurn();
    let woken = 0;
    this.#pacedCalls = this.#pacedCalls.filter(({ owner, wake }) => {
      if (woken === most || this.#isCongested(owner)) return true;
      woken += 1;
      wake();
      return false;
    });
    // Those that were woken may all have been interrupted meanwhile, and then none of them begins a turn.
    if (woken === most) this.#timers.afterThisTurn(() => this.#callsThisTurn === 0 && this.#wakeCalls());
  }

  /** Gives how long a call waits before it stores progress again, so that all of its owner's stay within the budget. */
  paceProgress(owner: string, bytes: number, now: number): number {
    if (owner === SYSTEM_OWNER) return 0;
    const paidAt = this.#progressPaidAt;
    for (const [each, time] of paidAt) {
      if (time > now) break;
      paidAt.delete(each);
    }
    const cost = ((bytes + PROGRESS.overhead) / PROGRESS.bytesPerSecond) * SECOND;
    // First values are never held back, so without a bound many short calls would silence their owner for long after.
    const wait = Math.min(Math.max(0, (paidAt.get(owner) ?? 0) - now) + cost, PROGRESS.longestWait);
    paidAt.delete(owner);
    paidAt.set(owner, now + wait);
    return Math.ceil(wait);
  }

  release({ owner, hasSlot, bytes }: Holding): void {
    if (bytes > 0) this.#held.add(owner, -bytes);
    if (hasSlot) {
      const [grant] = (this.#waitersOf.size > 0 && this.#waitersOf.get(owner)) || [];
      const runs = (this.#runsOf.get(owner) ?? 0) - 1;
      if (grant) grant();
      else if (runs > 0) this.#runsOf.set(owner, runs);
      else this.#runsOf.delete(owner);
    }
    if (bytes > 0 || (this.crowded.size > 0 && this.crowded.has(owner))) this.onRoom?.();
  }

  isAtSlotShare(owner: string): boolean {
    return (this.#runsOf.get(owner) ?? 0) >= this.#most.runsEach;
  }

  /** The first of one owner's deferred runs, as far as there is room for them all. */
  fitting(owner: string, runs: readonly DeferredRun[]): DeferredRun[] {
    const free = owner === SYSTEM_OWNER ? Infinity : this.#most.runsEach - (this.#runsOf.get(owner) ?? 0);
    let planned = 0;
    return runs
      .filter(({ bytes }) => {
        if (bytes <= this.#most.smallRun) return true;
        if (!this.#hasRoom(owner, bytes, planned)) return false;
        planned += bytes;
        return true;
      })
      .slice(0, free);
  }
}
