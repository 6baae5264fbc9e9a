import type { ReportTrouble } from '../store/trouble-log.ts';

interface Duty {
  lastPass?: Promise<void>;
  timer?: NodeJS.Timeout;
}

/** Owns the timers of a worker's background duties. A duty never overlaps itself, and a slow one delays no other. */
export class Duties {
  readonly #reportTrouble: ReportTrouble;
  readonly #duties: Duty[] = [];
  #isStopped = false;

  constructor(reportTrouble: ReportTrouble) {
    this.#reportTrouble = reportTrouble;
  }

  /** The first pass comes at once, and each other `interval` after the end of the last. */
  every(interval: number, name: string, pass: () => Promise<unknown>): void {
    const duty: Duty = {};
    const run = async (): Promise<void> => {
      try {
        await pass();
      } catch (error) {
        if (!this.#isStopped) this.#reportTrouble(`${name} failed`, error);
      }
      if (!this.#isStopped) duty.timer = setTimeout(start, interval);
    };
    const start = (): void => {
      duty.lastPass = run();
    };
    this.#duties.push(duty);
    start();
  }

  stop(): void {
    this.#isStopped = true;
    for (const { timer } of this.#duties) clearTimeout(timer);
  }

  async endOfPasses(): Promise<void> {
    for (const { lastPass } of this.#duties) await lastPass;
  }
}
