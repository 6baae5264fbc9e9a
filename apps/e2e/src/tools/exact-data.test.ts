import { fileURLToPath } from 'node:url';
import { beforeAll, expect, test } from 'vitest';
import { serveLocally } from '../support/local-server.ts';
import { createWorld, eventually } from '../support/index.ts';
import { answer } from './raw-server.js';
import { catalogue, runNow, startToolWorker } from './rig.ts';

const ID = '1234567890123456789';
let world, origin;
let isBusy = false;
const deleted = [];

function serve({ method, url }, response, body) {
  const send = (type, text) => response.writeHead(200, { 'content-type': type }).end(text);
  if (url === '/posts') return send('application/json', `{"id":${ID}}`);
  if (url.startsWith('/posts/')) return response.end(String(deleted.push(url)));
  if (url === '/echo') return send('text/plain', body);
  if (!url.startsWith('/mcp/')) return response.writeHead(404).end(`Cannot ${method} ${url}`);
  if (method !== 'POST') return response.writeHead(405).end();
  if (isBusy) return response.writeHead(429, { 'retry-after': '120' }).end(`too many for ${url}`);
  const reply = answer(body);
  if (!reply) return response.writeHead(202).end();
  return url === '/mcp/json'
    ? send('application/json', reply)
    : send('text/event-stream', `data: ${reply}\r\n\r\n`);
}

beforeAll(async () => {
  world = createWorld();
  origin = await serveLocally(serve);
  const args = [fileURLToPath(new URL('raw-server.js', import.meta.url)), '--stdio'];
  const mcpServers = {
    child: { command: process.execPath, args, env: { RAW_TOKEN: 'a-token-of-the-server' } },
    json: { url: `${origin}/mcp/json` },
    stream: { url: `${origin}/mcp/stream` },
    own: { url: `${origin}/mcp/stream`, credential: 'own' },
  };
  const http = { allowHosts: [new URL(origin).host] };
  await startToolWorker(world, { http, mcpServers }, { credentials: () => 'a-credential' });
  await eventually(async () => (await catalogue(world)).names.length === 5);
});

test('the record that a response names is the one that is deleted', async () => {
  await runNow(world, [
    { id: 'a', tool: 'http.request', params: { url: `${origin}/posts` } },
    { tool: 'http.request', params: { method: 'DELETE', url: `${origin}/posts/\${{ steps.a.body.id }}` } },
  ]);
  expect(deleted).toEqual([`/posts/${ID}`]);
});

test('an error names the origin alone, also when the answer quotes the path', async () => {
  const { error } = await runNow(world, [
    { tool: 'http.request', params: { url: `${origin}/bot42:TOKEN/send` } },
  ]);
  expect(error).toContain(`GET ${origin}: status 404: Cannot GET [redacted]`);
  expect(error).not.toContain('TOKEN');
});

test.each(['child', 'json', 'stream'])(
  'the MCP server %s gets params as given, and its integers stay exact',
  async (name) => {
    const { steps } = await runNow(world, [{ tool: `${name}.find` }]);
    expect(steps[0].output).toEqual({
      id: ID,
      name: 'é',
      given: '{}',
      token: name === 'child' ? '[redacted]' : '',
    });
    const wrong = world.register([{ tool: `${name}.find`, params: { n: 'one' } }]);
    await expect(wrong).rejects.toMatchObject({ field: 'routine[0].params.n' });
  },
);

test.each(['child', 'json'])(
  'the MCP server %s gets a long id as a number where it wants one',
  async (name) => {
    const id = '${{ steps.a.id }}';
    const { steps } = await runNow(world, [
      { id: 'a', tool: `${name}.find` },
      { tool: `${name}.find`, params: { n: id, ids: [null, `-${ID}`], text: id } },
    ]);
    expect(steps[1].output.given).toBe(`{"n":${ID},"ids":[null,-${ID}],"text":"${ID}"}`);
    const overMaximum = world.register([{ tool: `${name}.find`, params: { n: `${ID}0` } }]);
    await expect(overMaximum).rejects.toMatchObject({ field: 'routine[0].params.n' });
  },
);

test.each([
  ['application/json', `{"number":[${ID}],"text":"${ID}"}`],
  ['application/x-www-form-urlencoded', `number=${ID}&text=${ID}`],
])('int() sends a long id as a number in a body of %s', async (type, sent) => {
  const body = { number: ['${{ int(steps.a.body.id) }}'], text: '${{ steps.a.body.id }}' };
  const { steps } = await runNow(world, [
    { id: 'a', tool: 'http.request', params: { url: `${origin}/posts` } },
    {
      tool: 'http.request',
      params: { method: 'POST', url: `${origin}/echo`, headers: { 'content-type': type }, body },
    },
  ]);
  expect(steps[1].output.body).toBe(sent);
});

test('the engine refuses a long integer in a payload, as the API does', async () => {
  const payload = { order: { id: Number(ID) } };
  const refusal = { code: 'invalid_request', field: 'payload.order.id' };
  const { events, rewakes } = world.engine.as('user:alice');
  await expect(events.send({ eventType: 'paid', eventKey: '1', payload })).rejects.toMatchObject(refusal);
  const rewake = {
    runtime: 'agent:test',
    hookId: 'h',
    hookEvent: 'preTool',
    trigger: { delay: '1m' },
    reason: '',
  };
  await expect(rewakes.schedule({ ...rewake, payload })).rejects.toMatchObject(refusal);
  await expect(rewakes.schedule({ ...rewake, correlation: payload })).rejects.toMatchObject({
    field: 'correlation.order.id',
  });
  await events.send({ eventType: 'weighed', eventKey: '1', payload: { kilograms: 5.97e24 } });
});

test.each(['json', 'own'])('a step waits as long as the MCP server %s asks', async (name) => {
  isBusy = true;
  const { id } = await world.engine.tasks.run((await world.register([{ tool: `${name}.find` }])).id);
  const run = await eventually(async () => {
    const found = await world.engine.runs.get(id);
    return found.status === 'WAITING' && found;
  });
  expect(Date.parse(run.waitingUntil) - Date.parse(run.startedAt)).toBeGreaterThan(119_000);
  expect(run.steps[0].error).not.toContain('/mcp/');
});
