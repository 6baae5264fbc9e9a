import { AsyncResource } from 'node:async_hooks';
import { SYSTEM_OWNER } from '@tickwright/core';
import type { Timers } from './timers.ts';

/** How many milliseconds of one turn of the event loop go to checking and evaluating. */
const SLICE = 10;
/** No check or evaluation takes longer by itself. A longer one was frozen, or made a tool's call. */
const LONGEST_REST = 250;

interface Queue {
  work: ((() => void) | undefined)[];
  next: number;
  isResting: boolean;
}

/**
 * Shares a process's event loop among owners. Once a turn's slice is spent, work waits for a later turn, and the owners
 * who wait go round. Work that overruns a slice by itself costs its owner a rest of the same length, so that an
 * exchange with Redis, which takes many turns, does not wait for such work at each of them.
 */
export class TimeShare {
  readonly #timers: Timers;
  /** Of the owners who wait or rest, in the order of their turns. */
  readonly #queues = new Map<string, Queue>();
  #spent = 0;
  #workingSince: number | undefined;
  #isScheduled = false;

  constructor(timers: Timers) {
    this.#timers = timers;
  }

  /** Calls `work` at once if there is time for it. Only what it does before its first `await` is charged. */
  run<Result>(owner: string, work: () => Result | Promise<Result>): Result | Promise<Result> {
    if (!this.#isSpent() && !(this.#queues.size > 0 && this.#queues.has(owner)))
      return this.#charge(owner, work);
    return new Promise((resolve, reject) => {
      const caller = new AsyncResource('TimeShare');
      this.#queueOf(owner).work.push(() => {
        try {
          resolve(caller.runInAsyncScope(work));
        } catch (error) {
          // eslint-disable-next-line @typescript-eslint/prefer-promise-reject-errors -- It is the work's own error.
          reject(error);
        }
      });
      this.#schedule();
    });
  }

  #isSpent(): boolean {
    const since = this.#workingSince;
    return this.#spent + (since === undefined ? 0 : this.#timers.elapsed() - since) >= SLICE;
  }

  #charge<Result>(owner: string, work: () => Result): Result {
    if (this.#workingSince !== undefined) return work();
    const start = (this.#workingSince = this.#timers.elapsed());
    try {
      return work();
    } finally {
      const cost = this.#timers.elapsed() - start;
      this.#workingSince = undefined;
      this.#spent += cost;
      if (cost > 0) this.#schedule();
      if (cost > 2 * SLICE && owner !== SYSTEM_OWNER) this.#rest(owner, Math.min(cost, LONGEST_REST));
    }
  }

  #rest(owner: string, duration: number): void {
    const queue = this.#queueOf(owner);
    queue.isResting = true;
    this.#timers.start(duration, () => {
      queue.isResting = false;
      this.#schedule();
    });
  }

  #queueOf(owner: string): Queue {
    let queue = this.#queues.get(owner);
    if (!queue) this.#queues.set(owner, (queue = { work: [], next: 0, isResting: false }));
    return queue;
  }

  #schedule(): void {
    if (this.#isScheduled) return;
    this.#isScheduled = true;
    this.#timers.afterThisTurn(() => {
      this.#isScheduled = false;
      this.#spent = 0;
      this.#goRound();
    });
  }

  /** An owner who goes to the back of the map is met again by the same loop. */
  #goRound(): void {
    for (const [owner, queue] of this.#queues) {
      if (this.#isSpent()) return;
      if (queue.isResting) continue;
      const work = queue.work[queue.next];
      this.#queues.delete(owner);
      if (!work) continue;
      queue.work[queue.next++] = undefined;
      this.#queues.set(owner, queue);
      this.#charge(owner, work);
    }
  }
}
