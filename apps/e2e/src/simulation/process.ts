import type { Timers, VirtualClock } from '@tickwright/engine';

/** An API's or a worker's process. All that it hears comes through here, so it can be frozen or killed between any two turns. */
export class Process implements Timers {
  readonly name: string;
  readonly elapsed: () => number;
  readonly random: () => number;
  /** What the server does when the process's connections close. */
  readonly onKill: (() => unknown)[] = [];
  readonly #clock: VirtualClock;
  #isDead = false;
  #frozenUntil = 0;

  constructor(name: string, clock: VirtualClock) {
    this.name = name;
    this.#clock = clock;
    this.elapsed = clock.now;
    this.random = clock.random;
  }

  get isRunning() {
    return !this.#isDead && this.#clock.now() >= this.#frozenUntil;
  }

  /** Runs `work` now, when the process thaws, or never. */
  run(work: () => void) {
    if (this.isRunning) work();
    else if (!this.#isDead) this.#clock.start(this.#frozenUntil - this.#clock.now(), () => this.run(work));
  }

  readonly start = (delay: number, fire: () => void) => {
    let isStopped = false;
    const stop = this.#clock.start(delay, () => this.run(() => isStopped || fire()));
    return () => {
      isStopped = true;
      stop();
    };
  };

  readonly afterThisTurn = (work: () => void) => this.#clock.afterThisTurn(() => this.run(work));

  freeze(duration: number) {
    this.#frozenUntil = Math.max(this.#frozenUntil, this.#clock.now() + duration);
  }

  kill() {
    this.#isDead = true;
    for (const close of this.onKill.splice(0)) close();
  }
}
