import { type RewakeInput, type Tickwright } from '@tickwright/core';
import { inWaves, startBaseline } from './baseline.ts';
import { readAll } from './pages.ts';
import { type Workload, alternate, percentile, preciseNow, timeCalls } from './report.ts';
import { Rig, until } from './rig.ts';
import { waitForTick } from './storm.ts';
import { RUNTIME } from './tasks.ts';

const REWAKES = 10_000;
const LEAD = 7000;

function rewake(hookId: 'empty' | 'now', trigger: RewakeInput['trigger']): RewakeInput {
  return { runtime: RUNTIME, hookId, hookEvent: 'onSessionStart', trigger, reason: 'benchmark' };
}

async function lastEndOf(client: Tickwright): Promise<number> {
  const fired = await readAll((page) => client.rewakes.list({ status: 'fired', ...page }));
  if (fired.length !== REWAKES) throw new Error(`${fired.length} of ${REWAKES} rewakes fired`);
  return Math.max(...fired.map(({ endedAt }) => Date.parse(endedAt ?? '')));
}

function ownDelays(): Promise<{ perSecond: number }> {
  return Rig.with(async (rig) => {
    const [client] = await Promise.all([rig.startApi(), rig.startWorker()]);
    // Through the engine, whose calls are short enough that the delays really end together.
    const engine = rig.createEngine();
    const due = Date.now() + LEAD;
    await inWaves(REWAKES, 50, () =>
      engine.rewakes.schedule(rewake('empty', { delay: `${due - Date.now()}ms` })),
    );
    await waitForTick(due);
    await until(async () => (await engine.rewakes.getQuota(RUNTIME)).pending === 0, 100);
    return { perSecond: REWAKES / (((await lastEndOf(client)) - due) / 1000) };
  });
}

function baselineDelays(): Promise<{ perSecond: number }> {
  return Rig.with(async (rig) => {
    const baseline = await startBaseline(rig, REWAKES);
    const due = Date.now() + LEAD;
    await inWaves(REWAKES, 50, () => baseline.queue.add('delayed', {}, { delay: due - Date.now() }));
    await waitForTick(due);
    return { perSecond: REWAKES / (((await baseline.result()).finishedAt - due) / 1000) };
  });
}

export const delays: Workload = async (pairs) => {
  const [own, baseline] = await alternate(pairs, ownDelays, baselineDelays);
  return [
    {
      workload: '10,000 delay rewakes due together, beside bare delayed jobs',
      unit: 'fires/s',
      own: own.perSecond,
      beside: baseline.perSecond,
      target: { atLeast: 1.5 },
    },
  ];
};

/** Sends events one at a time, each to a rewake of its own, while `pending` others wait. */
function wakeByEvent(pending: number): Promise<{ sendMs: number; p50: number; p99: number }> {
  return Rig.with(async (rig) => {
    const [client] = await Promise.all([rig.startApi(), rig.startWorker()]);
    const engine = rig.createEngine();
    await inWaves(pending, 500, (index) =>
      engine.rewakes.schedule(rewake('empty', { event: { type: 'deploy.done', key: `other-${index}` } })),
    );
    const [sends, latencies]: [number[], number[]] = [[], []];
    await timeCalls(1000, async (index) => {
      const { id } = await engine.rewakes.schedule(
        rewake('now', { event: { type: 'deploy.done', key: `mine-${index}` } }),
      );
      const sentAt = preciseNow();
      await client.events.send({ eventType: 'deploy.done', eventKey: `mine-${index}` });
      sends.push(preciseNow() - sentAt);
      const { result } = await until(async () => (await engine.rewakes.get(id)).outcome, 3);
      latencies.push(Number(result?.feedback) - sentAt);
    });
    const warm = latencies.slice(-1000);
    return {
      sendMs: percentile(sends.slice(-1000), 0.5),
      p50: percentile(warm, 0.5),
      p99: percentile(warm, 0.99),
    };
  });
}

export const events: Workload = async (pairs) => {
  const [many, few] = await alternate(
    pairs,
    () => wakeByEvent(100_000),
    () => wakeByEvent(100),
  );
  return [
    {
      workload: 'Resolving an event with 100,000 rewakes pending, beside 100',
      unit: 'ms',
      own: many.sendMs,
      beside: few.sendMs,
      target: { atMost: 1.5 },
    },
    {
      workload: 'From sending an event to its hook, p50, in the same two cases',
      unit: 'ms',
      own: many.p50,
      beside: few.p50,
    },
    { workload: 'The same, p99', unit: 'ms', own: many.p99, beside: few.p99 },
  ];
};
