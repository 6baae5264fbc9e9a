import { beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { createWorld, eventually } from '../support/index.ts';
import { PROTOCOLS, startMcpServer, text } from './http-server.ts';
import { everythingKept, runNow, serve, startToolWorker } from './rig.ts';

const [OLD, NEW] = ['old:hunter2/+ é', 'new:hunter2/+ é'];
const [OLD_IN_URL, NEW_IN_URL] = ['old:hunter2%2F%2B%20%C3%A9', 'new:hunter2%2F%2B%20%C3%A9'];
const PLACES = { header: {}, query: { query: 'key' }, path: { path: '/bot{credential}' } };

describe('http.request', () => {
  let world, site, other, answer, renewal;
  const [seen, asked] = [[], []];

  beforeAll(async () => {
    world = createWorld();
    site = await serve((request, response) => {
      seen.push([request.method, request.url, request.headers.authorization].join(' ').trim());
      const [status, location] = answer(seen.at(-1));
      const echo = [request.url, decodeURIComponent(request.url), encodeURIComponent(request.url)];
      response.writeHead(status, location ? { location } : {}).end(echo.join(' '));
    });
    other = await serve(({ url }, response) => (seen.push(`other ${url}`), response.end()));
    const credentials = (_owner, name, { rejected }) => {
      asked.push(rejected);
      const value = rejected ? renewal() : OLD;
      return value && { value, origins: [site.url], ...PLACES[name] };
    };
    const own = {
      run: async (_input, { credential }) => (await credential('header', { rejected: true })) === NEW,
    };
    await startToolWorker(
      world,
      { tools: { own }, http: { allowHosts: [site.host, other.host] } },
      { credentials },
    );
  });
  beforeEach(() => {
    seen.length = asked.length = 0;
    [answer, renewal] = [(line) => [line.includes('old') ? 401 : 200], () => NEW];
  });
  const request = async (credential, path, more = {}) => {
    const params = { url: site.url + path, credential, ...more };
    return (await runNow(world, [{ tool: 'http.request', params, maxRetries: 0 }])).steps[0];
  };

  test.each([
    ['header', '/send', `POST /send Bearer ${OLD}`, `POST /send Bearer ${NEW}`],
    ['query', '/send?a=1', `POST /send?a=1&key=${OLD_IN_URL}`, `POST /send?a=1&key=${NEW_IN_URL}`],
    ['path', '/bot{credential}/send', `POST /bot${OLD_IN_URL}/send`, `POST /bot${NEW_IN_URL}/send`],
  ])(
    'sends a credential in the %s, renews it after a 401, and keeps neither value',
    async (place, path, ...lines) => {
      expect(await request(place, path, { method: 'POST' })).toMatchObject({
        attempts: 1,
        output: { status: 200 },
      });
      expect([seen, asked]).toEqual([lines, [false, true]]);
      answer = () => [500];
      expect((await request(place, path)).error).toContain('status 500');
      expect(await everythingKept(world)).not.toContain('hunter2');
    },
  );

  test.each([
    ['a second 401', () => `${OLD}er`, 2],
    ['the same value', () => OLD, 1],
    ['no value', () => undefined, 1],
  ])('fails after %s, having asked once more', async (_name, value, requests) => {
    renewal = value;
    expect((await request('query', '/')).error).toContain('status 401');
    expect([seen.length, asked]).toEqual([requests, [false, true]]);
  });

  test('asks no second time after a 403, or a 401 that is accepted', async () => {
    await request('query', '/', { acceptStatus: [401] });
    answer = () => [403];
    await request('query', '/');
    expect(asked).toEqual([false, false]);
  });

  test('repeats only the rejected request of a chain', async () => {
    answer = (line) => (line.startsWith('POST') ? [303, 'result'] : [line.includes('old') ? 401 : 200]);
    await request('path', '/bot{credential}/send', { method: 'POST' });
    expect(seen).toEqual([
      `POST /bot${OLD_IN_URL}/send`,
      `GET /bot${OLD_IN_URL}/result`,
      `GET /bot${NEW_IN_URL}/result`,
    ]);
  });

  test('lets no redirect carry it to another origin', async () => {
    answer = (line) => [302, other.url + line.split(' ')[1]];
    await request('query', '/a?b=1');
    expect((await request('path', '/bot{credential}/a')).error).toContain('with the credential in the URL');
    expect(seen.filter((line) => line.startsWith('other'))).toEqual(['other /a?b=1']);
  });

  test("renews for a tool of one's own that asks", async () => {
    expect((await runNow(world, [{ tool: 'own' }])).output).toBe(true);
  });
});

test.each(PROTOCOLS)(
  'an MCP server of %s gets it in the URL, and a new one after a 401',
  async (protocol) => {
    const world = createWorld();
    let calls = 0;
    const server = await startMcpServer(protocol, { count: () => text(`call ${++calls}`) });
    const credentials = (owner, _name, { rejected }) => {
      if (owner === 'user:alice') server.state.failWith = rejected ? 0 : 401;
      return { value: rejected ? NEW : OLD, query: 'key' };
    };
    await startToolWorker(
      world,
      { mcpServers: { web: { url: server.url, credential: 'web' } } },
      { credentials },
    );
    await eventually(() => world.logs.some(({ msg }) => msg === 'connected to an MCP server'));

    const run = await runNow(world, [{ tool: 'web.count' }], { owner: 'user:alice' });
    expect(run.steps[0]).toMatchObject({ attempts: 1, output: 'call 1' });
    expect(new Set(server.requests.map(({ url, authorization }) => authorization ?? url))).toEqual(
      new Set([`/mcp?key=${OLD_IN_URL}`, `/mcp?key=${NEW_IN_URL}`]),
    );
    expect(await everythingKept(world)).not.toContain('hunter2');
  },
);
