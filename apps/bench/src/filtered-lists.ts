import { type Page, SYSTEM_OWNER, type Tickwright } from '@tickwright/core';
import { inWaves } from './baseline.ts';
import { type Row, type Workload, alternate, timeCalls } from './report.ts';
import { Rig } from './rig.ts';
import { allRunsEnded, runEach } from './storm.ts';
import { RUNTIME, registerAll } from './tasks.ts';

const LARGE = Number(process.env.BENCH_RECORDS ?? 1_000_000);
const SMALL = 1000;
const BATCH = 1000;
/** How many records fit each filter, in a store of either size. */
const FITTING = 100;

const RARE = 'agent:rare';
const owner = SYSTEM_OWNER;
const metadata = { order: '42' };

const lists: Record<string, (client: Tickwright) => Promise<Page<unknown>>> = {
  'Runs by outcomeUnknown': ({ runs }) => runs.list({ outcomeUnknown: true }),
  'Runs by metadata': ({ runs }) => runs.list({ metadata }),
  'Runs by runtime': ({ runs }) => runs.list({ runtime: RARE }),
  'Runs by owner and the status FAILURE': ({ runs }) => runs.list({ owner, status: 'FAILURE' }),
  'Runs by owner and the status WAITING': ({ runs }) => runs.list({ owner, status: 'WAITING' }),
  'Tasks by metadata': ({ tasks }) => tasks.list({ metadata }),
  'Tasks by runtime': ({ tasks }) => tasks.list({ runtime: RARE }),
  'Tasks by owner and status': ({ tasks }) => tasks.list({ owner, status: 'paused' }),
};

/** Those that fit are the oldest, and all others have the same owner, so that a scan would have the furthest to look. */
async function fill(rig: Rig, records: number): Promise<Tickwright> {
  const [client] = await Promise.all([rig.startApi(), rig.startWorker()]);
  const engine = rig.createEngine();
  const failing = {
    name: 'Rare',
    runtime: RARE,
    routine: [{ tool: 'unsure' }],
    metadata,
    pauseAfterFailures: 1,
  };
  await runEach(rig, await registerAll(client, FITTING, () => failing));

  const waiting = { runtime: RUNTIME, tool: 'now', metadata, at: '1d' };
  await engine.runs.startBatch({ runs: Array.from({ length: FITTING }, () => waiting) });
  const runs = Array.from({ length: BATCH }, () => ({ runtime: RUNTIME, tool: 'now' }));
  const tasks = Array.from({ length: BATCH }, () => ({
    name: 'Common',
    runtime: RUNTIME,
    routine: [{ tool: 'now' }],
  }));
  await inWaves(Math.ceil(records / BATCH), 2, async () => {
    const pages = await Promise.all([
      engine.runs.startBatch({ runs }),
      engine.tasks.registerBatch({ tasks }),
    ]);
    for (const item of pages.flatMap<object>(({ items }) => items))
      if ('code' in item) throw new Error(`a record was refused: ${JSON.stringify(item)}`);
  });
  await allRunsEnded(rig);
  return client;
}

async function compare(pairs: number, large: Tickwright, small: Tickwright): Promise<Row[]> {
  const rows: Row[] = [];
  for (const [name, list] of Object.entries(lists)) {
    const time = (client: Tickwright) => (): Promise<{ ms: number }> =>
      timeCalls(50, async () => {
        const { length } = (await list(client)).items;
        if (length !== FITTING) throw new Error(`${name}: the page has ${length} of ${FITTING}`);
      });
    const [own, beside] = await alternate(pairs, time(large), time(small));
    rows.push({
      workload: `${name}, among ${LARGE.toLocaleString('en')} beside 1,000`,
      unit: 'ms',
      own: own.ms,
      beside: beside.ms,
      target: { atMost: 2 },
    });
  }
  return rows;
}

/** Only reads are timed, so Redis keeps nothing on disk, which makes the filling faster. */
const IN_MEMORY = ['--appendonly', 'no', '--save', ''];

export const filteredLists: Workload = (pairs) =>
  Rig.with(
    (large) =>
      Rig.with(
        async (small) => compare(pairs, await fill(large, LARGE), await fill(small, SMALL)),
        IN_MEMORY,
      ),
    IN_MEMORY,
  );
