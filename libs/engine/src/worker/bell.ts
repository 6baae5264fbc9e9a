import { parseTimetable } from '@tickwright/core';
import { DelayedError, type Job, UnrecoverableError } from 'bullmq';
import { z } from 'zod';
import { type BellData, type Lane, queueName } from '../delivery/queues.ts';
import { sweepLane } from '../delivery/sweep.ts';
import type { Store } from '../store/store.ts';
import { Consumer, consumerOptions, reportAndPause } from './consumer.ts';

/** Behind a backlog of bells that are already answered, a new tick waits no longer than this. */
const SWEEP_AT_LEAST_EVERY = 100;

/** bull-board lets an admin add a job with any data. */
const bellSchema = z.object({ due: z.int().min(0).optional(), timetable: z.string().optional() });

/** Consumes a lane's ticks queue. A job there only rings the bell: whichever comes first sweeps all that is due. */
export function listenForBells(store: Store, lane: Lane): Consumer<BellData> {
  // The first parse loads the locale and zone data, which would make the first tick tens of milliseconds late.
  parseTimetable('0 0 * * * Europe/London').next(store.now());
  let sweptAt = 0;

  const answer = async (job: Job<BellData>, token?: string): Promise<void> => {
    if (!bellSchema.safeParse(job.data).success)
      throw new UnrecoverableError('Tickwright did not add this job');
    const { timetable, due = job.opts.prevMillis ?? 0 } = job.data;
    if (due > sweptAt || store.now() - sweptAt > SWEEP_AT_LEAST_EVERY) {
      const now = await store.readClock();
      if (due > now) {
        // Promoted by hand, or by a worker whose clock is ahead of Redis's.
        await job.moveToDelayed(Date.now() + due - now, token);
        throw new DelayedError();
      }
      await sweepLane(store, lane, now);
      sweptAt = now;
    }
    // Does nothing while the timetable has a task; removes a repeatable job that a crash left behind.
    if (timetable) await store.queues.apply(lane.partition, [{ kind: 'disarm', pool: lane.pool, timetable }]);
  };

  return reportAndPause(
    store,
    new Consumer<BellData>(queueName('ticks', lane), answer, consumerOptions(store, lane)),
  );
}
