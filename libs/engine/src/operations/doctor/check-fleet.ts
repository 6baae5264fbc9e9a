import {
  type DoctorFinding,
  type RuntimeInfo,
  SECOND,
  type WorkerInfo,
  formatDuration,
} from '@tickwright/core';
import { type Trouble, findingsOf } from './finding.ts';

const TOLERATED_SKEW = SECOND;

export function checkClocks(apiSkew: number, workers: WorkerInfo[]): DoctorFinding[] {
  const clocks = [
    { name: 'the API', skew: apiSkew },
    ...workers.map(({ id, host, clockSkewMs }) => ({ name: `${id} on ${host}`, skew: clockSkewMs })),
  ];
  const troubles = clocks
    .filter(({ skew }) => Math.abs(skew) > TOLERATED_SKEW)
    .map(({ name, skew }): Trouble => [
      'warn',
      `The clock of ${name} is ${formatDuration(Math.abs(skew))} ${skew > 0 ? 'ahead of' : 'behind'} Redis's, which can make ticks late.`,
      "Synchronise that host and Redis's with NTP.",
    ]);
  return findingsOf(
    'clocks',
    `Every clock is within ${formatDuration(TOLERATED_SKEW)} of Redis's.`,
    troubles,
  );
}

export function checkWorkers(workers: WorkerInfo[], runtimes: RuntimeInfo[]): DoctorFinding[] {
  const total = (field: 'running' | 'concurrency'): number =>
    workers.reduce((sum, each) => sum + each[field], 0);
  const isServed = ({ id, pool }: RuntimeInfo): boolean =>
    workers.some((worker) => worker.pools.includes(pool) && worker.runtimes.some((each) => each.id === id));
  const troubles: Trouble[] =
    workers.length === 0
      ? [['fail', 'No worker is alive, so nothing runs.', 'Start one: tickwright worker --config FILE']]
      : runtimes
          .filter((runtime) => !isServed(runtime))
          .map(({ id, pool }) => [
            'warn',
            `No live worker of the pool "${pool}" has ${id}, so its tasks cannot run.`,
            `Start a worker whose config has it, unless "tickwright tasks list --runtime ${id}" shows none.`,
          ]);
  const allWell = `${workers.length} alive, with ${total('running')} of ${total('concurrency')} slots in use.`;
  return findingsOf('workers', allWell, troubles);
}
