interface Timer {
  due: number;
  fire: () => void;
}

/** A clock that stands still until it is moved. */
export class Clock {
  #now: number;
  readonly #timers = new Set<Timer>();

  constructor(now: number) {
    this.#now = now;
  }

  now(): number {
    return this.#now;
  }

  startTimer(delay: number, fire: () => void): () => void {
    const timer = { due: this.#now + Math.max(0, delay), fire };
    this.#timers.add(timer);
    return () => void this.#timers.delete(timer);
  }

  /** Fires the timers on the way in order, and lets `settle` finish what each began before time goes on. */
  async advance(duration: number, settle: () => Promise<void>): Promise<void> {
    const end = this.#now + duration;
    await settle();
    for (let timer = this.#firstDueBy(end); timer; timer = this.#firstDueBy(end)) {
      this.#timers.delete(timer);
      this.#now = timer.due;
      timer.fire();
      await settle();
    }
    this.#now = end;
  }

  #firstDueBy(end: number): Timer | undefined {
    let first: Timer | undefined;
    for (const timer of this.#timers)
      if (timer.due <= end && timer.due < (first?.due ?? Infinity)) first = timer;
    return first;
  }
}
