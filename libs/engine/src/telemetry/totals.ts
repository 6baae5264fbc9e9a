import { SECOND, isOpen, runStatusSchema } from '@tickwright/core';
import { loadRunCounts } from '@tickwright/state';
import { Counter, type Histogram } from 'prom-client';
import type { Store } from '../store/store.ts';
import { type Sample, histogramOf } from './exposition.ts';

/** The lateness buckets that are shown end at these powers of two, in milliseconds: from 8 ms to 70 minutes. */
const [FIRST_POWER, LAST_POWER] = [3, 22];

type Totals = (field: string) => number;

/**
 * What the commits have counted since the store was first used. Counted there and not on a worker,
 * because a tick can be missed with no worker involved, and a worker that crashes is never scraped again.
 */
export async function readTotals(store: Store): Promise<(Counter | Histogram)[]> {
  const hashes = await store.viewAll((reader) => loadRunCounts(reader));
  const totals: Totals = (field) => hashes.reduce((sum, hash) => sum + Number(hash.get(field) ?? 0), 0);
  const endings = runStatusSchema.options.filter((status) => !isOpen(status));
  return [
    counterOf(
      'tickwright_runs_total',
      'Runs that ended, and ticks that were skipped or missed',
      endings.map((status) => [{ status }, totals(status)]),
    ),
    counterOf('tickwright_takeovers_total', 'Leases taken over from a worker that stopped renewing', [
      [{}, totals('takeovers')],
    ]),
    latenessOf(totals),
  ];
}

/** This process's own. A conflict costs a second decision, so a large share of them means a record that many fight over. */
export function commitsOf({ commits }: Store): Counter {
  return counterOf('tickwright_commits_total', 'Commits that this process sent to Redis', [
    [{ result: 'applied' }, commits.sent - commits.conflicts],
    [{ result: 'conflict' }, commits.conflicts],
  ]);
}

function counterOf(name: string, help: string, samples: Sample[]): Counter {
  const counter = new Counter({ name, help, labelNames: Object.keys(samples[0]?.[0] ?? {}), registers: [] });
  for (const [labels, value] of samples) counter.inc(labels, value);
  return counter;
}

function latenessOf(totals: Totals): Histogram {
  const counts = Array.from({ length: LAST_POWER + 1 }, (_, power) => totals(`late${power}`));
  counts.unshift(counts.splice(0, FIRST_POWER + 1).reduce((sum, count) => sum + count));
  const bounds = counts.map((_, index) => 2 ** (FIRST_POWER + index) / SECOND);
  const series = { labels: {}, counts, count: totals('started'), sum: totals('lateSum') / SECOND };
  return histogramOf(
    'tickwright_tick_lateness_seconds',
    'From a tick, plus its jitter, to the start of its run',
    bounds,
    [series],
  );
}
