import { SECOND } from '@tickwright/core';
import type { CallResult } from '@tickwright/runtime';
import { Counter, Histogram } from 'prom-client';
import type { Store } from '../store/store.ts';
import { expose, gaugeOf } from './exposition.ts';
import { commitsOf } from './totals.ts';

/** An MCP server names its own tools, so the config alone does not bound them. */
const MOST_TOOLS = 200;
const OTHER = '(other)';
const BUCKETS = [0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 60, 300, 1800];

/** For a worker that is still waiting for Redis. */
export function metricsBeforeStart(): Promise<string> {
  return expose(false, []);
}

/** What one worker knows of itself. A scrape never goes to Redis. */
export class WorkerMetrics {
  readonly #tools = new Set<string>();
  readonly #durations = new Histogram({
    name: 'tickwright_step_duration_seconds',
    help: 'The time of each attempt of a tool step',
    labelNames: ['tool'],
    buckets: BUCKETS,
    registers: [],
  });
  readonly #failures = new Counter({
    name: 'tickwright_step_failures_total',
    help: 'Attempts that failed, or whose outcome is unknown',
    labelNames: ['tool', 'reason'],
    registers: [],
  });

  countAttempt(name: string, millis: number, result: CallResult): void {
    if (this.#tools.size < MOST_TOOLS) this.#tools.add(name);
    const tool = this.#tools.has(name) ? name : OTHER;
    this.#durations.observe({ tool }, millis / SECOND);
    if (result.kind !== 'done') this.#failures.inc({ tool, reason: result.reason });
  }

  scrape(store: Store, slots: { size: number; taken: number }): Promise<string> {
    return expose(store.isConnected, [
      commitsOf(store),
      this.#durations,
      this.#failures,
      gaugeOf('tickwright_worker_slots', 'Runs that this worker may execute at once', slots.size),
      gaugeOf('tickwright_worker_slots_taken', 'Runs and rewakes that it is executing', slots.taken),
    ]);
  }
}
