import { setTimeout as sleep } from 'node:timers/promises';
import { HOUR, type Tickwright } from '@tickwright/core';
import { type Row, type Workload, alternate, timeCalls } from './report.ts';
import { Rig } from './rig.ts';
import { runEach } from './storm.ts';
import { cronAt, digestTask, registerAll, tickAfter } from './tasks.ts';

const SAMPLED = 100;
const FAILED = 10;

/** One pass of every maintenance loop, at the default lease. */
const RECONCILE_INTERVAL = 5000;

interface Filled {
  rig: Rig;
  client: Tickwright;
  /** Spread over the whole store, each with a run. */
  ids: string[];
}

/** The oldest tasks are paused after a failed run, so that a list by status has the furthest to look. */
async function addFailures(client: Tickwright, cron: string): Promise<void> {
  const routine = [{ tool: 'fail', maxRetries: 0 }];
  const ids = await registerAll(client, FAILED, (index) => ({
    ...digestTask(index, cron, routine),
    owner: undefined,
    pauseAfterFailures: 1,
  }));
  await Promise.all(ids.map((id) => client.tasks.run(id)));
}

async function fill(rig: Rig, tasks: number): Promise<Filled> {
  const [client] = await Promise.all([rig.startApi(), rig.startWorker()]);
  const tick = tickAfter(HOUR / 2);
  await addFailures(client, cronAt(tick));
  const all = await registerAll(client, tasks, (index) => digestTask(index, cronAt(tick, index % 400)));
  const ran = all.filter((_, index) => index % 10 === 0);
  await runEach(rig, ran);
  while (await rig.info('aof_rewrite_in_progress')) await sleep(200);
  return { rig, client, ids: ran.filter((_, index) => index % (ran.length / SAMPLED) === 0) };
}

const calls: Record<string, (client: Tickwright, id: string, index: number) => Promise<unknown>> = {
  Get: (client, id) => client.tasks.get(id),
  List: (client) => client.tasks.list(),
  "One owner's list": (client, _id, index) => client.tasks.list({ owner: `user:u${index % SAMPLED}` }),
  'List of paused tasks': (client) => client.tasks.list({ status: 'paused' }),
  'List by a name that no task has': (client) => client.tasks.list({ name: 'nothing' }),
  'List of runs': (client) => client.runs.list(),
  'List of failed runs': (client) => client.runs.list({ status: 'FAILURE' }),
  History: (client, id) => client.tasks.history(id),
  Why: (client, id) => client.tasks.why(id),
  Event: (client, _id, index) => client.events.send({ eventType: 'ping', eventKey: String(index) }),
  "The console's task page": async (client) =>
    client.overview.tasks({ ids: (await client.tasks.list({ limit: 25 })).items.map(({ id }) => id) }),
  "The console's overview": (client) => Promise.all([client.overview.runs(), client.overview.load()]),
};

/** The time that Redis spends on an idle worker's commands. */
async function idlePass({ rig: { redis } }: Filled): Promise<{ ms: number }> {
  await redis.config('RESETSTAT');
  await sleep(RECONCILE_INTERVAL);
  const stats = (await redis.info('commandstats')).matchAll(/^cmdstat_(?!config)\S+?:calls=\d+,usec=(\d+)/gm);
  return { ms: [...stats].reduce((total, [, micros]) => total + Number(micros), 0) / 1000 };
}

async function compare(pairs: number, large: Filled, small: Filled): Promise<Row[]> {
  const measures = Object.entries(calls).map(([name, call]): [string, typeof idlePass] => [
    name,
    ({ client, ids }) => timeCalls(200, (index) => call(client, ids[index % SAMPLED] ?? '', index)),
  ]);
  const rows: Row[] = [];
  for (const [name, measure] of [
    ...measures,
    ["Redis's time for a pass of an idle worker's maintenance", idlePass] as const,
  ]) {
    const [own, beside] = await alternate(
      pairs,
      () => measure(large),
      () => measure(small),
    );
    rows.push({
      workload: `${name}, with 1,000,000 tasks beside 1,000`,
      unit: 'ms',
      own: own.ms,
      beside: beside.ms,
      target: { atMost: 2 },
    });
  }
  return rows;
}

export const largeStore: Workload = (pairs) =>
  Rig.with((large) =>
    Rig.with(async (small) => compare(pairs, await fill(large, 1_000_000), await fill(small, 1000))),
  );
