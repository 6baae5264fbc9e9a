import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Deployment, LEASE, skewedBy } from './deployment.ts';
import { type Dice, createDice } from './dice.ts';

type Node = Deployment['apis' | 'workers'][number];

/** A fault resolves once it is over, with false if it found nothing to hit. */
type Fault<Target> = (target: Target, dice: Dice) => Promise<unknown>;

/** A shell does it, so that the thaw comes even if this process is killed first. */
async function freeze(pid: number, milliseconds: number) {
  const script = 'kill -STOP "$0" && sleep "$1" && kill -CONT "$0"';
  const shell = spawn('sh', ['-c', script, String(pid), String(milliseconds / 1000)], { detached: true });
  const [code] = await once(shell, 'exit');
  return code === 0;
}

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

/**
 * Starts a fault about every second until `end`, and resolves when all are over, with those that hit.
 * Faults overlap, but each target suffers one at a time. A fault whose target is busy waits its turn.
 */
export async function injectFaults(deployment: Deployment, seed: number, end: number) {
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
  return hits;
}
