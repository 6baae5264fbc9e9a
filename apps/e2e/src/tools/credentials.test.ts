import { expect, test } from 'vitest';
import { createWorld, eventually } from '../support/index.ts';
import { PROTOCOLS, startMcpServer, text } from './http-server.ts';
import { everythingKept, runNow, serve, startToolWorker } from './rig.ts';

/** Every encoding but base64 leaves this part as it is. */
const MARK = 'hunter2hunter2';
const alice = { owner: 'user:alice' };

test('a credential that a tool or a server echoes is in no record, activity or log', async () => {
  const world = createWorld();
  const secret = `"a/b ${MARK}`;
  const received = [];
  const site = await serve(({ url, headers }, response) => {
    received.push(headers.authorization);
    response
      .writeHead(url === '/' ? 200 : 401, { 'x-echo': headers.authorization })
      .end(JSON.stringify(headers));
  });
  const tools = {
    async output(_input, { credential, log }) {
      const value = await credential('api');
      received.push(value);
      log.child({ value }).warn({ err: new Error(value), [value]: 1 }, 'using %s', value);
      return { [value]: [encodeURIComponent(value), JSON.stringify(value), btoa(value)] };
    },
    // The cut of a long error falls inside the credential.
    error: async (_input, { credential }) =>
      Promise.reject(new Error('.'.repeat(1982) + (await credential('api')))),
  };
  await startToolWorker(
    world,
    {
      tools: { output: { run: tools.output }, error: { run: tools.error } },
      http: { allowHosts: [site.host] },
    },
    { credentials: (owner) => (owner === 'user:alice' ? { value: secret, origins: [site.url] } : undefined) },
  );
  const get = (path) => ({ tool: 'http.request', params: { url: site.url + path, credential: 'api' } });
  const steps = [{ tool: 'output' }, { tool: 'error', maxRetries: 0 }, get('/'), get('/refused')];
  const runs = await Promise.all(steps.map((step) => runNow(world, [step], alice)));

  expect(received.sort()).toEqual([secret, `Bearer ${secret}`, `Bearer ${secret}`]);
  for (const run of runs) expect(JSON.stringify(run.steps)).toContain('[redacted]');
  expect(runs[0].steps[0].output).toEqual({
    '[redacted]': ['[redacted]', '"[redacted]"', expect.stringMatching(/^\[redacted]=*$/)],
  });
  const kept = await everythingKept(world);
  for (const present of ['using [redacted]', 'step.failed']) expect(kept).toContain(present);
  expect(kept).not.toContain('hunter2');

  const other = await runNow(world, [steps[0]], { owner: 'user:bob' });
  expect(other.steps[0]).toMatchObject({ attempts: 1, error: 'user:bob has no credential "api"' });
});

test.each(PROTOCOLS)(
  "under the %s protocol each owner's calls carry their own credential, in no shared session",
  async (protocol) => {
    const world = createWorld();
    const whoami = (_input, { http }) => {
      const authorization = http.req.headers.get('authorization');
      return text(`${/alice|bob|system/.exec(authorization)} with ${authorization}`);
    };
    const server = await startMcpServer(protocol, { whoami });
    const credentials = (owner) => (owner === 'user:carol' ? undefined : `${owner}-${MARK}`);
    await startToolWorker(
      world,
      { mcpServers: { web: { url: server.url, credential: 'web' } } },
      { credentials },
    );
    await eventually(() => world.logs.some(({ msg }) => msg === 'connected to an MCP server'));

    const runs = await Promise.all(
      ['alice', 'bob', 'carol'].map((name) =>
        runNow(world, [{ tool: 'web.whoami' }], { owner: `user:${name}` }),
      ),
    );
    expect(runs.map(({ steps: [{ output, error }] }) => output ?? error)).toEqual([
      'alice with Bearer [redacted]',
      'bob with Bearer [redacted]',
      'user:carol has no credential "web"',
    ]);
    const inSessions = server.requests.filter(({ session }) => session);
    const sessions = new Set(inSessions.map(({ session }) => session));
    expect(sessions.size).toBe(protocol === '2025' ? 3 : 0);
    expect(new Set(inSessions.map(({ session, authorization }) => session + authorization)).size).toBe(
      sessions.size,
    );
    await eventually(() => server.sessions.size <= 1);
    expect(await everythingKept(world)).not.toContain(MARK);
  },
);
