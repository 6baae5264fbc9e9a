import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { HOUR, type TaskInput } from '@tickwright/core';
import { type Row, type Workload, alternate, timeCalls } from './report.ts';
import { CLI, Rig } from './rig.ts';
import { cronAt, digestTask, registerAll, tickAfter } from './tasks.ts';

const OWNER = 'user:bench';
const OWNED_AT_START = 5000;
const CALLS = 1000;

type Register = (task: TaskInput) => Promise<unknown>;

const node = promisify(execFile).bind(undefined, process.execPath) as (
  args: string[],
  options: object,
) => Promise<unknown>;

function overRawHttp({ apiUrl, key }: Rig): Register {
  const headers = { authorization: `Bearer ${key}`, 'content-type': 'application/json' };
  return async (task) => {
    const response = await fetch(`${apiUrl}/v1/tasks`, {
      method: 'POST',
      headers,
      body: JSON.stringify(task),
    });
    if (response.status !== 201) throw new Error(await response.text());
    return response.json();
  };
}

export const interfaces: Workload = (pairs) =>
  Rig.with(async (rig) => {
    const [client] = await Promise.all([rig.startApi(), rig.startWorker()]);
    await client.owners.update(OWNER, { taskQuota: 1_000_000 });
    const engine = rig.createEngine();
    const env = { TICKWRIGHT_URL: rig.apiUrl, TICKWRIGHT_KEY: rig.key };

    const cron = cronAt(tickAfter(HOUR));
    let serial = 0;
    const nextTask = (): TaskInput => ({ ...digestTask(serial++, cron), owner: OWNER });
    await registerAll(client, OWNED_AT_START, nextTask);

    const raw = overRawHttp(rig);
    const compare = async (workload: string, own: Register, beside = raw, calls = CALLS): Promise<Row> => {
      const time = (register: Register) => () => timeCalls(calls, () => register(nextTask()));
      const [ours, theirs] = await alternate(pairs, time(own), time(beside));
      return { workload, unit: 'ms', own: ours.ms, beside: theirs.ms };
    };
    const besideRaw = async (way: string, own: Register): Promise<Row> => ({
      ...(await compare(`One registration through ${way}, beside raw HTTP`, own)),
      target: { atMost: 1.5 },
    });

    const rows = [
      await besideRaw('the client', (task) => client.tasks.register(task)),
      await besideRaw('the engine', (task) => engine.tasks.register(task)),
    ];
    const command = await compare(
      "One registration through the CLI, beside `node -e ''`",
      (task) => node([CLI, 'tasks', 'register', '--json', JSON.stringify(task)], { env }),
      () => node(['-e', ''], { env }),
      10,
    );
    return [...rows, { ...command, target: { atMost: 6 } }];
  });
