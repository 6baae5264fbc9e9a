import type { ReportTrouble } from '../store/trouble-log.ts';

/** Owns the timers of a worker's background duties. A duty never overlaps itself, and a slow one delays no other. */
export class Duties {
  readonly #reportTrouble: ReportTrouble;
  readonly #timers = new Set<NodeJS.Timeout>();
  #isStopped = false;

  constructor(reportTrouble: ReportTrouble) {
    this.#reportTrouble = reportTrouble;
  }

  /** The first pass comes at once. */
  every(interval: number, name: string, pass: () => Promise<unknown>): void {
    const timer = setTimeout(() => void run(), interval);
    let isRunning = false;
    const run = async (): Promise<void> => {
      if (isRunning) return;
      isRunning = true;
      try {
        await pass();
      } catch (error) {
        if (!this.#isStopped) this.#reportTrouble(`${name} failed`, error);
      }
      isRunning = false;
      if (!this.#isStopped) timer.refresh();
    };
    this.#timers.add(timer);
    void run();
  }

  stop(): void {
    this.#isStopped = true;
    for (const timer of this.#timers) clearTimeout(timer);
  }
}
