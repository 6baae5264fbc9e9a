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

const shapes: Shape[] = [
  {
    workload: 'A 100-step routine',
    unit: 'step',
    size: 100,
    routineOf: (length) => Array.from({ length }, () => ({ tool: 'now' })),
  },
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

export const sizes: Workload = (pairs) =>
  Rig.with(async (rig) => {
    const [client] = await Promise.all([rig.startApi(), rig.startWorker()]);
    const rows: Row[] = [];
    for (const shape of shapes) {
      const { workload, unit, size } = shape;
      const [whole, tenth] = await alternate(
        pairs,
        () => timePerUnit(client, shape, size),
        () => timePerUnit(client, shape, size / 10),
      );
      rows.push({
        workload: `${workload}, beside a tenth of it`,
        unit: `µs/${unit}`,
        own: whole.micros,
        beside: tenth.micros,
        target: { atMost: 1.5 },
      });
    }
    return rows;
  });
