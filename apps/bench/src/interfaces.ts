import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { HOUR, type TaskInput } from '@tickwright/core';
import { type Row, type Workload, alternate, timeCalls } from './report.ts';
import { CLI, Rig } from './rig.ts';
import { RUNTIME, ZONE, cronAt, digestTask, tickAfter } from './tasks.ts';

const OWNER = 'user:bench';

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

function overMcp(client: Client): Register {
  return async ({ name, schedule, routine }) => {
    const steps = routine.map((step) =>
      'tool' in step ? { tool: step.tool, tool_params: step.params } : step,
    );
    const input = {
      name,
      // Without a key the tool first searches the owner's tasks, of which this owner has thousands.
      key: name,
      schedule: { type: 'cron', cron_expression: schedule.cron, timezone: ZONE },
      routine: steps,
    };
    const result = await client.callTool({ name: 'schedule_task', arguments: input });
    if (result.isError) throw new Error(JSON.stringify(result.content));
  };
}

export const interfaces: Workload = (pairs) =>
  Rig.with(async (rig) => {
    const [client] = await Promise.all([rig.startApi(), rig.startWorker()]);
    await client.owners.update(OWNER, { taskQuota: 1_000_000 });
    const engine = rig.createEngine();
    const env = { TICKWRIGHT_URL: rig.apiUrl, TICKWRIGHT_KEY: rig.key };
    const headers = {
      authorization: `Bearer ${rig.key}`,
      'tickwright-owner': OWNER,
      'tickwright-runtime': RUNTIME,
    };
    const [overHttp, overStdio] = [
      new Client({ name: 'bench', version: '1' }),
      new Client({ name: 'bench', version: '1' }),
    ];
    await overHttp.connect(
      new StreamableHTTPClientTransport(new URL('/mcp', rig.apiUrl), { requestInit: { headers } }),
    );
    await overStdio.connect(
      new StdioClientTransport({
        command: process.execPath,
        args: [CLI, 'mcp', '--owner', OWNER, '--runtime', RUNTIME],
        env,
      }),
    );

    const cron = cronAt(tickAfter(HOUR));
    let serial = 0;
    const time = (calls: number, register: Register) => () =>
      timeCalls(calls, () => register({ ...digestTask(serial++, cron), owner: OWNER }));
    const rows: Row[] = [];
    const compare = async (
      workload: string,
      calls: number,
      own: Register,
      beside: Register,
      atMost: number,
    ): Promise<void> => {
      const [ours, theirs] = await alternate(pairs, time(calls, own), time(calls, beside));
      rows.push({
        workload: `One registration through ${workload}`,
        unit: 'ms',
        own: ours.ms,
        beside: theirs.ms,
        target: { atMost },
      });
    };
    const raw = overRawHttp(rig);
    await compare('the client, beside raw HTTP', 1000, (task) => client.tasks.register(task), raw, 1.5);
    await compare('the engine, beside raw HTTP', 1000, (task) => engine.tasks.register(task), raw, 1.5);
    await compare('MCP over HTTP with a key, beside raw HTTP', 300, overMcp(overHttp), raw, 1.5);
    await compare('MCP over stdio with a key, beside raw HTTP', 300, overMcp(overStdio), raw, 1.5);
    await compare(
      "the CLI, beside `node -e ''`",
      10,
      (task) => node([CLI, 'tasks', 'register', '--json', JSON.stringify(task)], { env }),
      () => node(['-e', ''], { env }),
      6,
    );
    await Promise.all([overHttp.close(), overStdio.close()]);
    return rows;
  });
