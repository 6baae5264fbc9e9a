import { expect, test } from 'vitest';
import { RUNTIME, createWorld, eventually, spawnWorker } from '../support/index.ts';
import { PROTOCOLS, startMcpServer } from './http-server.ts';
import { startToolWorker } from './rig.ts';

const URI = 'file:///inbox';
const LISTENING = 'listening to an MCP server';

const arm = (world, key = `web:${URI}`) =>
  world.engine.rewakes.schedule({
    runtime: RUNTIME,
    hookId: 'watch',
    hookEvent: 'preTool',
    toolName: 'watched',
    trigger: { event: { type: 'mcp.resource_updated', key } },
    reason: 'wait for mail',
  });
const fired = (world, { id }) =>
  eventually(async () => (await world.engine.rewakes.get(id)).status === 'fired');
const storedEvents = async ({ redis, settings }) => (await redis.keys(`${settings.prefix}:*:event:*`)).length;

test('with three workers one update wakes one rewake once, also after the listener is killed and replaced', async () => {
  const world = createWorld({ lease: '2s' });
  const server = await startMcpServer('2025', {});
  const env = {
    ...world.process.env,
    MCP_SERVERS: JSON.stringify({ web: { url: server.url, subscribe: [URI] } }),
  };
  const spawn = () =>
    spawnWorker({ ...world.process, env, config: new URL('env.config.js', import.meta.url) });
  const workers = await Promise.all([spawn(), spawn(), spawn()]);
  const linesOf = (message) =>
    workers.flatMap((worker) =>
      worker.logs.filter(({ msg }) => msg === message).map((line) => ({ ...line, worker })),
    );

  async function update() {
    const envelope = await arm(world);
    await eventually(() => server.streaming().length === 3 && server.subscribed().length === 1);
    await server.resourceUpdated(URI);
    await fired(world, envelope);
    await eventually(() => linesOf('woken').some(({ rewake }) => rewake.envelopeId === envelope.id));
    return envelope.id;
  }

  const first = await update();
  const listener = linesOf(LISTENING)
    .sort((a, b) => a.time - b.time)
    .at(-1).worker;
  await listener.kill();
  workers.push(await spawn());
  const second = await update();

  await Promise.all(workers.map((worker) => worker.stop()));
  const wakes = linesOf('woken').map(({ rewake }) => rewake);
  expect(wakes.map(({ envelopeId }) => envelopeId).sort()).toEqual([first, second].sort());
  expect(wakes[0]).toMatchObject({ cause: 'event', payload: { uri: URI } });
  expect(await storedEvents(world)).toBe(2 * world.bases.length);
});

test.each(PROTOCOLS)(
  'under the %s protocol a reconnect subscribes again, and closing frees the seat',
  async (protocol) => {
    const world = createWorld({ lease: '10m' });
    const server = await startMcpServer(protocol, {});
    const runtime = {
      mcpServers: { web: { url: server.url, subscribe: [URI] } },
      hooks: [{ id: 'watch', event: 'preTool', run: () => {} }],
    };
    const listens = (count) =>
      eventually(
        () =>
          world.logs.filter(({ msg }) => msg === LISTENING).length === count &&
          (protocol === '2026' || server.subscribed().length === 1),
      );
    const worker = await startToolWorker(world, runtime);
    await listens(1);
    server.crash();
    await listens(2);
    const envelope = await arm(world);
    await server.resourceUpdated(URI);
    await fired(world, envelope);

    await worker.close();
    await startToolWorker(world, runtime);
    await listens(3);
    expect(await storedEvents(world)).toBe(world.bases.length);
  },
);
