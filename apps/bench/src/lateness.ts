import { setTimeout as sleep } from 'node:timers/promises';
import { toInstant } from '@tickwright/core';
import { startBaseline } from './baseline.ts';
import { type Workload, alternate, percentile } from './report.ts';
import { Rig } from './rig.ts';
import { digestTask, registerAll } from './tasks.ts';

const FIRES = 200;

/** Not a multiple of Redis's 10 ms timer, so that the samples cover all its phases. */
const GAP = 73;

function summarise(lateness: number[]): { p50: number; p99: number } {
  return { p50: percentile(lateness, 0.5), p99: percentile(lateness, 0.99) };
}

/** One-off tasks, since a cron gives one sample a minute. They take the same wake-up job, sweep and claim. */
function ownLateness(): Promise<{ p50: number; p99: number }> {
  return Rig.with(async (rig) => {
    const [client] = await Promise.all([rig.startApi(), rig.startWorker()]);
    const first = Date.now() + 1500;
    await registerAll(client, FIRES, (index) => ({
      ...digestTask(index, '', [{ tool: 'now' }]),
      schedule: { at: toInstant(first + index * GAP) },
    }));
    await sleep(first + FIRES * GAP + 500 - Date.now());
    const { items } = await client.runs.list({ status: 'SUCCESS', limit: 1000 });
    if (items.length !== FIRES) throw new Error(`${items.length} of ${FIRES} tasks ran`);
    return summarise(
      items.map(({ steps, scheduledFor }) => Number(steps[0]?.output) - Date.parse(scheduledFor)),
    );
  });
}

function baselineLateness(): Promise<{ p50: number; p99: number }> {
  return Rig.with(async (rig) => {
    const baseline = await startBaseline(rig, FIRES, 'lateness');
    await baseline.queue.upsertJobScheduler('task', { every: GAP, startDate: Date.now() + 1500 });
    return summarise((await baseline.result()).lateness);
  });
}

export const lateness: Workload = async (pairs) => {
  const [own, baseline] = await alternate(pairs, ownLateness, baselineLateness);
  return [
    {
      workload: 'Lateness of a one-off task on an idle fleet, beside a scheduler, p99',
      unit: 'ms',
      own: own.p99,
      beside: baseline.p99,
      target: { atMost: 2 },
    },
    { workload: 'The same, p50', unit: 'ms', own: own.p50, beside: baseline.p50 },
  ];
};
