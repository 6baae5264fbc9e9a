import { SECOND } from '@tickwright/core';
import type { Gauge } from 'prom-client';
import type { Lane } from '../delivery/queues.ts';
import { listWorkers } from '../fleet/presence.ts';
import type { PartitionKeys } from '../store/keys.ts';
import type { Store } from '../store/store.ts';
import { type Sample, gaugeOf } from './exposition.ts';

/** Overdue timetables past this many in a lane count as one tick each, which bounds the cost of a scrape. */
const TIMETABLES_READ = 100;

interface LaneBacklog {
  pool: string;
  ticks: number;
  timers: number;
  overdueSeconds: number;
  jobs: number;
}

const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);

async function readLane(store: Store, lane: Lane, now: number): Promise<LaneBacklog> {
  const { redis } = store;
  const { pool, partition } = lane;
  const keys = store.keys(partition);
  const firstDue = async (key: string): Promise<number> =>
    Number((await redis.zrangebyscore(key, '-inf', now, 'WITHSCORES', 'LIMIT', 0, 1))[1] ?? now);
  const [names, timetables, timers, jobs, ...dues] = await Promise.all([
    redis.zrangebyscore(keys.timetables + pool, '-inf', now, 'LIMIT', 0, TIMETABLES_READ),
    redis.zcount(keys.timetables + pool, '-inf', now),
    redis.zcount(keys.timers + pool, '-inf', now),
    store.queues.get('runs', lane).getJobCountByTypes('waiting', 'prioritized'),
    firstDue(keys.timetables + pool),
    firstDue(keys.timers + pool),
  ]);
  const members = await Promise.all(names.map((name) => redis.zcard(`${keys.members}${pool}:${name}`)));
  const ticks = sum(members) + Math.max(0, timetables - names.length);
  return { pool, ticks, timers, jobs, overdueSeconds: (now - Math.min(...dues)) / SECOND };
}

/** What is due and not yet done, and who is there to do it. */
export async function readBacklog(store: Store, pools: string[]): Promise<Gauge[]> {
  const now = await store.readClock();
  const lanes = pools.flatMap((pool) => store.allPartitions().map((partition) => ({ partition, pool })));
  const [workers, backlogs] = await Promise.all([
    listWorkers(store),
    Promise.all(lanes.map((lane) => readLane(store, lane, now))),
  ]);
  const byPool = (field: Exclude<keyof LaneBacklog, 'pool'>, merge = sum): Sample[] =>
    pools.map((pool) => [
      { pool },
      merge(backlogs.filter((each) => each.pool === pool).map((each) => each[field])),
    ]);
  return [
    gaugeOf('tickwright_overdue_ticks', 'Tasks whose cron tick is due and not yet queued', byPool('ticks')),
    gaugeOf(
      'tickwright_overdue_timers',
      'One-off tasks, parked runs and rewakes that are due and not yet queued',
      byPool('timers'),
    ),
    gaugeOf(
      'tickwright_overdue_seconds',
      'How long the oldest overdue tick or timer has been due',
      byPool('overdueSeconds', (values) => Math.max(...values)),
    ),
    gaugeOf('tickwright_queue_depth', 'Jobs that wait for a worker, of up to 100 runs each', byPool('jobs')),
    gaugeOf(
      'tickwright_workers',
      'Live workers',
      pools.map((pool) => [{ pool }, workers.filter((worker) => worker.pools.includes(pool)).length]),
    ),
  ];
}

export async function readPendingWaits(store: Store): Promise<Gauge> {
  const { redis } = store;
  const count = async (kind: string, read: (keys: PartitionKeys) => Promise<number>): Promise<Sample> => [
    { kind },
    sum(await Promise.all(store.allPartitions().map((partition) => read(store.keys(partition))))),
  ];
  const samples = await Promise.all([
    count('event', (keys) => redis.hlen(keys.waits)),
    count('approval', (keys) => redis.zcard(keys.approvals)),
    count('rewake', (keys) => redis.zcard(keys.pending)),
  ]);
  return gaugeOf(
    'tickwright_pending_waits',
    'Waits for an event, open approvals and pending rewakes',
    samples,
  );
}
