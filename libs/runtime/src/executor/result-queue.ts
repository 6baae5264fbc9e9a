/**
 * Gives a durable tool its results in the order in which it first had them, each after the tool has done all that the
 * one before led to. So a race has the same winner at each entry, and calls side by side fill a list in the same order.
 */
export class ResultQueue {
  /** The latest first. */
  #waiting: { order: number; give: () => void }[] = [];
  #isSorted = true;
  #lastGiven = 0;
  readonly #onChange: () => void;

  /** After `onChange` the caller is to call `giveNext` once in each turn of the event loop, until it gives false. */
  constructor(onChange: () => void) {
    this.#onChange = onChange;
  }

  /** A result that is the next, with none beside it, is given within this turn. That is all that a plain loop has. */
  add(order: number, isAlone: boolean, give: () => void): void {
    this.#isSorted = this.#waiting.push({ order, give }) === 1;
    this.#onChange();
    if (!isAlone || !this.#isSorted || order !== this.#lastGiven + 1) return;
    queueMicrotask(() => {
      if (this.#waiting.length === 1) this.giveNext();
    });
  }

  giveNext(): boolean {
    if (!this.#isSorted) this.#waiting.sort((a, b) => b.order - a.order);
    this.#isSorted = true;
    const next = this.#waiting.pop();
    if (!next) return false;
    this.#lastGiven = Math.max(this.#lastGiven, next.order);
    next.give();
    return true;
  }

  clear(): void {
    this.#waiting = [];
  }
}
