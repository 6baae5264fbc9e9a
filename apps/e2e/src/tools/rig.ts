import { once } from 'node:events';
import { type RequestListener, createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { fileURLToPath } from 'node:url';
import { mcpPlugin } from '@tickwright/mcp/sources';
import { RUNTIME, type World, cleanUpLater } from '../support/index.ts';

const nodeServer = (url: URL | string, ...args: string[]) => ({
  command: process.execPath,
  args: [fileURLToPath(url), ...args],
});

/** The protocol's reference server, which we did not write. */
export const everything = nodeServer(
  new URL('../../../../node_modules/@modelcontextprotocol/server-everything/dist/index.js', import.meta.url),
  'stdio',
);

/** Ours, for what the reference server cannot be made to do. */
export const childServer = (...args: string[]) =>
  nodeServer(new URL('child-server.js', import.meta.url), ...args);

export const startToolWorker = (world: World, runtime: object, more: object = {}) =>
  world.startWorker({ runtimes: [{ id: RUNTIME, ...runtime }], ...more }, { plugins: [mcpPlugin] });

export async function runNow(world: World, routine, more = {}) {
  const task = await world.register(routine, more);
  return world.ended(await world.engine.tasks.run(task.id));
}

export async function catalogue(world: World) {
  const [runtime] = (await world.engine.runtimes.list()).items;
  return { ...runtime, names: runtime.tools.map(({ name }) => name) };
}

export function isAlive(pid: number) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** An HTTP server on loopback, for the length of the test. */
export async function serve(listener: RequestListener) {
  const server = createServer(listener);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  cleanUpLater(() => server.close().closeAllConnections());
  const { port } = server.address() as AddressInfo;
  const state = { connections: 0 };
  server.on('connection', () => state.connections++);
  return { server, state, port, host: `127.0.0.1:${port}`, url: `http://127.0.0.1:${port}` };
}

/** All that Tickwright has kept: every value in the store, activity included, and the log. */
export async function everythingKept({ redis, settings, logs }: World) {
  const read = {
    string: ['get'],
    hash: ['hgetall'],
    list: ['lrange', 0, -1],
    set: ['smembers'],
    zset: ['zrange', 0, -1],
    stream: ['xrange', '-', '+'],
  };
  const values = await Promise.all(
    (await redis.keys(`${settings.prefix}:*`)).map(async (key) => {
      const [command, ...args] = read[await redis.type(key)] ?? ['exists'];
      return [key, await redis.call(command, key, ...args)];
    }),
  );
  return JSON.stringify([values, logs]);
}
