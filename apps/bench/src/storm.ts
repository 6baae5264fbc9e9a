import { readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Routine, type Tickwright, toInstant } from '@tickwright/core';
import { inWaves, startBaseline } from './baseline.ts';
import { readAll } from './pages.ts';
import { Rig, until } from './rig.ts';
import { ZONE, cronAt, digestTask, registerAll, tickAfter } from './tasks.ts';

export interface Storm {
  tasks: number;
  timetables?: number;
  workers?: number;
  routine?: Routine;
  redisArgs?: string[];
  /** The `cli.js` of another build. */
  cli?: string;
  /** Each run then drops an older one, as it does in a store that has been running for a while. */
  isHistoryFull?: true;
}

export interface OwnFigures {
  firesPerSecond: number;
  firstStartMs: number;
  redisMicrosPerRun: number;
  longestScriptMs: number;
  workerPeakMiB: number;
}

export async function waitForTick(tick: number): Promise<void> {
  if (Date.now() > tick - 1000)
    throw new Error('setting up ran into the tick; this machine needs a longer lead');
  await sleep(tick - 500 - Date.now());
}

/** Cheap enough to poll during a storm. */
export function allRunsEnded({ redis }: Rig): Promise<boolean> {
  const [runs, ...inProgress] = ['runs', 'outbox-jobs', 'deadlines'].map((name) => `tw:{0}:${name}`) as [
    string,
    ...string[],
  ];
  return until(async () => (await redis.exists(runs)) === 1 && (await redis.exists(inProgress)) === 0, 100);
}

export async function scheduledStarts({ redis }: Rig): Promise<number> {
  return Number(await redis.hget('tw:{0}:run-counts:total', 'started'));
}

export async function runEach(rig: Rig, ids: string[]): Promise<void> {
  const engine = rig.createEngine();
  await inWaves(ids.length, 500, (index) => engine.tasks.run(ids[index] ?? ''));
  await allRunsEnded(rig);
}

function leadFor({ tasks, timetables = 1, isHistoryFull }: Storm): number {
  return 6000 + tasks * (isHistoryFull ? 1.3 : 0.3) + Math.min(timetables, tasks) * 0.8;
}

export function baselineStorm(storm: Storm): Promise<{ firesPerSecond: number }> {
  const { tasks, timetables = 1, redisArgs } = storm;
  return Rig.with(async (rig) => {
    const baseline = await startBaseline(rig, tasks);
    const tick = tickAfter(leadFor(storm) + tasks * 0.5);
    const upsert = (index: number): Promise<unknown> =>
      baseline.queue.upsertJobScheduler(`task-${index}`, {
        pattern: cronAt(tick, index % timetables),
        tz: ZONE,
      });
    await inWaves(tasks, 200, upsert);
    await waitForTick(tick);
    const { finishedAt } = await baseline.result();
    return { firesPerSecond: tasks / ((finishedAt - tick) / 1000) };
  }, redisArgs);
}

export function ownStorm(storm: Storm): Promise<OwnFigures> {
  const { tasks, timetables = 1, workers = 1, routine, redisArgs, isHistoryFull } = storm;
  return Rig.with(async (rig) => {
    const { redis } = rig;
    rig.cli = storm.cli ?? rig.cli;
    const [client, ...children] = await Promise.all([
      rig.startApi(),
      ...Array.from({ length: workers }, () => rig.startWorker()),
    ]);
    const tick = tickAfter(leadFor(storm));
    const ids = await registerAll(client, tasks, (index) => ({
      ...digestTask(index, cronAt(tick, index % timetables), routine),
      retention: isHistoryFull && { runs: 1 },
    }));
    if (isHistoryFull) await runEach(rig, ids);
    await waitForTick(tick);

    const cpuBefore = await rig.cpuSeconds();
    await redis.config('SET', 'slowlog-log-slower-than', 1000, 'slowlog-max-len', 100_000);
    await redis.slowlog('RESET');
    await until(async () => (await scheduledStarts(rig)) > 0, 100);
    await allRunsEnded(rig);
    const redisMicrosPerRun = (((await rig.cpuSeconds()) - cpuBefore) * 1e6) / tasks;
    const slowest = (await redis.slowlog('GET', -1)) as [id: number, at: number, micros: number][];

    // A history that keeps one run would hide a second.
    if ((await scheduledStarts(rig)) !== tasks) throw new Error('a task did not start exactly once');
    const { startedAt, finishedAt } = await checkRuns(client, tasks, () => tick);
    return {
      firesPerSecond: tasks / ((finishedAt - tick) / 1000),
      firstStartMs: startedAt - tick,
      redisMicrosPerRun,
      longestScriptMs: slowest.reduce((longest, [, , micros]) => Math.max(longest, micros), 0) / 1000,
      workerPeakMiB: await peakMiB(children[0]?.pid),
    };
  }, redisArgs);
}

/** A figure counts only if every task succeeded, once, for its tick. */
export async function checkRuns(
  client: Tickwright,
  tasks: number,
  tickOf: (taskId: string) => number,
): Promise<{ startedAt: number; finishedAt: number }> {
  const seen = new Set<string>();
  let [startedAt, finishedAt] = [Infinity, 0];
  for (const run of await readAll((page) => client.runs.list(page))) {
    if (
      run.status !== 'SUCCESS' ||
      run.scheduledFor !== toInstant(tickOf(String(run.taskId))) ||
      seen.has(String(run.taskId))
    )
      throw new Error(`wrong run: ${JSON.stringify(run)}`);
    seen.add(String(run.taskId));
    startedAt = Math.min(startedAt, Date.parse(run.startedAt ?? ''));
    finishedAt = Math.max(finishedAt, Date.parse(run.completedAt ?? ''));
  }
  if (seen.size !== tasks) throw new Error(`${seen.size} of ${tasks} tasks ran`);
  return { startedAt, finishedAt };
}

/** NaN where there is no /proc. */
async function peakMiB(pid: number | undefined): Promise<number> {
  const status = await readFile(`/proc/${pid}/status`, 'utf8').catch(() => '');
  return Number(/VmHWM:\s+(\d+)/.exec(status)?.[1]) / 1024;
}
