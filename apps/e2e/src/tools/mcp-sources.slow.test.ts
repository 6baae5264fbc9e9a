import { rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { createHookRunner } from '@tickwright/worker';
import { describe, expect, test } from 'vitest';
import { RUNTIME, cleanUpLater, createWorld, eventually, spawnWorker, tempFolder } from '../support/index.ts';
import { PROTOCOLS, startMcpServer, text } from './http-server.ts';
import { catalogue, childServer, everything, isAlive, runNow, startToolWorker } from './rig.ts';

const CONNECTED = 'connected to an MCP server';
const listed = (world, name) => eventually(async () => (await catalogue(world)).names.includes(name));

describe('over stdio', () => {
  test('a routine chains the tools of the reference server, which gets none of our secrets and may be killed', async () => {
    const world = createWorld();
    const servers = { all: { ...everything, env: { GIVEN: 'yes' } } };
    const env = {
      ...world.process.env,
      MCP_SERVERS: JSON.stringify(servers),
      TICKWRIGHT_KEY: 'a-secret-of-our-own',
    };
    const worker = await spawnWorker({
      ...world.process,
      env,
      config: new URL('env.config.js', import.meta.url),
    });
    await listed(world, 'all.echo');
    expect((await catalogue(world)).tools.filter(({ idempotent }) => idempotent)).toEqual([]);
    await expect(world.register([{ tool: 'all.get-sum', params: { a: 'one', b: 2 } }])).rejects.toMatchObject(
      { field: 'routine[0].params.a' },
    );

    const routine = [
      { tool: 'all.get-sum', params: { a: 2, b: 3 } },
      { tool: 'all.echo', params: { message: '$step.0.result' } },
      { tool: 'all.get-structured-content', params: { location: 'Chicago' } },
      { tool: 'all.get-env' },
    ];
    const [, echoed, weather, environment] = (await runNow(world, routine)).steps.map(({ output }) => output);
    expect(echoed).toBe('Echo: The sum of 2 and 3 is 5.');
    expect(weather).toMatchObject({ temperature: expect.any(Number) });
    const names = Object.keys(JSON.parse(environment));
    expect(names).toContain('GIVEN');
    expect(names.filter((name) => /TICKWRIGHT|REDIS|MCP_SERVERS/.test(name))).toEqual([]);

    const slow = await world.register([
      { tool: 'all.trigger-long-running-operation', params: { duration: 50 } },
    ]);
    const started = await world.engine.tasks.run(slow.id);
    await eventually(async () => (await world.engine.runs.get(started.id)).status === 'RUNNING');
    // The same pipe carries both calls, so this answer shows that the slow one has arrived.
    await runNow(world, [routine[0]]);
    process.kill((await worker.waitForLog(({ msg }) => msg === CONNECTED)).serverPid as number, 'SIGKILL');
    expect(await world.ended(started)).toMatchObject({
      status: 'FAILURE',
      outcomeUnknown: true,
      steps: [{ attempts: 1 }],
    });
    expect(await runNow(world, routine)).toMatchObject({ status: 'SUCCESS' });

    expect(await worker.stop()).toBe(0);
    expect(isAlive(worker.logs.findLast(({ msg }) => msg === CONNECTED).serverPid as number)).toBe(false);
  });

  test('a child that ignores its input and SIGTERM still ends with a worker that is killed', async () => {
    const world = createWorld();
    const env = { MCP_SERVERS: JSON.stringify({ child: childServer('--stubborn') }) };
    const worker = await spawnWorker({
      ...world.process,
      env,
      config: new URL('env.config.js', import.meta.url),
    });
    const pid = (await worker.waitForLog(({ msg }) => msg === CONNECTED)).serverPid as number;
    expect(isAlive(pid)).toBe(true);
    await worker.kill();
    await eventually(() => !isAlive(pid));
  });

  test('a server that is down at the start keeps its place in the catalogue, and its runs wait for it', async () => {
    const world = createWorld();
    const lock = join(await tempFolder(), 'lock');
    const mcpServers = { child: childServer('--down-while', lock) };
    const first = await startToolWorker(world, { mcpServers });
    await listed(world, 'child.pid');
    const before = await catalogue(world);
    const task = await world.register([{ tool: 'child.pid', retryDelay: '50ms', maxRetries: 50 }]);
    await first.close();

    await writeFile(lock, '');
    await startToolWorker(world, { mcpServers });
    expect(await catalogue(world)).toEqual(before);
    const run = await world.engine.tasks.run(task.id);
    await eventually(async () => {
      expect((await world.engine.runs.get(run.id)).steps[0].error).toMatch(
        /was not sent.*the database is locked/s,
      );
    });
    await rm(lock);
    expect(await world.ended(run)).toMatchObject({ status: 'SUCCESS' });
  });

  test('a server that speaks only the 2026 protocol works', async () => {
    const world = createWorld();
    await startToolWorker(world, { mcpServers: { child: childServer('--modern-only') } });
    await listed(world, 'child.pid');
    expect(await runNow(world, [{ tool: 'child.pid' }])).toMatchObject({ status: 'SUCCESS' });
  });
});

describe.each(PROTOCOLS)('over HTTP, with the %s protocol', (protocol) => {
  async function start(tools) {
    const world = createWorld();
    const server = await startMcpServer(protocol, tools);
    await startToolWorker(world, { mcpServers: { web: { url: server.url } } });
    await listed(world, `web.${Object.keys(tools)[0]}`);
    return { world, server };
  }
  const once = { retryDelay: '10ms', maxRetries: 1 };

  test("the tool's own error and a refusal are retried, and a gateway's failure is unknown", async () => {
    const { world, server } = await start({ fail: () => ({ ...text('no such city'), isError: true }) });
    const attempt = async () => {
      const { outcomeUnknown = false, steps } = await runNow(world, [{ tool: 'web.fail', ...once }]);
      return [steps[0].attempts, outcomeUnknown, steps[0].error];
    };
    expect(await attempt()).toEqual([2, false, 'no such city']);
    server.state.failWith = 503;
    expect(await attempt()).toEqual([2, false, expect.stringContaining('503')]);
    server.state.failWith = 504;
    expect(await attempt()).toEqual([1, true, expect.stringContaining('504')]);
  });

  test('a call that is cut off is unknown, and the next one works', async () => {
    const { world, server } = await start({
      async cut(_input, { mcpReq }) {
        // Opens the reply's stream, so that it is the stream that breaks and not the request.
        await mcpReq.notify({ method: 'notifications/progress', params: { progressToken: 0, progress: 1 } });
        setTimeout(() => server.crash(), 50);
        return new Promise(() => {});
      },
      hello: () => text('hello'),
    });
    expect(await runNow(world, [{ tool: 'web.cut', ...once }])).toMatchObject({
      reason: 'outcome_unknown',
      steps: [{ attempts: 1 }],
    });
    expect(await runNow(world, [{ tool: 'web.hello', ...once }])).toMatchObject({
      steps: [{ output: 'hello' }],
    });
  });

  test("the step's timeout cancels the call at the server", async () => {
    const signals = [];
    const { world } = await start({
      hang: (_input, { mcpReq }) => new Promise(() => signals.push(mcpReq.signal)),
    });
    expect(await runNow(world, [{ tool: 'web.hang', timeout: '2s' }])).toMatchObject({
      reason: 'timeout',
    });
    await eventually(() => expect(signals.map(({ aborted }) => aborted)).toEqual([true]));
  });

  test('the catalogue follows the list of tools without waiting for a heartbeat', async () => {
    const world = createWorld({ lease: '10m' });
    const tools: any = { old: () => text('old') };
    const server = await startMcpServer(protocol, tools);
    await startToolWorker(world, { mcpServers: { web: { url: server.url } } });
    await listed(world, 'web.old');
    await eventually(() => protocol === '2026' || server.streaming().length === 1);
    tools.young = () => text('young');
    delete tools.old;
    await server.toolsChanged();
    await eventually(async () => expect((await catalogue(world)).names).toEqual(['web.young']));
    expect(await runNow(world, [{ tool: 'web.young' }])).toMatchObject({ status: 'SUCCESS' });
  });
});

test('a step that times out while its server has yet to answer the handshake is a plain retry', async () => {
  const world = createWorld();
  const server = await startMcpServer('2026', { hello: () => text('hello') });
  await startToolWorker(
    world,
    { mcpServers: { web: { url: server.url, credential: 'web' } } },
    { credentials: () => 'token' },
  );
  await listed(world, 'web.hello');
  server.state.isSilent = true;
  const run = await runNow(world, [
    { tool: 'web.hello', timeout: '100ms', retryDelay: '10ms', maxRetries: 1 },
  ]);
  expect(run).toMatchObject({ reason: 'timeout', steps: [{ status: 'failed', attempts: 2 }] });
});

test('workers with different lists do not make the catalogue flap, and one that has heard none yields', async () => {
  const world = createWorld({ lease: '600ms' });
  const servers = await Promise.all(
    ['a', 'b', 'c'].map((name) => startMcpServer('2026', { [name]: () => text(name) })),
  );
  servers[2].state.failWith = 503;
  for (const [index, { url }] of servers.entries()) {
    await startToolWorker(world, {
      mcpServers: { web: { url } },
      tools: { [`own${index}`]: { run: () => index } },
    });
  }
  await listed(world, 'web.b');
  const beats = new Set();
  const seen = new Set();
  await eventually(async () => {
    seen.add((await catalogue(world)).names.join());
    for (const { id, lastSeenAt } of (await world.engine.workers.list()).items) beats.add(id + lastSeenAt);
    return beats.size >= 12;
  });
  expect([...seen]).toEqual(['own1,web.b']);
  const run = await runNow(world, [{ tool: 'web.b', retryDelay: '10ms', maxRetries: 50 }]);
  expect(run.steps[0].output).toBe('b');
});

test('an mcp handler in a hooks file decides for a hook runner, and denies when its reply is no decision', async () => {
  const world = createWorld();
  const server = await startMcpServer('2026', {
    judge: ({ toolInput, team }) =>
      text(toolInput.reply ?? JSON.stringify({ decision: 'allow', reason: `for ${team}` })),
  });
  const hooksFile = join(await tempFolder(), 'hooks.json');
  const handler = { type: 'mcp', server: 'policy', tool: 'judge', input: { team: 'ops' } };
  await writeFile(hooksFile, JSON.stringify({ hooks: { preTool: [{ hooks: [handler] }] } }));
  const config = { runtimes: [{ id: RUNTIME, hooksFile, mcpServers: { policy: { url: server.url } } }] };
  const runner = createHookRunner({ config, runtime: RUNTIME, client: world.engine, logger: world.logger });
  cleanUpLater(() => runner.close());
  const judge = (reply?: string) => runner.run('preTool', { toolName: 'deploy', toolInput: { reply } });

  expect(await judge()).toMatchObject({ decision: 'allow', feedback: 'for ops', failures: [] });
  expect(await judge('{"decision": "deny"}')).toMatchObject({ decision: 'deny', failures: [] });
  expect(await judge('fine by me')).toMatchObject({
    decision: 'deny',
    failures: [{ error: expect.stringContaining('JSON') }],
  });
});
