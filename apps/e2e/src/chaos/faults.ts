import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from '../support/index.ts';
import type { Clients } from './callers.ts';
import { type Deployment, LEASE, skewedBy } from './deployment.ts';
import { type Dice, createDice } from './dice.ts';
import { longCallFirst } from './routines.ts';
import { registerTasks, ticksOfOneOff } from './stories.ts';

type Node = Deployment['apis' | 'workers'][number];

/** A fault resolves once it is over, with false if it found nothing to hit. */
type Fault<Target> = (target: Target, dice: Dice) => Promise<unknown>;

/** A shell does it and thaws when its input closes, so that the thaw comes even if this process is killed. */
async function freezeUntil(pid: number, thaw: Promise<unknown>) {
  const script = 'kill -STOP "$0" && { read -r _; kill -CONT "$0"; }';
  const shell = spawn('sh', ['-c', script, String(pid)], { detached: true });
  const exit = once(shell, 'exit');
  await thaw;
  shell.stdin.on('error', () => {}).end();
  const [code] = await exit;
  return code === 0;
}

const freeze = (pid: number, milliseconds: number) => freezeUntil(pid, sleep(milliseconds));

const nodeFaults: Record<string, Fault<Node>> = {
  kill: (node) => node.restart('kill'),
  restart: (node) => node.restart('stop'),
  freeze: (node, dice) => freeze(node.process.pid, dice.between(LEASE / 4, LEASE)),
  'freeze past the lease': (node, dice) => freeze(node.process.pid, dice.between(2 * LEASE, 3 * LEASE)),
  async 'cut off'({ proxy }, dice) {
    proxy.refuse();
    await sleep(dice.between(0, 2 * LEASE));
    proxy.accept();
  },
  async 'drop a reply'({ proxy }, dice) {
    let toPass = dice.between(0, 5);
    const dropped = proxy.dropNextReply(([name]) => name!.startsWith('eval') && toPass-- <= 0);
    return Promise.race([dropped, sleep(LEASE, false)]);
  },
};

const workerFaults: Record<string, Fault<Node>> = {
  ...nodeFaults,
  'skew the clock': (node, dice) =>
    node.restart('stop', skewedBy(dice.pick([-1, 1]) * dice.between(5000, 90_000))),
};

const redisFaults: Record<string, Fault<Deployment>> = {
  kill: ({ server }) => server.kill().then(() => server.restart()),
  restart: ({ server }) => server.restart(),
  async freeze({ world }, dice) {
    const pid = Number(/process_id:(\d+)/.exec(await world.redis.info('server'))![1]);
    return freeze(pid, dice.between(LEASE / 4, 1.5 * LEASE));
  },
  'flush scripts': ({ world }) => world.redis.script('FLUSH'),
};

/** Applies `change` to jobs as an operator could in bull-board. A job that has moved on refuses. */
const onJobs =
  (states: string[], change: (job) => Promise<unknown>): Fault<Deployment> =>
  async ({ world }) => {
    for (let tries = 0; tries < 20; tries += 1) {
      const queues = await world.engine.queues().catch(() => []);
      const found = await Promise.all(queues.map((queue) => queue.getJobs(states, 0, 50).catch(() => [])));
      const outcomes = await Promise.allSettled(found.flat().map(async (job) => change(job)));
      if (outcomes.some(({ status }) => status === 'fulfilled')) return true;
      await sleep(50);
    }
    return false;
  };

const jobFaults: Record<string, Fault<Deployment>> = {
  delete: onJobs(['waiting', 'prioritized', 'delayed'], (job) => job.remove()),
  promote: onJobs(['delayed'], (job) => job.promote()),
  redeliver: onJobs(['completed'], (job) => job.retry('completed')),
};

/** Chance alone may never thaw a worker that was replaced in mid-call, least of all on a busy machine. */
async function freezeUntilReplaced({ readJournal }: Deployment, clients: Clients) {
  const input = { name: 'replaced', schedule: { at: 'now' }, routine: longCallFirst(1.5 * LEASE) };
  const [task] = await registerTasks(clients, [input], ticksOfOneOff);
  const isCalled = () => readJournal().find(({ taskId }) => taskId === task?.id) ?? false;
  const call = task && (await eventually(isCalled, { interval: 100 }).catch(() => undefined));
  if (!call) return false;
  return freezeUntil(call.pid, clients.next('run.taken_over', task.id));
}

/** Chance alone seldom brings a tick's job back after its run has ended. */
async function redeliverEveryTask({ world }: Deployment, { ledger }: Clients) {
  const ids = ledger.tasks.map(({ id }) => id);
  while (ids.length > 0) {
    const data = { subjects: ids.splice(0, 50), turn: 0 };
    await eventually(async () => (await world.queue('runs')).add('again', data, { removeOnComplete: true }));
  }
}

/**
 * Starts a fault about every second until `end`, and resolves when all are over, with those that hit.
 * Faults overlap, but each target suffers one at a time. A fault whose target is busy waits its turn.
 */
export async function injectFaults(deployment: Deployment, clients: Clients, seed: number, end: number) {
  const targetOf = <Target>(kind: string, target: Target, faults: Record<string, Fault<Target>>) => ({
    kind,
    target,
    faults,
    free: Promise.resolve(),
  });
  const workers = deployment.workers.map((node) => targetOf('worker', node, workerFaults));
  const apis = deployment.apis.map((node) => targetOf('api', node, nodeFaults));
  const redis = targetOf('redis', deployment, redisFaults);
  const jobs = targetOf('jobs', deployment, jobFaults);
  const targets = [...workers, ...workers, ...apis, redis, redis, jobs, jobs];

  const dice = createDice(`${seed} faults`);
  // Drawn without putting back, so that even a short run meets nearly every kind.
  const draw = <T>(deck: T[], cards: T[]) => {
    if (deck.length === 0) deck.push(...cards);
    return deck.splice(dice.between(0, deck.length - 1), 1)[0]!;
  };
  const turns: typeof targets = [];
  const decks: Record<string, string[]> = { worker: [], api: [], redis: [], jobs: [] };
  const hits: string[] = [];

  // No takeover happens in an outage, so the other faults wait for this one.
  const opening = freezeUntilReplaced(deployment, clients).then((hasHit) => {
    if (hasHit) hits.push('worker: freeze until replaced');
  });

  // On a slow machine the opening can outlast the run, and the other faults must still get their turn.
  await opening;
  end = Math.max(end, Date.now() + 20_000);

  for (let number = 0; Date.now() < end; number += 1) {
    const victim = draw(turns, targets);
    const name = draw(decks[victim.kind]!, Object.keys(victim.faults));
    victim.free = victim.free.then(async () => {
      if (Date.now() >= end) return;
      const outcome = await victim.faults[name]!(victim.target, createDice(`${seed} fault ${number}`));
      if (outcome !== false) hits.push(`${victim.kind}: ${name}`);
    });
    // A failure is thrown below, once the others are over.
    victim.free.catch(() => {});
    await sleep(dice.between(500, 1500));
  }
  await Promise.allSettled(targets.map(({ free }) => free));
  await Promise.all(targets.map(({ free }) => free));
  await redeliverEveryTask(deployment, clients);
  return [...hits, 'jobs: redeliver every task'];
}
