import { resolve } from 'node:path';
import { type Row, type Workload, alternate, repeat } from './report.ts';
import { type OwnFigures, type Storm, baselineStorm, ownStorm } from './storm.ts';

const TASKS = 10_000;

async function besideBaseline(
  workload: string,
  pairs: number,
  storm: Storm,
  atLeast?: number,
): Promise<[Row, OwnFigures]> {
  const [own, baseline] = await alternate(
    pairs,
    () => ownStorm(storm),
    () => baselineStorm(storm),
  );
  const target = atLeast === undefined ? undefined : { atLeast };
  return [
    { workload, unit: 'fires/s', own: own.firesPerSecond, beside: baseline.firesPerSecond, target },
    own,
  ];
}

function redisTime({ redisMicrosPerRun }: OwnFigures): Row {
  return { workload: "Redis's CPU time per run in that storm", unit: 'µs', own: redisMicrosPerRun };
}

function longestScript({ longestScriptMs }: OwnFigures): Row {
  return { workload: 'Longest that one script held Redis in that storm', unit: 'ms', own: longestScriptMs };
}

export const storm: Workload = async (pairs) => {
  const [row, own] = await besideBaseline(
    'Storm: 10,000 three-step tasks, one timetable',
    pairs,
    { tasks: TASKS },
    3,
  );
  return [row, redisTime(own), longestScript(own)];
};

/** `BENCH_BUILD` is another checkout that has been built, such as that of the last release. */
export const otherBuild: Workload = async (pairs) => {
  const folder = process.env.BENCH_BUILD;
  if (!folder) return [];
  const cli = resolve(folder, 'dist/cli.js');
  const [own, other] = await alternate(
    pairs,
    () => ownStorm({ tasks: TASKS }),
    () => ownStorm({ tasks: TASKS, cli }),
  );
  return [
    {
      workload: 'Storm, beside another build',
      unit: 'fires/s',
      own: own.firesPerSecond,
      beside: other.firesPerSecond,
    },
    { ...redisTime(own), beside: other.redisMicrosPerRun },
  ];
};

export const fullHistory: Workload = async (pairs) => {
  const [row, own] = await besideBaseline(
    'Storm in which each run drops an older one from history',
    pairs,
    {
      tasks: TASKS,
      isHistoryFull: true,
    },
    2.5,
  );
  return [row, redisTime(own)];
};

export const timetables: Workload = async (pairs) => {
  const [some] = await besideBaseline(
    'Storm over 400 timetables',
    pairs,
    { tasks: TASKS, timetables: 400 },
    2.5,
  );
  const [all, own] = await besideBaseline(
    'Storm over 10,000 timetables',
    pairs,
    { tasks: TASKS, timetables: TASKS },
    1,
  );
  return [some, all, longestScript(own)];
};

export const fsync: Workload = async (pairs) => [
  (
    await besideBaseline('Storm with `appendfsync always`', pairs, {
      tasks: TASKS,
      redisArgs: ['--appendfsync', 'always'],
    })
  )[0],
];

export const largeStorm: Workload = async (pairs) => {
  const [large, small] = await alternate(
    pairs,
    () => ownStorm({ tasks: 10 * TASKS }),
    () => ownStorm({ tasks: TASKS }),
  );
  return [
    {
      workload: 'Storm of 100,000, beside our own 10,000',
      unit: 'fires/s',
      own: large.firesPerSecond,
      beside: small.firesPerSecond,
      target: { atLeast: 0.9 },
    },
    longestScript(large),
    {
      workload: "The worker's peak memory in that storm, beside the 10,000",
      unit: 'MiB',
      own: large.workerPeakMiB,
      beside: small.workerPeakMiB,
    },
  ];
};

export const slowSteps: Workload = async (pairs) => {
  const routine = Array.from({ length: 3 }, () => ({ tool: 'wait', params: { ms: 200 } }));
  const rows: Row[] = [];
  for (const workers of [1, 2, 4]) {
    const own = await repeat(pairs, () => ownStorm({ tasks: TASKS, workers, routine }));
    rows.push({
      workload: `Storm with 200 ms per step, workers: ${workers}`,
      unit: 'fires/s',
      own: own.firesPerSecond,
    });
    if (workers === 1) rows.push(redisTime(own));
  }
  return rows;
};
