import { parseTimetable } from '@tickwright/core';
import { defineScript } from '../store/script.ts';
import type { Store } from '../store/store.ts';
import { JobsInTurn } from './jobs-in-turn.ts';
import type { Lane } from './queues.ts';

// Each keeps one call to a few milliseconds of Redis's time.
const PAGE_SIZE = 1000;
const TIMETABLES_PER_PAGE = 250;

export interface DueTimetable {
  name: string;
  due: number;
  following: number;
}

const sweepScript = defineScript<never, { done: number; isFull: boolean }>('sweep');

async function readDueTimetables(
  store: Store,
  { partition, pool }: Lane,
  now: number,
): Promise<DueTimetable[]> {
  const key = store.keys(partition).timetables + pool;
  const flat = await store.redis.zrangebyscore(
    key,
    '-inf',
    now,
    'WITHSCORES',
    'LIMIT',
    0,
    TIMETABLES_PER_PAGE,
  );
  return flat.flatMap((name, index) =>
    index % 2 === 0
      ? [{ name, due: Number(flat[index + 1]), following: parseTimetable(name).next(now) }]
      : [],
  );
}

/** Packs all that is due in a lane into jobs, and returns the timetables that were. Any number of workers may sweep at once. */
export async function sweepLane(store: Store, lane: Lane, now: number): Promise<DueTimetable[]> {
  const swept: DueTimetable[] = [];
  const jobs = new JobsInTurn(store, lane);
  try {
    for (let hasMore = true; hasMore;) {
      const timetables = await readDueTimetables(store, lane, now);
      const item = JSON.stringify({ pool: lane.pool, pageSize: PAGE_SIZE, timetables });
      const { results, effects } = await store.send(sweepScript, lane.partition, [item]);
      const [result] = results;
      if (!result || result instanceof Error) throw result ?? new Error('the sweep gave no result');
      await jobs.take(effects);
      swept.push(...timetables.slice(0, result.done));
      hasMore = result.isFull || timetables.length === TIMETABLES_PER_PAGE;
    }
  } finally {
    await jobs.release();
  }
  return swept;
}
