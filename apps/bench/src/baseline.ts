import { fileURLToPath } from 'node:url';
import { Queue } from 'bullmq';
import { type Rig, until } from './rig.ts';

const WORKER = fileURLToPath(new URL('baseline-worker.js', import.meta.url));

export interface Baseline {
  queue: Queue;
  /** Resolves once the expected number of jobs has completed. */
  result(): Promise<{ finishedAt: number; lateness: number[] }>;
}

export async function startBaseline(
  rig: Rig,
  jobs: number,
  measures: 'rate' | 'lateness' = 'rate',
): Promise<Baseline> {
  await rig.start([WORKER, String(jobs), measures], 'baseline ready');
  const queue = new Queue('baseline', { connection: rig.redis });
  await queue.waitUntilReady();
  return {
    queue,
    result: async () =>
      JSON.parse(await until(async () => (await rig.redis.get('result')) ?? false, 250)) as Awaited<
        ReturnType<Baseline['result']>
      >,
  };
}

/** Calls `work` for each index, `size` at a time. */
export async function inWaves(
  count: number,
  size: number,
  work: (index: number) => Promise<unknown>,
): Promise<void> {
  for (let first = 0; first < count; first += size) {
    await Promise.all(
      Array.from({ length: Math.min(size, count - first) }, (_, offset) => work(first + offset)),
    );
  }
}
