import { type CountsRange, type RunCounts, runStatusSchema, toInstant } from '@tickwright/core';
import { COUNT_SPANS, loadRunCounts } from '@tickwright/state';
import type { Store } from '../../store/store.ts';

/** Oldest first. The last one is still filling. */
export function readRunCounts(store: Store, range: CountsRange): Promise<RunCounts[]> {
  const { size, kept } = COUNT_SPANS[range];
  const oldest = Math.floor(store.now() / size) - kept + 1;
  return Promise.all(Array.from({ length: kept }, (_, index) => readSpan(store, size, oldest + index)));
}

async function readSpan(store: Store, size: number, number: number): Promise<RunCounts> {
  const hashes = await store.viewAll((reader) => loadRunCounts(reader, { size, number }));
  const valuesOf = (field: string): number[] => hashes.map((hash) => Number(hash.get(field) ?? 0));
  const sumOf = (field: string): number => valuesOf(field).reduce((total, value) => total + value);
  const runs = sumOf('started');
  const statuses = runStatusSchema.options.filter((status) => sumOf(status) > 0);
  return {
    from: toInstant(number * size),
    to: toInstant((number + 1) * size),
    ended: Object.fromEntries(statuses.map((status) => [status, sumOf(status)])),
    lateness:
      runs === 0
        ? null
        : { runs, meanMs: Math.round(sumOf('lateSum') / runs), worstMs: Math.max(...valuesOf('lateMax')) },
  };
}
