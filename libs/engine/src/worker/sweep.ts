import { parseTimetable } from '@tickwright/core';
import { type SweptPage, type WorkJob, sweepPage } from '@tickwright/state';
import type { Lane, WakeUpConsumer } from '../queues/queues.ts';
import { type Store, inPages } from '../store/store.ts';

const FIRST_PRIORITY = 1;
/** A few megabytes of ids. */
const MOST_IDS_HELD = 200_000;
/** Behind a backlog of wake-ups that are already answered, a new tick waits no longer than this. */
const SWEEP_AT_LEAST_EVERY = 100;

/**
 * Packs all that is due in a lane into jobs, and returns the timetables that were. Any number of workers may sweep at
 * once. Owners' first tasks are queued as they are found, and the rest held back, so that a late page's first go before
 * an early page's last.
 */
export async function sweepLane(store: Store, { partition, pool }: Lane): Promise<SweptPage['swept']> {
  const swept: SweptPage['swept'] = [];
  const skipped = new Set<string>();
  const adding: Promise<void>[] = [];
  const held: WorkJob[] = [];
  const add = (jobs: WorkJob[]): number =>
    adding.push(
      store.queues.add(
        partition,
        jobs.sort((a, b) => a.priority - b.priority),
      ),
    );
  try {
    await inPages(async () => {
      const page = await store.commit(sweepPage, partition, { pool, skipped }, { record: `sweep ${pool}` });
      swept.push(...page.swept);
      for (const { name, error } of page.unreadable) {
        skipped.add(name);
        store.reportTrouble(
          'this Node.js cannot read a timetable, so its tasks wait for a worker that can',
          new Error(`${name}: ${error}`),
        );
      }
      add(page.jobs.filter(({ priority }) => priority <= FIRST_PRIORITY));
      held.push(...page.jobs.filter(({ priority }) => priority > FIRST_PRIORITY));
      if (held.reduce((total, { workIds }) => total + workIds.length, 0) >= MOST_IDS_HELD)
        add(held.splice(0));
      if (!page.hasMore && page.nextTimer) {
        const [workId, due] = page.nextTimer;
        adding.push(store.queues.add(partition, [{ kind: 'set-timer', pool, workId, due }]));
      }
      return page;
    });
  } finally {
    add(held);
    await Promise.all(adding);
  }
  return swept;
}

/** Consumes a lane's ticks queue. Whichever wake-up comes first sweeps all that is due. */
export function listenForWakeUps(store: Store, lane: Lane): WakeUpConsumer {
  // The first parse loads the locale and zone data, which would make the first tick tens of milliseconds late.
  parseTimetable('0 0 * * * Europe/London').next(store.now());
  let sweptAt = 0;
  return store.queues.consumeWakeUps(lane, async ({ due, timetable }) => {
    if (due > sweptAt || store.now() - sweptAt > SWEEP_AT_LEAST_EVERY) {
      const now = await store.readClock(lane.partition);
      // It was promoted by hand, or by a worker whose clock is ahead of Redis's.
      if (due > now) return due - now;
      await sweepLane(store, lane);
      sweptAt = now;
    }
    // This does nothing while the timetable has a task, and removes a repeatable job that a crash left behind.
    if (timetable) await store.queues.add(lane.partition, [{ kind: 'disarm', pool: lane.pool, timetable }]);
    return undefined;
  });
}
