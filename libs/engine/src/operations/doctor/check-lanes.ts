import { type DoctorFinding, type WorkerInfo, formatDuration } from '@tickwright/core';
import { createdAtOf } from '@tickwright/state';
import { type Lane, queueName } from '../../queues/queues.ts';
import type { Store } from '../../store/store.ts';
import { type Trouble, findingsOf } from './finding.ts';

async function pausedQueues(store: Store, lane: Lane): Promise<Trouble[]> {
  const troubles: Trouble[] = [];
  for (const kind of ['runs', 'ticks'] as const) {
    if (await store.queues.isPaused(kind, lane))
      troubles.push(['fail', `The queue ${queueName(kind, lane)} is paused.`, 'Resume it at /admin/queues.']);
  }
  return troubles;
}

/** When the work that has waited longest came due, be it a tick, a timer or a job. */
async function oldestDue(store: Store, lane: Lane): Promise<number> {
  const [tick, timer, job] = await store.view(lane.partition, (reader) => {
    const { timetables, timers, outbox } = reader.keys;
    return [timetables, timers, outbox].map((key) => reader.scored(key + lane.pool, { limit: 1 })[0]);
  });
  // The reconciler moves the score of a job that it has looked at, so the job's age is in its id.
  const queued = job && job[1] <= store.now() ? createdAtOf(job[0]) : Infinity;
  return Math.min(tick?.[1] ?? Infinity, timer?.[1] ?? Infinity, queued);
}

function remedyFor(pool: string, workers: WorkerInfo[]): string {
  const serving = workers.filter(({ pools }) => pools.includes(pool));
  if (serving.length === 0) return `Start a worker for it: tickwright worker --config FILE --pool ${pool}`;
  return serving.every(({ running, concurrency }) => running >= concurrency)
    ? 'Every slot is in use: add workers, or raise --concurrency.'
    : "Its workers have free slots: look for a paused queue, then at the workers' logs.";
}

export async function checkLanes(
  store: Store,
  pools: string[],
  workers: WorkerInfo[],
): Promise<DoctorFinding[]> {
  const { lateAfter } = store.settings;
  const paused = await Promise.all(store.lanesOf(pools).map((lane) => pausedQueues(store, lane)));
  const overdue = await Promise.all(
    pools.map(async (pool): Promise<Trouble | false> => {
      const dues = await Promise.all(store.lanesOf([pool]).map((lane) => oldestDue(store, lane)));
      const waited = store.now() - Math.min(...dues);
      if (waited <= lateAfter) return false;
      const message = `Work in the pool "${pool}" has been due for ${formatDuration(waited - (waited % 1000))}.`;
      return ['fail', message, remedyFor(pool, workers)];
    }),
  );
  return [
    ...findingsOf('queues', 'No queue is paused.', paused.flat()),
    ...findingsOf('overdue', `Nothing has been due for more than ${formatDuration(lateAfter)}.`, overdue),
  ];
}
