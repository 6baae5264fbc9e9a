import type { Store } from '../store/store.ts';

interface Loop {
  lastPass?: Promise<void>;
  stopTimer?: () => void;
}

/** Owns the timers of a worker's maintenance loops. A loop never overlaps itself, and a slow one delays no other. */
export class Loops {
  readonly #store: Store;
  readonly #loops: Loop[] = [];
  #isStopped = false;

  constructor(store: Store) {
    this.#store = store;
  }

  /** The first pass comes at once, and each other `interval` after the end of the last. */
  every(interval: number, name: string, pass: () => Promise<unknown>): void {
    const loop: Loop = {};
    const run = async (): Promise<void> => {
      try {
        await pass();
      } catch (error) {
        if (!this.#isStopped) this.#store.reportTrouble(`${name} failed`, error);
      }
      const { timers } = this.#store;
      if (!this.#isStopped)
        loop.stopTimer = timers.startMaintenance?.(interval, start) ?? timers.start(interval, start);
    };
    const start = (): void => {
      loop.lastPass = run();
    };
    this.#loops.push(loop);
    start();
  }

  stop(): void {
    this.#isStopped = true;
    for (const { stopTimer } of this.#loops) stopTimer?.();
  }

  async endOfPasses(): Promise<void> {
    for (const { lastPass } of this.#loops) await lastPass;
  }
}
