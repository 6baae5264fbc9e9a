import { HOUR, type Routine, type Tickwright } from '@tickwright/core';
import { type Row, type Workload, alternate, timeCalls } from './report.ts';
import { Rig } from './rig.ts';
import { cronAt, digestTask, tickAfter } from './tasks.ts';

interface Shape {
  workload: string;
  unit: string;
  size: number;
  routineOf: (size: number) => Routine;
}

const routineSteps: Shape = {
  workload: 'A 100-step routine',
  unit: 'step',
  size: 100,
  routineOf: (length) => Array.from({ length }, () => ({ tool: 'now' })),
};

const durableSteps: Shape = {
  workload: '1,000 calls of `ctx.step`',
  unit: 'step',
  size: 1000,
  routineOf: (turns) => [{ tool: 'agent', params: { turns } }],
};

const shapes: Shape[] = [
  routineSteps,
  {
    workload: 'A 1,000-item loop',
    unit: 'item',
    size: 1000,
    routineOf: (items) => [
      { id: 'all', tool: 'list', params: { items } },
      { tool: 'text', forEach: 'steps.all', params: { bytes: '${{ item % 10 }}' } },
    ],
  },
  {
    workload: 'Three outputs of 1 MiB',
    unit: 'KiB',
    size: 3070,
    routineOf: (kib) =>
      Array.from({ length: 3 }, () => ({ tool: 'text', params: { bytes: Math.floor((kib * 1024) / 3) } })),
  },
];

/** From run-now to the activity that says it ended. */
async function timeRuns(client: Tickwright, { routineOf }: Shape, size: number): Promise<number> {
  const task = await client.tasks.register(digestTask(0, cronAt(tickAfter(HOUR)), routineOf(size)));
  let ended: (status?: string) => void = () => undefined;
  const subscription = await client.activity.follow(({ status }) => ended(status), {
    taskId: task.id,
    types: ['task.completed', 'task.failed'],
  });
  const { ms } = await timeCalls(30, async () => {
    const [status] = await Promise.all([
      new Promise((resolve) => (ended = resolve)),
      client.tasks.run(task.id),
    ]);
    if (status !== 'SUCCESS') throw new Error(`a run of ${task.id} ended as ${String(status)}`);
  });
  await subscription.close();
  await client.tasks.cancel(task.id);
  return ms;
}

/** Beyond a run of size 1, since what every run costs would make the smaller case look slow. */
async function timePerUnit(client: Tickwright, shape: Shape, size: number): Promise<{ micros: number }> {
  const added = (await timeRuns(client, shape, size)) - (await timeRuns(client, shape, 1));
  return { micros: (added * 1000) / (size - 1) };
}

/** The cost of a unit of a shape, beside that of a unit of another shape or size. */
interface Comparison {
  workload: string;
  own: [Shape, size: number];
  beside: [Shape, size: number];
}

function besideATenth(shape: Shape): Comparison {
  const { workload, size } = shape;
  return { workload: `${workload}, beside a tenth of it`, own: [shape, size], beside: [shape, size / 10] };
}

function workloadOf(comparisons: Comparison[]): Workload {
  return (pairs) =>
    Rig.with(async (rig) => {
      const [client] = await Promise.all([rig.startApi(), rig.startWorker()]);
      const rows: Row[] = [];
      for (const { workload, own, beside } of comparisons) {
        const [ownTime, besideTime] = await alternate(
          pairs,
          () => timePerUnit(client, ...own),
          () => timePerUnit(client, ...beside),
        );
        rows.push({
          workload,
          unit: `µs/${own[0].unit}`,
          own: ownTime.micros,
          beside: besideTime.micros,
          target: { atMost: 1.5 },
        });
      }
      return rows;
    });
}

export const sizes = workloadOf(shapes.map(besideATenth));

export const durableTools = workloadOf([
  {
    workload: '100 calls of `ctx.step`, beside a 100-step routine',
    own: [durableSteps, 100],
    beside: [routineSteps, 100],
  },
  besideATenth(durableSteps),
]);
