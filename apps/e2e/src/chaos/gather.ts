import { setTimeout as sleep } from 'node:timers/promises';
import { MINUTE } from '@tickwright/core';
import { eventually, readAll } from '../support/index.ts';
import type { Clients } from './callers.ts';
import { type Deployment, LEASE } from './deployment.ts';
import type { Evidence } from './evidence.ts';
import { HOOKS_RUNTIME } from './runtimes.js';
import { OWNERS } from './stories.ts';

/** A last takeover may wait ten leases for its turn, after a spread of two. */
const LONGEST_SILENCE = 15 * LEASE;
const LONGEST_SETTLING = 5 * MINUTE;

const UNFINISHED_WORK =
  /\}:(work|overlapping|key-queue|started-counts|event-runs|debouncing|lease|deadlines|outbox|timers|sweep-cursors|pending|waits|listeners|approvals|spreading|permits|reservations|line|cancelled-waiters|bull:default\.runs.*:(wait|active))\b/;

async function unfinishedWork({ world: { redis } }: Deployment) {
  const keys: string[] = (await redis.scanStream({ count: 10_000 }).toArray()).flat();
  const overdue = await Promise.all(
    keys
      .filter((key) => key.includes('}:timetables:'))
      .map((key) => redis.zrangebyscore(key, '-inf', Date.now())),
  );
  return [...keys.filter((key) => UNFINISHED_WORK.test(key)), ...overdue.flat()];
}

/** Waits until `isDone`, but gives up when nothing happens any more: the checks then say what is stuck. */
async function settle({ activity }: Clients, isDone: () => Promise<boolean> | boolean) {
  const deadline = Date.now() + LONGEST_SETTLING;
  let heard = { count: activity.length, at: Date.now() };
  while (Date.now() < Math.min(deadline, heard.at + LONGEST_SILENCE) && !(await isDone())) {
    await sleep(1000);
    if (activity.length > heard.count) heard = { count: activity.length, at: Date.now() };
  }
}

async function quotasInUse({ world: { engine } }: Deployment) {
  const owners = await Promise.all(OWNERS.map((owner) => engine.owners.get(owner)));
  const { pending } = await engine.rewakes.getQuota(HOOKS_RUNTIME);
  return [
    ...owners.filter(({ tasks }) => tasks !== 0).map(({ owner, tasks }) => `${tasks} tasks of ${owner}`),
    ...(pending === 0 ? [] : [`${pending} pending rewakes`]),
  ];
}

/** Lets the work in flight end, reads the store, then cancels every task to see what stays behind. */
export async function gatherEvidence(deployment: Deployment, clients: Clients): Promise<Evidence> {
  const { engine } = deployment.world;
  const { activity, ledger } = clients;
  // Twice in a row, because a scan can miss work that moves from one key to another.
  const isIdle = async () => (await unfinishedWork(deployment)).length === 0;
  await settle(clients, async () => (await isIdle()) && isIdle());

  const tasks = await eventually(() => readAll(engine.tasks.list));
  const runs = await eventually(() => readAll(engine.runs.list), { timeout: 120_000 });
  const envelopes = await eventually(() =>
    readAll((page) => engine.rewakes.list({ ...page, status: 'all' })),
  );

  for (let first = 0; first < tasks.length; first += 250) {
    const cancel = ({ id }) => eventually(() => engine.tasks.cancel(id));
    await Promise.all(tasks.slice(first, first + 250).map(cancel));
  }
  // Each partition's activity is in order, so the follower has then heard all that came before.
  await settle(
    clients,
    () => activity.filter(({ type }) => type === 'task.cancelled').length >= tasks.length,
  );
  const leftovers = [
    ...(await eventually(() => quotasInUse(deployment))),
    ...(await unfinishedWork(deployment)),
  ];

  const journal = deployment.readJournal();
  const calls = journal.filter((entry) => 'runId' in entry);
  const fires = journal.filter((entry) => 'rewake' in entry);
  return { ledger, calls, fires, activity, tasks, runs, envelopes, leftovers };
}
