import { SECOND } from '@tickwright/core';
import {
  type Command,
  type PartitionKeys,
  fieldsOf,
  membersKey,
  membersOf,
  membersScored,
} from '@tickwright/state';
import type { Gauge } from 'prom-client';
import { listWorkers } from '../operations/catalogue.ts';
import type { Lane } from '../queues/queues.ts';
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
  const { pool, partition } = lane;
  const overdue = store.view(partition, (reader) => {
    const [timetables, timers] = [reader.keys.timetables + pool, reader.keys.timers + pool];
    const due = reader.scored(timetables, { max: now, limit: TIMETABLES_READ });
    const members = due.map(([name]) => reader.count(membersOf(membersKey(reader.keys, pool, name))));
    const [firstTimer] = reader.scored(timers, { max: now, limit: 1 });
    return {
      ticks: sum(members) + Math.max(0, reader.count(membersScored(timetables, { max: now })) - due.length),
      timers: reader.count(membersScored(timers, { max: now })),
      overdueSeconds: (now - Math.min(due[0]?.[1] ?? now, firstTimer?.[1] ?? now)) / SECOND,
    };
  });
  const [counts, jobs] = await Promise.all([overdue, store.queues.countWaiting(lane)]);
  return { pool, jobs, ...counts };
}

/** What is due and not yet done, and who is there to do it. */
export async function readBacklog(store: Store, pools: string[]): Promise<Gauge[]> {
  const now = await store.readClock();
  const lanes = store.lanesOf(pools);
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
  const count = async (kind: string, counter: (keys: PartitionKeys) => Command): Promise<Sample> => [
    { kind },
    sum(await store.viewAll((reader) => reader.count(counter(reader.keys)))),
  ];
  const samples = await Promise.all([
    count('event', (keys) => fieldsOf(keys.waits)),
    count('approval', (keys) => membersOf(keys.approvals)),
    count('rewake', (keys) => membersOf(keys.pending)),
  ]);
  return gaugeOf(
    'tickwright_pending_waits',
    'Waits for an event, open approvals and pending rewakes',
    samples,
  );
}
