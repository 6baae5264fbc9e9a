import type { Run } from '@tickwright/core';
import { inWords } from '../format.ts';

/** The reason codes that do not explain themselves. */
const REASONS: Partial<Record<string, string>> = {
  paused: 'Its task was paused',
  owner_paused: 'Its owner was paused',
  tool_limit: "Waiting for room under its tool's limit",
  owner_limit: "Waiting for room under its owner's limit",
  overlap: 'An earlier run was still open',
  superseded: 'A newer tick took its place',
  too_late: 'It was too late for the catch-up policy',
  too_many: 'More ticks were overdue than can be caught up',
  queue_full: 'Too many runs were already queued',
  quota_exceeded: 'Its owner was at its storage quota',
  no_worker: 'No worker served its pool',
  queue_paused: "Its pool's queue was paused",
  workers_busy: 'No worker had a free slot',
  replaced: 'A newer run replaced it',
  stopped: 'A stop step ended it early',
  run_timeout: 'It was still open when its time was up',
  handed_back: 'Handed back for another worker',
  missing_code: 'Waiting for a worker that has its runtime and tool',
  worker_full: "Waiting for room in its owner's share of a worker",
  jitter: 'Waiting out its jitter',
  not_due: 'Waiting for its time',
  concurrency_key: 'Waiting for earlier runs with its concurrency key',
  child: 'Waiting for its children',
  parent_ended: 'Its parent was cancelled or timed out',
  too_many_generations: 'The work kept causing itself',
  debounce: 'Waiting to see whether more events come',
  retry: 'Waiting to retry a step',
  sleep: 'Sleeping',
  event: 'Waiting for an event',
  approval: 'Waiting for an approval',
};

export function reasonInWords(reason: string): string {
  return REASONS[reason] ?? inWords(reason);
}

/** Where a reply says that the run stands. */
export function statusOfRun({ status, completedAt }: Run): string {
  return completedAt === null
    ? `The run is ${status.toLowerCase()}.`
    : `The run has ended: ${inWords(status)}.`;
}
