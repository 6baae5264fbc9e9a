import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { HOUR, type TaskInput } from '@tickwright/core';
import { type Row, type Workload, alternate, timeCalls } from './report.ts';
import { CLI, Rig } from './rig.ts';
import { RUNTIME, ZONE, cronAt, digestTask, registerAll, tickAfter } from './tasks.ts';

const OWNER = 'user:bench';
const OWNED_AT_START = 5000;
const CALLS = 1000;
const IDLE_MCP = fileURLToPath(new URL('idle-mcp.js', import.meta.url));

type Register = (task: TaskInput) => Promise<unknown>;
/** Gets one side of a comparison ready for a sample. */
type Side = () => Register | Promise<Register>;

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

function overMcp(client: Client, { withKey = false } = {}): Register {
  return async ({ name, schedule, routine }) => {
    const steps = routine.map((step) =>
      'tool' in step ? { tool: step.tool, tool_params: step.params } : step,
    );
    const input = {
      name,
      key: withKey ? name : undefined,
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
    const mcpClients: Client[] = [];
    const connect = async (transport: Parameters<Client['connect']>[0]): Promise<Client> => {
      const mcp = new Client({ name: 'bench', version: '1' });
      mcpClients.push(mcp);
      await mcp.connect(transport);
      return mcp;
    };
    // A connection for each sample: over one, Node warns of the abort listeners that the SDK leaves to the collector.
    const overHttp =
      (url = '') =>
      () =>
        connect(new StreamableHTTPClientTransport(new URL('/mcp', url), { requestInit: { headers } }));
    const overStdio = async (...args: string[]): Promise<() => Client> => {
      const mcp = await connect(new StdioClientTransport({ command: process.execPath, args, env }));
      return () => mcp;
    };
    const transports = [
      {
        name: 'HTTP',
        own: overHttp(rig.apiUrl),
        idle: overHttp((await rig.start([IDLE_MCP, 'http'], 'listening')).url),
      },
      {
        name: 'stdio',
        own: await overStdio(CLI, 'mcp', '--owner', OWNER, '--runtime', RUNTIME),
        idle: await overStdio(IDLE_MCP),
      },
    ];

    const cron = cronAt(tickAfter(HOUR));
    let serial = 0;
    const nextTask = (): TaskInput => ({ ...digestTask(serial++, cron), owner: OWNER });
    await registerAll(client, OWNED_AT_START, nextTask);

    const raw: Side = () => overRawHttp(rig);
    const compare = async (workload: string, own: Side, beside = raw, calls = CALLS): Promise<Row> => {
      const time = (side: Side) => async () => {
        const register = await side();
        return timeCalls(calls, () => register(nextTask()));
      };
      const [ours, theirs] = await alternate(pairs, time(own), time(beside));
      return { workload, unit: 'ms', own: ours.ms, beside: theirs.ms };
    };
    const besideRaw = async (way: string, own: Side): Promise<Row> => ({
      ...(await compare(`One registration through ${way}, beside raw HTTP`, own)),
      target: { atMost: 1.5 },
    });

    const rows = [
      await besideRaw('the client', () => (task) => client.tasks.register(task)),
      await besideRaw('the engine', () => (task) => engine.tasks.register(task)),
    ];
    for (const { name, own, idle } of transports) {
      rows.push(
        await besideRaw(`MCP over ${name} with a key`, async () => overMcp(await own(), { withKey: true })),
        await besideRaw(`MCP over ${name} without a key`, async () => overMcp(await own())),
        await compare(
          `The MCP SDK alone over ${name}, with a tool that does nothing, beside raw HTTP`,
          async () => overMcp(await idle()),
        ),
      );
    }
    const command = await compare(
      "One registration through the CLI, beside `node -e ''`",
      () => (task) => node([CLI, 'tasks', 'register', '--json', JSON.stringify(task)], { env }),
      () => () => node(['-e', ''], { env }),
      10,
    );
    await Promise.all(mcpClients.map((mcp) => mcp.close()));
    return [...rows, { ...command, target: { atMost: 6 } }];
  });
