/**
 * Gives a durable tool its results in the order in which it first had them, each after the tool has done all that the
 * one before led to. So a race has the same winner at each entry, and calls side by side fill a list in the same order.
 * It is empty again before the event loop turns.
 */
export class ResultQueue {
  /** The earliest last, once it is sorted. */
  readonly #waiting: { order: number; give: () => void }[] = [];
  readonly #afterwards: (() => void)[] = [];
  #isSorted = true;

  add(order: number, give: () => void): void {
    this.#isSorted = this.#waiting.push({ order, give }) === 1;
    if (this.#isSorted && this.#afterwards.length === 0) this.#giveNextSoon();
  }

  /** Does the work once the tool has had every result that is waiting. */
  afterResults(work: () => void): void {
    if (this.#waiting.length + this.#afterwards.length === 0) work();
    else this.#afterwards.push(work);
  }

  /** A tick that is asked for in a microtask comes after all microtasks, however long their chains are. */
  #giveNextSoon(): void {
    queueMicrotask(() => process.nextTick(() => this.#giveNext()));
  }

  #giveNext(): void {
    if (!this.#isSorted) this.#waiting.sort((a, b) => b.order - a.order);
    this.#isSorted = true;
    const next = this.#waiting.pop();
    if (!next) return this.#afterwards.splice(0).forEach((work) => work());
    next.give();
    if (this.#waiting.length + this.#afterwards.length > 0) this.#giveNextSoon();
  }
}
