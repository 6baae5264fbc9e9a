import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import pino from 'pino';
import { SECRET } from '../rewakes/rig.ts';
import {
  createWorld,
  readJsonLines,
  spawnApi,
  spawnWorker,
  startProxy,
  startRedis,
  tempFolder,
} from '../support/index.ts';
import type { Ledger } from './evidence.ts';

export const LEASE = 2000;

export const preload = (...files: string[]) =>
  files.map((file) => `--import ${new URL(file, import.meta.url).href}`).join(' ');

type Spawned = Awaited<ReturnType<typeof spawnApi | typeof spawnWorker>>;
type Env = Record<string, string>;

/** An API does not start while Redis is away, and relies on being started again. */
async function supervised<Process>(spawn: () => Promise<Process>) {
  for (let tries = 1; ; tries += 1) {
    try {
      return await spawn();
    } catch (error) {
      if (tries === 30 || !String(error).includes('Redis is out of reach')) throw error;
    }
  }
}

/** A Redis, two APIs and three workers. Each process reaches Redis through a proxy of its own. */
export async function startDeployment(partitions: number, { surprises }: Ledger) {
  const journal = join(await tempFolder(), 'journal.jsonl');
  writeFileSync(journal, '');
  const server = await startRedis({ args: ['--appendfsync', 'always'] });
  const world = createWorld({ url: server.url, lease: `${LEASE}ms`, partitions });
  const env = {
    ...world.process.env,
    TICKWRIGHT_PARTITIONS: String(partitions),
    TICKWRIGHT_SHUTDOWN_GRACE: '3s',
    TICKWRIGHT_TASK_QUOTA: '100000',
    TICKWRIGHT_REWAKE_QUOTA: '100000',
    TICKWRIGHT_ACTIVITY_BYTES: String(2 ** 28),
    TICKWRIGHT_WEBHOOK_SECRET: SECRET,
    CHAOS_JOURNAL: journal,
    NODE_OPTIONS: preload('die-with-parent.js'),
  };

  const logs: { name: string; lines: Spawned['logs'] }[] = [];
  /** What every process has logged as an error, those that have ended too. */
  const loggedErrors = () =>
    logs.flatMap(({ name, lines }) =>
      lines.filter(({ level }) => level === pino.levels.values.error).map((line) => ({ name, ...line })),
    );

  /** A place in the deployment, which one process after another fills. */
  async function startNode<Process extends Spawned>(name: string, spawn: (options) => Promise<Process>) {
    const proxy = await startProxy(server.url);
    let isExpectedToEnd = false;
    async function start(more: Env = {}) {
      const options = { ...world.process, redis: proxy.url, env: { ...env, ...more } };
      const process = await supervised(() => spawn(options));
      isExpectedToEnd = false;
      logs.push({ name, lines: process.logs });
      void process.exited.then((code) => {
        if (!isExpectedToEnd) surprises.push(`${name} ended by itself (${code}): ${process.stderr()}`);
      });
      return process;
    }
    const node = {
      name,
      proxy,
      process: await start(),
      async restart(how: 'kill' | 'stop', more?: Env) {
        isExpectedToEnd = true;
        await node.process[how]();
        node.process = await start(more);
      },
    };
    return node;
  }

  const config = new URL('worker.config.js', import.meta.url);
  const [apis, workers] = await Promise.all([
    Promise.all([1, 2].map((number) => startNode(`api ${number}`, spawnApi))),
    Promise.all(
      [1, 2, 3].map((number) =>
        startNode(`worker ${number}`, (options) => spawnWorker({ ...options, config, concurrency: 300 })),
      ),
    ),
  ]);
  return { world, server, apis, workers, loggedErrors, readJournal: () => readJsonLines(journal) };
}

export const skewedBy = (milliseconds: number): Env => ({
  NODE_OPTIONS: preload('die-with-parent.js', '../faults/skew-clock.js'),
  CLOCK_SKEW: String(milliseconds),
});

export type Deployment = Awaited<ReturnType<typeof startDeployment>>;
