import type { ReportTrouble } from '../store/trouble-log.ts';

/** Owns the timers of a worker's background duties. A duty never overlaps itself, and a slow one delays no other. */
export class Duties {
  readonly #reportTrouble: ReportTrouble;
  /** Each duty's timer, with its pass while it has one in progress. */
  readonly #passes = new Map<NodeJS.Timeout, Promise<void> | undefined>();
  #isStopped = false;

  constructor(reportTrouble: ReportTrouble) {
    this.#reportTrouble = reportTrouble;
  }

  /** The first pass comes at once. */
  every(interval: number, name: string, pass: () => Promise<unknown>): void {
    const run = async (): Promise<void> => {
      try {
        await pass();
      } catch (error) {
        if (!this.#isStopped) this.#reportTrouble(`${name} failed`, error);
      }
    };
    const start = (): void => {
      if (this.#passes.get(timer)) return;
      const passing = run().then(() => {
        this.#passes.set(timer, undefined);
        if (!this.#isStopped) timer.refresh();
      });
      this.#passes.set(timer, passing);
    };
    const timer = setTimeout(start, interval);
    start();
  }

  stop(): void {
    this.#isStopped = true;
    for (const timer of this.#passes.keys()) clearTimeout(timer);
  }

  async endOfPasses(): Promise<void> {
    for (const passing of this.#passes.values()) await passing;
  }
}
