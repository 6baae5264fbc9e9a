import { HOUR, type TaskInput } from '@tickwright/core';
import { inWaves, startBaseline } from './baseline.ts';
import { type Workload, alternate, repeat } from './report.ts';
import { Rig } from './rig.ts';
import { allRunsEnded } from './storm.ts';
import { ZONE, cronAt, digestTask, registerAll, tickAfter } from './tasks.ts';

const TASKS = 10_000;

interface Idle {
  bytes: number;
  perSecond: number;
}

async function measureIdle(rig: Rig, register: (cron: string) => Promise<unknown>): Promise<Idle> {
  const emptyBytes = await rig.storedBytes();
  const startedAt = performance.now();
  await register(cronAt(tickAfter(HOUR)));
  const perSecond = TASKS / ((performance.now() - startedAt) / 1000);
  return { perSecond, bytes: ((await rig.storedBytes()) - emptyBytes) / TASKS };
}

type TaskAt = (index: number, cron: string) => TaskInput;

const namingTask: TaskAt = (index, cron) => ({
  ...digestTask(index, cron),
  routine: 'digest',
  input: { topic: `topic-${index}` },
});

function ownIdle(taskAt: TaskAt): Promise<Idle> {
  return Rig.with(async (rig) => {
    const [client] = await Promise.all([rig.startApi(), rig.startWorker()]);
    return measureIdle(rig, (cron) => registerAll(client, TASKS, (index) => taskAt(index, cron)));
  });
}

function baselineIdle(taskAt: TaskAt): Promise<Idle> {
  return Rig.with(async (rig) => {
    const { queue } = await startBaseline(rig, TASKS);
    const upsert = (cron: string, index: number): Promise<unknown> =>
      queue.upsertJobScheduler(`task-${index}`, { pattern: cron, tz: ZONE }, { data: taskAt(index, cron) });
    return measureIdle(rig, (cron) => inWaves(TASKS, 200, (index) => upsert(cron, index)));
  });
}

export const idleTasks: Workload = async (pairs) => {
  const compare = (taskAt: TaskAt): Promise<[Idle, Idle]> =>
    alternate(
      pairs,
      () => ownIdle(taskAt),
      () => baselineIdle(taskAt),
    );
  const [own, baseline] = await compare(digestTask);
  const [naming, baselineNaming] = await compare(namingTask);
  return [
    {
      workload: 'Redis memory per idle task, beside a scheduler that holds the same task',
      unit: 'bytes',
      own: own.bytes,
      beside: baseline.bytes,
      target: { atMost: 0.4 },
    },
    {
      workload: 'The same for a task that names its routine',
      unit: 'bytes',
      own: naming.bytes,
      beside: baselineNaming.bytes,
      target: { atMost: 0.25 },
    },
    {
      workload: 'Batch registration over HTTP, beside `upsertJobScheduler` with the same task',
      unit: 'tasks/s',
      own: own.perSecond,
      beside: baseline.perSecond,
      target: { atLeast: 2 },
    },
  ];
};

/** Ten runs of each task, the least that a live task keeps. */
export const storedRuns: Workload = async (pairs) => {
  const [tasks, rounds] = [2000, 10];
  const { bytes } = await repeat(pairs, () =>
    Rig.with(async (rig) => {
      const [client] = await Promise.all([rig.startApi(), rig.startWorker()]);
      const ids = await registerAll(client, tasks, (index) => digestTask(index, cronAt(tickAfter(HOUR))));
      // The activity stream is capped and idempotency keys expire, so neither is a cost of history.
      const historyBytes = async (): Promise<number> => {
        await rig.redis.del('tw:{0}:activity', ...(await rig.redis.keys('tw:{0}:idempotency:*')));
        return rig.storedBytes();
      };
      const before = await historyBytes();
      for (let round = 1; round <= rounds; round += 1) {
        await inWaves(tasks, 100, (index) => client.tasks.run(ids[index] ?? ''));
        await allRunsEnded(rig);
      }
      const { items } = await client.runs.list({ limit: 1000 });
      const outputs =
        items.flatMap(({ steps }) => steps.map(({ output }) => JSON.stringify(output))).join('').length /
        items.length;
      return { bytes: ((await historyBytes()) - before) / (tasks * rounds) - outputs };
    }),
  );
  return [
    {
      workload: 'Redis memory per stored three-step run, beyond its outputs',
      unit: 'bytes',
      own: bytes,
      target: { atMost: 500 },
    },
  ];
};
