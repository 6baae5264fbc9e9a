import { setImmediate } from 'node:timers';
import { type Timers, nextTurn } from '../store/timers.ts';

interface Timer {
  due: number;
  /** Timers of one instant fire in the order in which they were started. */
  serial: number;
  /** Undefined once it is stopped. */
  fire: (() => void) | undefined;
}

function isEarlier(a: Timer | undefined, b: Timer | undefined): boolean {
  return a !== undefined && (!b || (a.due - b.due || a.serial - b.serial) < 0);
}

/** A clock that stands still until it is moved. With the same seed, all that runs on it happens in the same order. */
export class VirtualClock implements Timers {
  /** A binary heap, earliest first. */
  readonly #timers: Timer[] = [];
  #now: number;
  #seed: number;
  #serial = 0;
  #turnsToCome = 0;

  constructor(now: number, seed = 1) {
    this.#now = now;
    this.#seed = seed;
  }

  readonly now = (): number => this.#now;
  readonly elapsed = this.now;

  /** A linear congruential generator, which is enough to spread retries and faults. */
  readonly random = (): number =>
    (this.#seed = (Math.imul(this.#seed, 1664525) + 1013904223) >>> 0) / 2 ** 32;

  readonly afterThisTurn = (work: () => void): void => {
    this.#turnsToCome += 1;
    setImmediate(() => {
      this.#turnsToCome -= 1;
      work();
    });
  };

  readonly start = (delay: number, fire: () => void): (() => void) => {
    const timer: Timer = { due: this.#now + Math.max(0, Math.ceil(delay)), serial: this.#serial++, fire };
    const heap = this.#timers;
    let at = heap.length;
    for (; at > 0 && isEarlier(timer, heap[(at - 1) >> 1]); at = (at - 1) >> 1)
      heap[at] = heap[(at - 1) >> 1] as Timer;
    heap[at] = timer;
    return () => (timer.fire = undefined);
  };

  /** Resolves once nothing is left that could go on without time passing. It cannot know of real I/O. */
  async settle(): Promise<void> {
    do await nextTurn(this);
    while (this.#turnsToCome > 0);
  }

  /**
   * Fires the timers on the way in order, and lets `settle` finish what each began before the next. `arrive` comes first
   * at each new instant.
   */
  async advance(
    duration: number,
    settle = (): Promise<void> => this.settle(),
    arrive?: () => Promise<void>,
  ): Promise<void> {
    const end = this.#now + duration;
    await settle();
    for (;;) {
      while (this.#timers[0] && !this.#timers[0].fire) this.#takeFirst();
      const due = this.#timers[0]?.due ?? Infinity;
      if (Math.min(due, end) > this.#now) {
        this.#now = Math.min(due, end);
        if (arrive) await arrive();
      } else if (due <= end) {
        this.#takeFirst().fire?.();
        await settle();
      } else return;
    }
  }

  #takeFirst(): Timer {
    const heap = this.#timers;
    const [first, last] = [heap[0] as Timer, heap.pop() as Timer];
    for (let at = 0; at < heap.length;) {
      const child = 2 * at + (isEarlier(heap[2 * at + 2], heap[2 * at + 1]) ? 2 : 1);
      heap[at] = isEarlier(heap[child], last) ? (heap[child] as Timer) : last;
      if (heap[at] === last) break;
      at = child;
    }
    return first;
  }
}
