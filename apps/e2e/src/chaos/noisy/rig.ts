import { setTimeout as sleep } from 'node:timers/promises';
import { createClient } from '@tickwright/client';
import { isOpen } from '@tickwright/core';
import { ADMIN_KEY, connectRedis, spawnApi, spawnWorker, startRedis } from '../../support/index.ts';
import { preload } from '../deployment.ts';

export const runtime = 'agent:noisy';
export const NEVER = { cron: '0 0 29 2 *' };
export const QUIET = 'user:quiet';
const MIB = 2 ** 20;

/** A Redis of 512 MiB, an API and a worker, all at their default settings. The heap is what Node.js takes in 1 GiB. */
export async function startRig() {
  const server = await startRedis({
    args: ['--maxmemory', '512mb', '--appendonly', 'no', '--slowlog-max-len', '10000'],
  });
  const env = {
    NODE_OPTIONS: `--max-old-space-size=512 ${preload('die-with-parent.js', 'noisy/watch-process.js')}`,
  };
  const api = await spawnApi({ redis: server.url, env });
  const worker = await spawnWorker({
    redis: server.url,
    env,
    config: new URL('worker.config.js', import.meta.url),
  });
  const deaths: string[] = [];
  for (const [name, { exited }] of Object.entries({ api, worker }))
    void exited.then(() => deaths.push(`the ${name} died`));
  const redis = connectRedis(server.url);
  const admin = createClient({ url: api.url, key: ADMIN_KEY });
  const keyFor = async (owner: string) =>
    (await admin.keys.create({ role: 'owner', owner, runtimes: [runtime] })).key;

  /** The worst of each measure since the last call. */
  async function takeVitals() {
    const slow = (await redis.slowlog('GET', 10_000)) as [number, number, number][];
    await redis.slowlog('RESET');
    const vitalsOf = ({ logs }: typeof api | typeof worker) => {
      const lines = logs.splice(0).filter(({ msg }) => msg === 'vitals');
      const most = (name: string) => Math.max(0, ...lines.map((line) => line[name] as number));
      return { turn: most('longestTurn'), memory: most('peak') / MIB };
    };
    return {
      script: Math.max(0, ...slow.map(([, , micros]) => micros / 1000)),
      api: vitalsOf(api),
      worker: vitalsOf(worker),
    };
  }

  async function erase(owner: string) {
    let cursor: string | null | undefined;
    do cursor = (await admin.owners.erase(owner, { cursor: cursor ?? undefined })).nextCursor;
    while (cursor);
  }

  return { url: api.url, redis, admin, deaths, keyFor, takeVitals, erase };
}

export type Rig = Awaited<ReturnType<typeof startRig>>;

/** An owner who lists its tasks and runs one, again and again, and retries nothing. */
export async function connectQuietOwner(rig: Rig) {
  const client = createClient({ url: rig.url, key: await rig.keyFor(QUIET), retries: 0 });
  const routine = [
    { tool: 'hold', params: { millis: 20 } },
    { tool: 'noop', if: 'task.name != ""' },
  ];
  const task = await client.tasks.register({ name: 'Quiet', runtime, schedule: NEVER, routine });
  return () => keepRunning(rig, client, task);
}

/** Returns the way to stop, which gives the worst that it saw. */
function keepRunning(rig: Rig, client: ReturnType<typeof createClient>, task: { id: string }) {
  const seen = { request: 0, start: 0, runs: 0, failures: [] as string[] };
  let isOver = false;

  async function timed<Result>(request: () => Promise<Result>) {
    await sleep(30);
    const start = performance.now();
    return request().finally(() => (seen.request = Math.max(seen.request, performance.now() - start)));
  }

  async function runOnce() {
    await timed(() => client.tasks.list());
    let run = await timed(() => client.tasks.run(task.id));
    while (isOpen(run.status) && rig.deaths.length === 0) run = await timed(() => client.runs.get(run.id));
    if (run.status !== 'SUCCESS') throw new Error(`its run ended as ${run.status}: ${run.error}`);
    seen.runs += 1;
    seen.start = Math.max(seen.start, Date.parse(run.steps[0]!.startedAt!) - Date.parse(run.scheduledFor));
  }

  const living = (async () => {
    do await runOnce().catch((error) => seen.failures.push(`the quiet owner: ${error.message}`));
    while (!isOver && rig.deaths.length === 0);
  })();
  return async () => {
    isOver = true;
    await living;
    return seen;
  };
}

/** An owner's key that keeps to its rate, and notes each answer. It gives up once `signal` aborts. */
export async function connectNoisyOwner(rig: Rig, owner: string, signal: AbortSignal) {
  const headers = { authorization: `Bearer ${await rig.keyFor(owner)}` };
  const answers = new Map<number, number>();

  async function open(method: string, path: string, body?: object) {
    const response = await fetch(`${rig.url}/v1${path}`, {
      method,
      headers,
      body: JSON.stringify(body),
      signal,
    });
    answers.set(response.status, (answers.get(response.status) ?? 0) + 1);
    return response;
  }

  const pause = (millis: number) => sleep(millis, undefined, { signal });

  async function send(method: string, path: string, body?: object): Promise<any> {
    for (;;) {
      const answer = (await (await open(method, path, body)).json()) as { code?: string };
      if (answer.code !== 'rate_limited') return answer;
      await pause(200);
    }
  }

  return {
    owner,
    answers,
    open,
    send,
    pause,
    register: (routine: object[], more = {}) =>
      send('POST', '/tasks', { name: 'Noisy', runtime, schedule: NEVER, overlap: 'allow', routine, ...more }),
    start: (count: number, routine: object[]) =>
      send('POST', '/runs/batch', { runs: Array(count).fill({ runtime, routine }) }),
    /** Parsing megabytes would hold up the quiet owner, who shares this process. */
    read: async (path: string) => (await open('GET', path)).body?.pipeTo(new WritableStream()),
  };
}

export type NoisyOwner = Awaited<ReturnType<typeof connectNoisyOwner>>;
