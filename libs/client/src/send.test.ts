import { once } from 'node:events';
import { type RequestListener, createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect, it, onTestFinished } from 'vitest';
import { createClient } from './client.ts';

async function serve(listener: RequestListener, options = {}) {
  const server = createServer(listener).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { client: createClient({ url, key: 'k', retries: 0, ...options }) };
}

it('carries text both ways, also a character that is split between two reads', async () => {
  const { client } = await serve((request, response) => request.pipe(response));
  const reason = '작업 🕖'.repeat(50_000);
  expect(await client.tasks.pause('a', { reason })).toEqual({ reason });
});

it.each([
  ['before its answer', () => undefined],
  ['in the middle of its answer', (_, response) => response.write('{')],
])('gives up on a server that falls silent %s', async (_, listener) => {
  const { client } = await serve(listener, { timeout: '100ms' });
  await expect(client.tasks.list()).rejects.toThrow('did not answer within 100ms');
});

it.each([
  ['before its answer', (_, response) => response.destroy()],
  ['in the middle of its answer', (_, response) => response.write('{}', () => response.destroy())],
])('reports a connection that is cut %s', async (_, listener) => {
  const { client } = await serve(listener);
  await expect(client.tasks.list()).rejects.toThrow('cannot reach the API');
});

it('follows no redirect', async () => {
  const { client } = await serve((_, response) => response.writeHead(301, { location: '/' }).end());
  await expect(client.tasks.list()).rejects.toThrow('answered 301');
});

it('streams activity, and hangs up when the subscription is closed', async () => {
  let hungUp;
  const { client } = await serve((_, response) => {
    hungUp = once(response, 'close');
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    response.write(': position 1-0\n\ndata: {"id":"2-0"}\n\n');
  });
  let hear;
  const heard = new Promise((resolve) => (hear = resolve));
  const subscription = await client.activity.follow(hear);
  expect(await heard).toEqual({ id: '2-0' });
  await subscription.close();
  await hungUp;
});
