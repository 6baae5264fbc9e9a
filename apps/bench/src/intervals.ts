import { HOUR, toInstant } from '@tickwright/core';
import { inWaves, startBaseline } from './baseline.ts';
import { type Workload, alternate, repeat } from './report.ts';
import { Rig, until } from './rig.ts';
import { allRunsEnded, checkRuns, scheduledStarts, waitForTick } from './storm.ts';
import { digestTask, registerAll } from './tasks.ts';

const TASKS = 10_000;

interface Figures {
  firesPerSecond: number;
  bytes: number;
}

// Starts a millisecond apart would cap both sides at 1,000 fires a second. So each task starts at another whole hour,
// and their ticks fall within a tenth of a second.
const SPREAD = 100;
const tickOf = (first: number, index: number): number => first + (index % SPREAD);
const startOf = (first: number, index: number): number =>
  tickOf(first, index) - Math.floor(index / SPREAD) * HOUR;
const firstTickFor = (tasks: number): number => Date.now() + 6000 + 2 * tasks;
const taskAt = (first: number, index: number): ReturnType<typeof digestTask> => ({
  ...digestTask(index, ''),
  schedule: { every: '1h', startAt: toInstant(startOf(first, index)) },
});

export function ownIntervals(tasks: number): Promise<Figures> {
  return Rig.with(async (rig) => {
    const [client] = await Promise.all([rig.startApi(), rig.startWorker()]);
    const [first, emptyBytes] = [firstTickFor(tasks), await rig.storedBytes()];
    const ids = await registerAll(client, tasks, (index) => taskAt(first, index));
    const bytes = ((await rig.storedBytes()) - emptyBytes) / tasks;
    await waitForTick(first);
    await until(async () => (await scheduledStarts(rig)) >= tasks, 100);
    await allRunsEnded(rig);
    const ticks = new Map(ids.map((id, index) => [id, tickOf(first, index)]));
    const { finishedAt } = await checkRuns(client, tasks, (id) => ticks.get(id) ?? 0);
    return { bytes, firesPerSecond: tasks / ((finishedAt - first) / 1000) };
  });
}

export function baselineIntervals(tasks: number, holdsTask = false): Promise<Figures> {
  return Rig.with(async (rig) => {
    const baseline = await startBaseline(rig, tasks);
    const [first, emptyBytes] = [firstTickFor(tasks), await rig.storedBytes()];
    await inWaves(tasks, 200, (index) =>
      baseline.queue.upsertJobScheduler(
        `task-${index}`,
        { every: HOUR, startDate: tickOf(first, index) },
        holdsTask ? { data: taskAt(first, index) } : undefined,
      ),
    );
    const bytes = ((await rig.storedBytes()) - emptyBytes) / tasks;
    await waitForTick(first);
    const { finishedAt } = await baseline.result();
    return { bytes, firesPerSecond: tasks / ((finishedAt - first) / 1000) };
  });
}

export const intervals: Workload = async (pairs) => {
  const [own, baseline] = await alternate(
    pairs,
    () => ownIntervals(TASKS),
    () => baselineIntervals(TASKS),
  );
  const holding = await repeat(pairs, () => baselineIntervals(TASKS, true));
  return [
    {
      workload: 'Storm of 10,000 tasks with `every` and as many starts',
      unit: 'fires/s',
      own: own.firesPerSecond,
      beside: baseline.firesPerSecond,
      target: { atLeast: 1 },
    },
    {
      workload: 'Redis memory per such idle task, beside a scheduler with `every` that holds the same task',
      unit: 'bytes',
      own: own.bytes,
      beside: holding.bytes,
      target: { atMost: 0.5 },
    },
    {
      workload: 'The same, beside one that holds no data',
      unit: 'bytes',
      own: own.bytes,
      beside: baseline.bytes,
      target: { atMost: 0.5 },
    },
  ];
};
