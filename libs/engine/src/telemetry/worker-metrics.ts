import { SECOND } from '@tickwright/core';
import type { CallResult } from '@tickwright/runtime';
import { Counter } from 'prom-client';
import type { Store } from '../store/store.ts';
import { type Series, expose, gaugeOf, histogramOf } from './exposition.ts';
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
  readonly #durations = new Map<string, Series>();
  readonly #failures = new Counter({
    name: 'tickwright_step_failures_total',
    help: 'Attempts that failed, or whose outcome is unknown',
    labelNames: ['tool', 'reason'],
    registers: [],
  });

  countAttempt(name: string, millis: number, result: CallResult): void {
    const tool = this.#durations.has(name) || this.#durations.size < MOST_TOOLS ? name : OTHER;
    let series = this.#durations.get(tool);
    if (!series)
      this.#durations.set(
        tool,
        (series = { labels: { tool }, counts: BUCKETS.map(() => 0), count: 0, sum: 0 }),
      );
    const bucket = BUCKETS.findIndex((bound) => millis <= bound * SECOND);
    if (bucket >= 0) series.counts[bucket] = (series.counts[bucket] ?? 0) + 1;
    series.count += 1;
    series.sum += millis / SECOND;
    if (result.kind !== 'done') this.#failures.inc({ tool, reason: result.reason });
  }

  scrape(store: Store, slots: { size: number; taken: number }): Promise<string> {
    return expose(store.isConnected, [
      commitsOf(store),
      histogramOf('tickwright_step_duration_seconds', 'The time of each attempt of a tool step', BUCKETS, [
        ...this.#durations.values(),
      ]),
      this.#failures,
      gaugeOf('tickwright_worker_slots', 'Runs that this worker may execute at once', slots.size),
      gaugeOf('tickwright_worker_slots_taken', 'Runs and rewakes that it is executing', slots.taken),
    ]);
  }
}
