import type { Tickwright } from '@tickwright/core';
import { QueueEvents } from 'bullmq';
import { inWaves, startBaseline } from './baseline.ts';
import { readAll } from './pages.ts';
import { type Row, type Workload, alternate, timeCalls } from './report.ts';
import { Rig } from './rig.ts';
import { allRunsEnded } from './storm.ts';
import { RUNTIME } from './tasks.ts';

const RUNS = 20_000;
const BATCH = 1000;
const OWNERS = 100;
const ROUND_TRIPS = 500;

function runAt(index: number): { runtime: string; tool: string; input: { topic: string } } {
  return { runtime: RUNTIME, tool: 'news.fetch', input: { topic: `topic-${index}` } };
}

function batchAt<Item>(batch: number, itemAt: (index: number) => Item): Item[] {
  return Array.from({ length: BATCH }, (_, offset) => itemAt(batch * BATCH + offset));
}

async function lastEndOf(client: Tickwright): Promise<number> {
  const runs = await readAll((page) => client.runs.list({ status: 'SUCCESS', ...page }));
  if (runs.length !== RUNS) throw new Error(`${runs.length} of ${RUNS} runs succeeded`);
  return Math.max(...runs.map(({ completedAt }) => Date.parse(completedAt ?? '')));
}

function ownBatches(): Promise<{ perSecond: number }> {
  return Rig.with(async (rig) => {
    const [client] = await Promise.all([rig.startApi(), rig.startWorker()]);
    const startedAt = Date.now();
    await inWaves(RUNS / BATCH, 1, (batch) =>
      client.runs.startBatch({
        runs: batchAt(batch, (index) => ({ ...runAt(index), owner: `user:u${index % OWNERS}` })),
      }),
    );
    await allRunsEnded(rig);
    return { perSecond: RUNS / (((await lastEndOf(client)) - startedAt) / 1000) };
  });
}

function baselineBatches(): Promise<{ perSecond: number }> {
  return Rig.with(async (rig) => {
    const baseline = await startBaseline(rig, RUNS);
    const startedAt = Date.now();
    await inWaves(RUNS / BATCH, 1, (batch) =>
      baseline.queue.addBulk(batchAt(batch, (index) => ({ name: 'job', data: runAt(index).input }))),
    );
    return { perSecond: RUNS / (((await baseline.result()).finishedAt - startedAt) / 1000) };
  });
}

function ownRoundTrip(way: 'client' | 'engine'): Promise<{ ms: number; p99: number }> {
  return Rig.with(async (rig) => {
    const [client] = await Promise.all([
      way === 'client' ? rig.startApi() : rig.createEngine(),
      rig.startWorker(),
    ]);
    return timeCalls(ROUND_TRIPS, async (index) => {
      const { status } = await client.runs.wait((await client.runs.start(runAt(index))).id);
      if (status !== 'SUCCESS') throw new Error(`a run is ${status}`);
    });
  });
}

function baselineRoundTrip(): Promise<{ ms: number; p99: number }> {
  return Rig.with(async (rig) => {
    const { queue } = await startBaseline(rig, Infinity);
    const events = new QueueEvents(queue.name, { connection: { url: rig.url } });
    await events.waitUntilReady();
    return timeCalls(ROUND_TRIPS, async (index) =>
      (await queue.add('job', runAt(index).input)).waitUntilFinished(events),
    ).finally(() => events.close());
  });
}

export const onDemand: Workload = async (pairs) => {
  const [own, baseline] = await alternate(pairs, ownBatches, baselineBatches);
  const rows: Row[] = [
    {
      workload: '20,000 one-step runs started over HTTP, beside `addBulk`',
      unit: 'runs/s',
      own: own.perSecond,
      beside: baseline.perSecond,
      target: { atLeast: 1.25 },
    },
  ];
  for (const way of ['client', 'engine'] as const) {
    const [trip, bare] = await alternate(pairs, () => ownRoundTrip(way), baselineRoundTrip);
    const workload = `From \`runs.start\` to its result through the ${way}, beside \`waitUntilFinished\``;
    const row = { unit: 'ms', target: { atMost: 2 } };
    rows.push(
      { ...row, workload, own: trip.ms, beside: bare.ms },
      { ...row, workload: 'The same, p99', own: trip.p99, beside: bare.p99 },
    );
  }
  return rows;
};
