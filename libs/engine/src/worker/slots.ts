import type { Timers } from '../store/timers.ts';

/** A worker's limit, counted in runs. */
export class Slots {
  readonly size: number;
  readonly #timers: Timers;
  #free: number;
  #isBlocked = false;
  #watchers = new Set<() => void>();

  constructor(size: number, timers: Timers) {
    this.#timers = timers;
    this.size = size;
    this.#free = size;
  }

  get taken(): number {
    return this.size - this.#free;
  }

  /** Takes as many of `wanted` as are free. */
  take(wanted: number): number {
    const granted = Math.min(wanted, this.#free);
    this.#free -= granted;
    return granted;
  }

  release(): void {
    this.#free += 1;
    if (this.#watchers.size > 0 && !this.#isBlocked) for (const wake of this.#watchers) wake();
  }

  /** While it is blocked, no slot counts as free. */
  setBlocked(isBlocked: boolean): void {
    const opens = this.#isBlocked && !isBlocked;
    this.#isBlocked = isBlocked;
    if (opens) for (const wake of this.#watchers) wake();
  }

  /** Whether a slot is free, or comes free within `patience`. It is not reserved. */
  hasRoomWithin(patience: number): Promise<boolean> {
    if (this.#free > 0 && !this.#isBlocked) return Promise.resolve(true);
    return new Promise((resolve) => {
      const wake = (): void => {
        stopTimer();
        this.#watchers.delete(wake);
        resolve(this.#free > 0 && !this.#isBlocked);
      };
      const stopTimer = this.#timers.start(patience, wake);
      this.#watchers.add(wake);
    });
  }
}
