import type { Execution } from './execution.ts';
import type { Outcome, Parked } from './outcomes.ts';

/**
 * Works through parts, `count` at a time. A part that waits for a retry or a permit keeps its place, so that order and
 * concurrency hold. It waits here while another part is at work; once all of them wait, the run parks.
 */
export class PartPool {
  readonly #execution: Execution;
  /** Ends the wait of each waiting part. */
  readonly #sleepers = new Set<(isDue: boolean) => void>();
  #working = 0;
  #earliest: Parked | undefined;

  constructor(execution: Execution) {
    this.#execution = execution;
  }

  /** `next` gives the way to attempt the next part. Resolves to the earliest retry that is still owed, if any. */
  async run(count: number, next: () => (() => Promise<Outcome>) | undefined): Promise<Parked | undefined> {
    this.#working = count;
    await Promise.all(Array.from({ length: count }, () => this.#work(next)));
    return this.#earliest;
  }

  async #work(next: () => (() => Promise<Outcome>) | undefined): Promise<void> {
    try {
      let attempt = next();
      while (attempt) {
        const outcome = await attempt();
        if (outcome.kind !== 'parked') attempt = next();
        else if (!(await this.#waitUntil(outcome))) {
          if (!this.#earliest || outcome.until < this.#earliest.until) this.#earliest = outcome;
          return;
        }
      }
    } finally {
      this.#working -= 1;
      this.#wakeIfIdle();
    }
  }

  /** False when the run should park instead. */
  #waitUntil({ until, woken }: Parked): boolean | Promise<boolean> {
    const { host } = this.#execution;
    if (this.#execution.halt()) return false;
    if (until <= host.now()) return true;
    return new Promise((resolve) => {
      const wake = (isDue: boolean): void => {
        stopTimer();
        if (!this.#sleepers.delete(wake)) return;
        this.#working += 1;
        resolve(isDue);
      };
      const stopTimer = host.startTimer(until - host.now(), () => {
        wake(true);
      });
      void woken?.then(() => wake(true));
      this.#sleepers.add(wake);
      this.#working -= 1;
      this.#wakeIfIdle();
    });
  }

  #wakeIfIdle(): void {
    if (this.#working === 0) for (const wake of this.#sleepers) wake(false);
  }
}
