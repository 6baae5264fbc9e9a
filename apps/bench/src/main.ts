import { cpus, totalmem } from 'node:os';
import { parseArgs } from 'node:util';
import { features } from './features.ts';
import { filteredLists } from './filtered-lists.ts';
import { interfaces } from './interfaces.ts';
import { intervals, repeatedStorms } from './intervals.ts';
import { largeStore } from './large-store.ts';
import { lateness } from './lateness.ts';
import { onDemand } from './on-demand.ts';
import { delays, events } from './rewakes.ts';
import { durableTools, sizes } from './sizes.ts';
import { idleTasks, storedRuns } from './memory.ts';
import { TABLE_HEAD, type Workload, formatRow } from './report.ts';
import { Rig } from './rig.ts';
import {
  fsync,
  fullHistory,
  largeStorm,
  otherBuild,
  slowSteps,
  storm,
  timetables,
} from './storm-workloads.ts';
import { triggers } from './triggers.ts';

const workloads = new Map<string, Workload>(
  Object.entries({
    storm,
    otherBuild,
    fullHistory,
    timetables,
    intervals,
    repeatedStorms,
    largeStorm,
    idleTasks,
    storedRuns,
    lateness,
    onDemand,
    delays,
    events,
    triggers,
    largeStore,
    filteredLists,
    sizes,
    durableTools,
    features,
    interfaces,
    fsync,
    slowSteps,
  }),
);

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { pairs: { type: 'string', default: '3' } },
});
const pairs = Number(values.pairs);
const names = positionals.length > 0 ? positionals : [...workloads.keys()];
if (!Number.isInteger(pairs) || pairs < 1 || names.some((name) => !workloads.has(name))) {
  console.error(`usage: npm run bench -- [--pairs N] [${[...workloads.keys()].join(' | ')}]...`);
  process.exit(2);
}

const redis = await Rig.with(async (rig) => /redis_version:(\S+)/.exec(await rig.redis.info('server'))?.[1]);
console.log(
  `${cpus().length} × ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}, Redis ${redis}\n`,
);
console.log(TABLE_HEAD);
for (const name of names) {
  console.error(`${name}:`);
  for (const row of (await workloads.get(name)?.(pairs)) ?? []) console.log(formatRow(row));
}
