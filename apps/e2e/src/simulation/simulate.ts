import { createHash } from 'node:crypto';
import { MINUTE, SECOND } from '@tickwright/core';
import { VirtualClock } from '@tickwright/engine';
import { loadRunCounts } from '@tickwright/state';
import { judge } from '../chaos/checks/judge.ts';
import { createDice } from '../chaos/dice.ts';
import { type Evidence, emptyLedger } from '../chaos/evidence.ts';
import { comingTicks, keepBusy, scheduleStorms, tellStories } from '../chaos/traffic.ts';
import { Contents, audit, remains, unfinishedWork } from './audit.ts';
import { injectFaults } from './faults.ts';
import { type Fleet, startFleet } from './fleet.ts';
import { Network } from './network.ts';
import { storiesUntil } from './stories.ts';

export interface Plan {
  seed: number;
  /** Due at each of `minutes` minutes. */
  tasks: number;
  minutes: number;
}

export const MOST_MINUTES = 10;

const START = Date.parse('2030-01-01T00:00:45Z');
const AFTER_LAST_TICK = 10 * SECOND;
const LIFE_BEAT = 4 * SECOND;
const LONGEST_SETTLING = 10 * MINUTE;
/** How long all that expires is kept, which is longer than any simulation takes to gather its evidence. */
const AGE = 40 * MINUTE;

function settingsOf(seed: number, lease: number) {
  const age = `${AGE}ms`;
  return {
    partitions: seed % 2 === 0 ? 2 : 1,
    lease: `${lease}ms`,
    shutdownGrace: '1s',
    taskQuota: 1e6,
    activityBytes: 2 ** 30,
    historyAge: age,
    succeededRunAge: age,
    activityAge: age,
    eventAge: age,
    rewakeHistoryAge: age,
    idempotencyWindow: age,
  };
}

export const partitionsOf = ({ network, store }: Fleet) =>
  store
    .allPartitions()
    .map(
      (number) =>
        new Contents(network.server.keyspace, { number, keys: store.keys(number), settings: store.settings }),
    );

async function readAll<Item>(
  list: (page: object) => Promise<{ items: Item[]; nextCursor: string | null }>,
  filter = {},
) {
  const all: Item[] = [];
  for (let cursor: string | null | undefined; cursor !== null;) {
    const { items, nextCursor } = await list({ ...filter, limit: 1000, cursor });
    all.push(...items);
    cursor = nextCursor;
  }
  return all;
}

/** Waits until no work is left, and returns the keys of any that is stuck. */
async function settle(fleet: Fleet) {
  const { clients, network } = fleet;
  for (const deadline = clients.now() + LONGEST_SETTLING; ;) {
    await clients.sleep(2 * network.lease);
    const keys = partitionsOf(fleet).flatMap((store) => unfinishedWork(store, clients.now()));
    if (keys.length === 0 || clients.now() > deadline) return keys;
  }
}

/** Lets the work in flight end, and reads the store. */
async function gatherEvidence(fleet: Fleet): Promise<Evidence> {
  const { observer, clients, calls, fires } = fleet;
  await settle(fleet);
  // The ticks of a pause get their row when it ends.
  for (const { id } of await readAll(observer.tasks.list, { status: 'paused' }))
    await observer.tasks.resume(id);
  const leftovers = await settle(fleet);
  const tasks = [
    ...(await readAll(observer.tasks.list)),
    ...(await readAll(observer.tasks.list, { status: 'cancelled' })),
  ];
  const runs = await readAll(observer.runs.list);
  const envelopes = await readAll(observer.rewakes.list, { status: 'all' });
  return {
    ledger: clients.ledger,
    activity: [...clients.activity],
    calls,
    fires,
    tasks,
    runs,
    envelopes,
    leftovers,
  };
}

/** The totals behind the metrics, against the activity. */
async function auditTotals({ store, clients }: Fleet) {
  const totals = await store.viewAll((reader) => loadRunCounts(reader));
  const heard = new Map<string, number>();
  for (const { type, runId, status, count = 1 } of clients.activity as any[])
    if (type.startsWith('task.') && runId && status) heard.set(status, (heard.get(status) ?? 0) + count);
  return [...heard].flatMap(([status, count]) => {
    const counted = totals.reduce((sum, total) => sum + Number(total.get(status) ?? 0), 0);
    return counted === count ? [] : [`${counted} runs are counted as ${status}, but ${count} ended so`];
  });
}

/** Cancels every task, lets all expire, and returns the keys that are still there. */
async function emptyStore(fleet: Fleet) {
  const { observer, workers, clients, network } = fleet;
  const tasks = await readAll(observer.tasks.list);
  await Promise.all(
    tasks.filter(({ status }) => status !== 'finished').map(({ id }) => observer.tasks.cancel(id)),
  );
  await settle(fleet);
  // With the workers down, the time passes at no cost. A charge for what has expired may last a minute longer.
  await Promise.all(workers.map((node) => node.restart('stop', AGE + MINUTE)));
  await clients.sleep(3 * network.lease);
  return partitionsOf(fleet).flatMap(remains);
}

async function play({ seed, tasks, minutes }: Plan, clock: VirtualClock) {
  const dice = createDice(`${seed} fleet`);
  const network = new Network(clock, dice.pick([3000, 6000]));
  const concurrency = dice.pick([Math.ceil(tasks / 20) + 10, 1000]);
  const fleet = await startFleet(network, settingsOf(seed, network.lease), concurrency, emptyLedger());
  const { clients } = fleet;
  const disagreements = new Set<string>();
  function auditStore() {
    for (const store of partitionsOf(fleet)) for (const each of audit(store)) disagreements.add(each);
  }

  const ticks = comingTicks(clients, minutes);
  const end = ticks.at(-1)! + AFTER_LAST_TICK;
  const { rewakesTold } = await scheduleStorms(clients, seed, tasks, ticks);
  await Promise.all([
    injectFaults(fleet, seed, ticks, end),
    keepBusy(clients, seed, tasks / 200, end),
    tellStories(clients, storiesUntil(end), { seed, title: 'life', beat: LIFE_BEAT, end }),
    rewakesTold,
    // In the midst of a storm, when most work is open.
    clients.sleep(dice.pick(ticks) + dice.between(0, SECOND) - clients.now()).then(auditStore),
  ]);

  const evidence = await gatherEvidence(fleet);
  auditStore();
  const miscounts = await auditTotals(fleet);
  const remaining = await emptyStore(fleet);
  const verdicts = [
    ...judge(evidence),
    { name: 'every index and count agrees with the records', violations: [...disagreements, ...miscounts] },
    { name: 'nothing is left once all is cancelled and expired', violations: remaining },
  ];
  const sumOf = (name: 'sent' | 'conflicts') => fleet.commitCounts.reduce((sum, each) => sum + each[name], 0);
  const commits = { commits: sumOf('sent'), conflicts: sumOf('conflicts') };
  // Activity carries each commit's instant and place, so any other order of events gives another trace.
  const happened = [
    evidence.activity,
    evidence.calls,
    evidence.fires,
    network.faults,
    commits,
    clock.random(),
  ];
  const trace = createHash('sha256').update(JSON.stringify(happened)).digest('hex').slice(0, 16);
  return { evidence, faults: network.faults, verdicts, commits, trace };
}

/** Plays one seed from an empty store to an empty store. The same plan always gives the same result. */
export async function simulate(plan: Plan) {
  const clock = new VirtualClock(START, createDice(`${plan.seed} clock`).between(0, 2 ** 31));
  let isOver = false;
  const result = play(plan, clock);
  const end = () => (isOver = true);
  result.then(end, end);
  while (!isOver) {
    if (clock.now() > START + 3 * AGE)
      throw new Error(`seed ${plan.seed} waits for something that never comes`);
    await clock.advance(SECOND);
  }
  return result;
}
