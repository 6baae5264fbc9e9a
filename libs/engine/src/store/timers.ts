import { startTimer } from '@tickwright/runtime';

/** A process's own time and chance. The test kit and the simulation bring theirs. */
export interface Timers {
  /** Milliseconds on a monotonic clock, which also runs while the process is frozen. */
  elapsed(): number;
  /** Returns the way to stop it. */
  start(delay: number, fire: () => void): () => void;
  /** For the next pass of a maintenance loop, which a test's clock need not stop for. Default: `start`. */
  startMaintenance?: Timers['start'];
  /** Runs once all that is ready now has run. */
  afterThisTurn(work: () => void): void;
  random(): number;
}

export const REAL_TIMERS: Timers = {
  elapsed: () => performance.now(),
  start: startTimer,
  afterThisTurn: setImmediate,
  random: Math.random,
};

export function sleep(timers: Timers, delay: number): Promise<void> {
  return new Promise((resolve) => timers.start(delay, resolve));
}

export function nextTurn(timers: Timers): Promise<void> {
  return new Promise((resolve) => timers.afterThisTurn(resolve));
}
