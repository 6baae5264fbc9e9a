import { HOUR, SECOND, toInstant } from '@tickwright/core';
import { inWaves, startBaseline } from './baseline.ts';
import { readAll } from './pages.ts';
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
  ];
};

const REPEATS = 5;
const BETWEEN_REPEATS = 10 * SECOND;

/** An interval, since five ticks of a cron would take five minutes. */
function stormsInARow(): Promise<{ first: number; slowestLater: number }> {
  return Rig.with(async (rig) => {
    const [client] = await Promise.all([rig.startApi(), rig.startWorker()]);
    const firstTick = Date.now() + BETWEEN_REPEATS;
    const schedule = { every: `${BETWEEN_REPEATS}ms`, startAt: toInstant(firstTick), maxRuns: REPEATS };
    await registerAll(client, TASKS, (index) => ({ ...digestTask(index, ''), schedule }));
    await waitForTick(firstTick);
    await until(async () => (await scheduledStarts(rig)) >= REPEATS * TASKS, 100);
    await allRunsEnded(rig);
    const runs = await readAll((page) => client.runs.list({ status: 'SUCCESS', ...page }));
    if (runs.length !== REPEATS * TASKS) throw new Error(`only ${runs.length} runs succeeded`);
    const millisByTick = new Map<number, number>();
    for (const { scheduledFor, completedAt } of runs) {
      const tick = Date.parse(scheduledFor);
      millisByTick.set(tick, Math.max(millisByTick.get(tick) ?? 0, Date.parse(completedAt ?? '') - tick));
    }
    const first = millisByTick.get(firstTick) ?? NaN;
    millisByTick.delete(firstTick);
    const rateOf = (millis: number): number => TASKS / (millis / SECOND);
    return { first: rateOf(first), slowestLater: rateOf(Math.max(...millisByTick.values())) };
  });
}

export const repeatedStorms: Workload = async (pairs) => {
  const { first, slowestLater } = await repeat(pairs, stormsInARow);
  const workload = 'The slowest of four more storms on the same fleet, beside its first';
  return [{ workload, unit: 'fires/s', own: slowestLater, beside: first, target: { atLeast: 0.9 } }];
};
