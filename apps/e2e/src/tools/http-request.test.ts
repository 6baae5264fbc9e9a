import { text } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { beforeAll, describe, expect, test } from 'vitest';
import { RUNTIME, createWorld, eventually } from '../support/index.ts';
import { runNow, serve, startToolWorker } from './rig.ts';

let world, site, partner, hidden;
const received = [];

/** Answers as the query says, and otherwise echoes the request. */
async function answer(request, response) {
  const { pathname, searchParams } = new URL(request.url, 'http://host');
  const seen = {
    method: request.method,
    url: request.url,
    headers: request.headers,
    body: await text(request),
  };
  received.push(seen);
  const { status = '200', ...headers } = Object.fromEntries(searchParams);
  if (pathname === '/cut') return request.socket.destroy();
  if (pathname === '/loop') return response.writeHead(302, { location: '/loop' }).end();
  if (pathname === '/bomb')
    return response.writeHead(200, { 'content-encoding': 'gzip' }).end(gzipSync(Buffer.alloc(10 ** 6)));
  if (pathname === '/latin')
    return response
      .writeHead(200, { 'content-type': 'text/plain; charset=ISO-8859-1' })
      .end(Buffer.from('café', 'latin1'));
  if (pathname === '/as') return response.writeHead(Number(status), headers).end('why');
  response
    .writeHead(200, { 'content-type': 'application/json', 'set-cookie': 'session=1' })
    .end(JSON.stringify(seen));
}

beforeAll(async () => {
  world = createWorld({ taskQuota: 1000 });
  [site, partner, hidden] = await Promise.all([serve(answer), serve(answer), serve(answer)]);
  const credentials = (_owner, name) =>
    ({ site: { value: 'key-for-the-site', origins: [site.url], header: 'x-key' }, bare: 'has-no-origins' })[
      name
    ];
  const runtimes = [
    { id: RUNTIME, http: { allowHosts: [site.host, partner.host], maxResponseBytes: 10_000 } },
    { id: 'agent:plain' },
  ];
  await startToolWorker(world, {}, { runtimes, credentials });
});

async function request(params) {
  received.length = 0;
  const run = await runNow(world, [{ tool: 'http.request', params, maxRetries: 1, retryDelay: '10ms' }]);
  return { ...run.steps[0], isUnknown: run.outcomeUnknown ?? false };
}
const answering = (status, headers = {}, on = site) =>
  `${on.url}/as?${new URLSearchParams({ status, ...headers })}`;

test('only a runtime that asks for it has the tool', async () => {
  const routine = [{ tool: 'http.request', params: { url: site.url } }];
  await expect(world.register(routine, { runtime: 'agent:plain' })).rejects.toMatchObject({
    code: 'unknown_tool',
  });
});

test('it sends the query, a JSON body and the idempotency key, and parses the answer', async () => {
  const { output } = await request({
    url: `${site.url}/?a=%20`,
    method: 'POST',
    query: { q: 'a&b=é' },
    body: { n: [] },
  });
  expect(output).toMatchObject({ status: 200, body: { url: '/?a=%20&q=a%26b%3D%C3%A9', body: '{"n":[]}' } });
  expect(output.body.headers).toMatchObject({
    'content-type': 'application/json',
    'idempotency-key': expect.stringMatching(/^routine:/),
  });
  expect(output.headers).not.toHaveProperty('set-cookie');
  expect((await request({ url: `${site.url}/latin` })).output.body).toBe('café');
  expect((await request({ url: answering(404), acceptStatus: [404] })).output).toMatchObject({
    status: 404,
    body: 'why',
  });
});

describe('an unlisted server on loopback is never connected to', () => {
  test.each([
    '127.0.0.1',
    '127.1',
    '2130706433',
    '0x7f.0.0.1',
    '0177.0.0.1',
    '[::ffff:127.0.0.1]',
    'localhost',
    'LOCALHOST',
  ])('as %s, directly or by a redirect', async (host) => {
    const location = `http://${host}:${hidden.port}/`;
    for (const url of [location, answering(302, { location })]) {
      expect(await request({ url })).toMatchObject({
        attempts: 1,
        error: expect.stringContaining('is a loopback address'),
      });
    }
    expect(hidden.state.connections).toBe(0);
  });
});

test.each([
  ['GET', 404, 1, false],
  ['GET', 501, 1, false],
  ['GET', 502, 2, false],
  ['POST', 429, 2, false],
  ['POST', 500, 2, false],
  ['POST', 504, 1, true],
])('%s answered with %i makes %i attempts, all with one key', async (method, status, attempts, isUnknown) => {
  expect(await request({ url: answering(status), method })).toMatchObject({
    attempts,
    isUnknown,
    error: expect.stringContaining(`status ${status}: why`),
  });
  expect(received).toHaveLength(attempts);
  expect(new Set(received.map(({ headers }) => headers['idempotency-key'])).size).toBe(1);
});

test('a broken connection is repeated for GET alone', async () => {
  expect(await request({ url: `${site.url}/cut` })).toMatchObject({ attempts: 2, isUnknown: true });
  expect(await request({ url: `${site.url}/cut`, method: 'PUT' })).toMatchObject({
    attempts: 1,
    isUnknown: true,
  });
});

test('a POST is not made again because the page that it redirects to fails', async () => {
  const url = answering(303, { location: answering(503) });
  expect(await request({ url, method: 'POST', body: 'order' })).toMatchObject({
    attempts: 1,
    isUnknown: true,
  });
  expect(received.map(({ method, body }) => [method, body])).toEqual([
    ['POST', 'order'],
    ['GET', ''],
  ]);
});

test('Retry-After sets when the next attempt is made', async () => {
  const task = await world.register([
    { tool: 'http.request', params: { url: answering(429, { 'retry-after': '3600' }) } },
  ]);
  const { id } = await world.engine.tasks.run(task.id);
  const { waitingUntil } = await eventually(async () => {
    const run = await world.engine.runs.get(id);
    return run.status === 'WAITING' && run;
  });
  expect((Date.parse(waitingUntil) - Date.now()) / 60_000).toBeCloseTo(60, -1);
});

test.each([
  [() => ({ url: `${site.url}/bomb` }), 'over the limit of 10000 bytes'],
  [() => ({ url: `${site.url}/loop` }), 'limit of 5 times'],
  [() => ({ url: answering(302, { location: 'data:,hello' }) }), 'other than a plain http'],
  [() => ({ url: site.url, headers: { Host: partner.host } }), 'params.headers.Host'],
  [() => ({ url: site.url, body: 'x' }), 'GET takes none'],
  [() => ({ url: partner.url, credential: 'site' }), 'may not be sent to'],
  [() => ({ url: site.url, credential: 'bare' }), 'may not be sent to'],
  [() => ({ url: site.url, credential: 'other' }), 'has no credential "other"'],
])('what cannot work fails for good, saying why (%#)', async (params, error) => {
  const step = await request(params());
  expect(step).toMatchObject({ isUnknown: false, error: expect.stringContaining(error) });
  expect(step.attempts).toBeLessThan(2);
});

test('a credential follows a redirect within its origin, and is dropped for good by one elsewhere', async () => {
  const elsewhere = answering(307, { location: site.url }, partner);
  const url = answering(302, { location: answering(302, { location: elsewhere }) });
  await request({ url, credential: 'site', headers: { cookie: 'c' } });
  expect(received.map(({ headers }) => [headers['x-key'], headers.cookie])).toEqual([
    ['key-for-the-site', 'c'],
    ['key-for-the-site', 'c'],
    [undefined, undefined],
    [undefined, undefined],
  ]);
});
