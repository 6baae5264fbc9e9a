import { messageOf, parseTimetable } from '@tickwright/core';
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

/** One that this process cannot read joins `unreadable`, and stays due for a peer that can. */
async function readDueTimetables(
  store: Store,
  { partition, pool }: Lane,
  now: number,
  unreadable: Set<string>,
): Promise<{ timetables: DueTimetable[]; isFull: boolean }> {
  const key = store.keys(partition).timetables + pool;
  const limit = TIMETABLES_PER_PAGE + unreadable.size;
  const flat = await store.redis.zrangebyscore(key, '-inf', now, 'WITHSCORES', 'LIMIT', 0, limit);
  const timetables = flat.flatMap((name, index) => {
    if (index % 2 === 1 || unreadable.has(name)) return [];
    try {
      return [{ name, due: Number(flat[index + 1]), following: parseTimetable(name).next(now) }];
    } catch (error) {
      unreadable.add(name);
      const cause = new Error(`${name}: ${messageOf(error)}`);
      store.reportTrouble(
        'this Node.js cannot read a timetable, so its tasks wait for a worker that can',
        cause,
      );
      return [];
    }
  });
  return { timetables, isFull: flat.length === 2 * limit };
}

/** Packs all that is due in a lane into jobs, and returns the timetables that were. Any number of workers may sweep at once. */
export async function sweepLane(store: Store, lane: Lane, now: number): Promise<DueTimetable[]> {
  const swept: DueTimetable[] = [];
  const unreadable = new Set<string>();
  const jobs = new JobsInTurn(store, lane);
  try {
    for (let hasMore = true; hasMore;) {
      const { timetables, isFull } = await readDueTimetables(store, lane, now, unreadable);
      const item = JSON.stringify({ pool: lane.pool, pageSize: PAGE_SIZE, timetables });
      const { results, effects } = await store.send(sweepScript, lane.partition, [item]);
      const [result] = results;
      if (!result || result instanceof Error) throw result ?? new Error('the sweep gave no result');
      await jobs.take(effects);
      swept.push(...timetables.slice(0, result.done));
      hasMore = result.isFull || isFull;
    }
  } finally {
    await jobs.release();
  }
  return swept;
}
