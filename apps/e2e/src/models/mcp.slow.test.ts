import { once } from 'node:events';
import { request } from 'node:http';
import { createClient } from '@tickwright/client';
import { createSchedulingTools } from '@tickwright/mcp/tools';
import { beforeAll, describe, expect, it } from 'vitest';
import { API_ADMIN_KEY, type Platform, startPlatform } from '../support/api.ts';
import { eventually, runCli } from '../support/index.ts';
import { connect, transports } from './mcp-clients.ts';

let api: Platform;
beforeAll(async () => {
  api = await startPlatform();
});

const routine = [
  { tool: 'greet', tool_params: '{"name": "Alice"}' },
  { tool: 'echo', tool_params: { text: '$step.0.result' }, max_retries: 0, timeout_ms: 30_000 },
];
const ownerKey = async (owner) =>
  (await api.admin.keys.create({ role: 'owner', owner, runtimes: ['agent:demo'] })).key;

describe.each(['stdio', 'http'] as const)("the SDK's client over %s", (name) => {
  it('is told to send a long integer as text', async () => {
    const { call } = await connect(transports[name]({ url: api.url, key: await ownerKey('user:long') }));
    for (const tool_params of [{ id: 2 ** 60 }, '{"id": 1234567890123456789}']) {
      const task = {
        name: 'a',
        schedule: { type: 'once', at: '1h' },
        routine: [{ tool: 'echo', tool_params }],
      };
      await expect(call('schedule_task', task)).rejects.toThrow(
        /^routine\[0\]\.tool_params.*id: .* send it as text/,
      );
    }
  });

  it('schedules a task, sees it run, reads its history and cancels it, unseen by another owner', async () => {
    const { url } = api;
    const owner = `user:alice-${name}`;
    const asBob = { url, key: API_ADMIN_KEY, owner: 'user:bob', runtime: 'agent:demo' };
    const [alice, bob] = await Promise.all([
      connect(transports[name]({ url, key: await ownerKey(owner), timezone: 'asia/seoul' })),
      connect(transports[name](asBob), 'auto'),
    ]);
    expect(alice.client.getNegotiatedProtocolVersion()).not.toBe(bob.client.getNegotiatedProtocolVersion());

    const { tools } = await alice.client.listTools();
    expect(tools.map((tool) => tool.name)).toEqual(
      expect.arrayContaining(['schedule_task', 'list_scheduled_tasks', 'cancel_scheduled_task']),
    );
    const usable = await alice.call('list_routine_tools');
    expect(usable.tools.map((tool) => tool.name)).toEqual(['echo', 'greet']);

    const schedule = { type: 'once', at: 'now' };
    const { task_id, timezone } = await alice.call('schedule_task', { name: 'Hello', schedule, routine });
    expect(timezone).toBe('Asia/Seoul');
    expect(await api.admin.tasks.get(task_id)).toMatchObject({ owner, runtime: 'agent:demo' });
    const run = await eventually(async () => {
      const { runs } = await alice.call('get_task_history', { task_id });
      return runs[0]?.status === 'SUCCESS' && runs[0];
    });
    expect(run.trigger).toBe('schedule');
    expect(run.steps.map((step) => step.output)).toEqual(['Hello Alice', { text: 'Hello Alice' }]);

    const loose = {
      name: 'Hello',
      key: '',
      schedule: '{"type":"once","at":"1d"}',
      routine: JSON.stringify(routine),
    };
    const later = await alice.call('schedule_task', loose);
    await alice.call('cancel_scheduled_task', { task_id: later.task_id });

    expect(await bob.call('list_scheduled_tasks', { cursor: '' })).toEqual({ tasks: [] });
    for (const tool of ['get_task_history', 'cancel_scheduled_task']) {
      await expect(bob.call(tool, { task_id })).rejects.toThrow('task_id: there is no task');
    }

    expect((await alice.call('list_scheduled_tasks')).tasks).toMatchObject([{ task_id }]);
    expect(await alice.call('cancel_scheduled_task', { task_id })).toMatchObject({ status: 'cancelled' });
    expect(await alice.call('list_scheduled_tasks')).toEqual({ tasks: [] });
    await expect(alice.call('schedule_tasks')).rejects.toThrow('did you mean "schedule_task"?');
    expect([...alice.errors, ...bob.errors]).toEqual([]);
  });
});

describe('tickwright mcp', () => {
  const run = (key, ...flags) =>
    runCli(['mcp', ...flags], { env: { TICKWRIGHT_URL: api.url, TICKWRIGHT_KEY: key } });

  it('refuses to start with no key, or with an admin key and no owner, on standard error', async () => {
    const [keyless, ownerless] = await Promise.all([run(undefined), run(API_ADMIN_KEY)]);
    expect(keyless).toEqual({ code: 1, stdout: '', stderr: expect.stringContaining('TICKWRIGHT_KEY') });
    expect(ownerless).toEqual({
      code: 1,
      stdout: '',
      stderr: expect.stringContaining('--owner: is required'),
    });
  });
});

describe('/mcp', () => {
  const post = (options) =>
    api.request('POST', '/mcp', { body: { jsonrpc: '2.0', id: 1, method: 'tools/list' }, ...options });

  it.each([
    { role: 'owner', owner: 'user:reader', runtimes: ['agent:demo'], readOnly: true },
    { role: 'admin', readOnly: true },
    { role: 'viewer' },
  ])('lists only the tools that %j may call', async (kind) => {
    const { key } = await api.admin.keys.create(kind);
    const access = { url: api.url, key, owner: 'user:reader', runtime: 'agent:demo' };
    const { client, call } = await connect(transports.http(access));
    const reading = [
      'list_scheduled_tasks',
      'list_routine_tools',
      'get_scheduled_task',
      'get_task_history',
      'get_run',
    ];
    expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(reading);
    expect(await call('list_scheduled_tasks')).toEqual({ tasks: [] });
    await expect(call('start_run', { tool: 'echo' })).rejects.toThrow(/read-only|takes a key with role/);
    await expect(call('schedule_tasks')).rejects.not.toThrow('"schedule_task"');
    const own = await createSchedulingTools(createClient({ url: api.url, key }), access);
    expect(own.map(({ name }) => name)).toEqual(reading);
  });

  it('serves each request of one client from another node', async () => {
    const nodes = [api.url, (await api.addApi()).url];
    let requests = 0;
    const inTurn = (_url, init) => fetch(`${nodes[requests++ % 2]}/mcp`, init);
    const { call } = await connect(
      transports.http({ url: api.url, key: await ownerKey('user:kim') }, inTurn),
    );
    const task = { name: 'Daily', schedule: { type: 'cron', cron_expression: '0 0 29 2 *' }, routine };
    const replies = await Promise.all(Array.from({ length: 10 }, () => call('schedule_task', task)));
    expect(new Set(replies.map((reply) => reply.task_id)).size).toBe(1);
  });

  it('answers a single request, and refuses a faulty one', async () => {
    const key = await ownerKey('user:lee');
    const usual = {
      accept: 'application/json, text/event-stream',
      'content-type': 'application/json',
      'mcp-protocol-version': '2025-06-18',
    };
    const send = (message, headers = {}) =>
      post({
        key,
        headers: { ...usual, ...headers },
        body: JSON.stringify({ jsonrpc: '2.0', id: 'a', ...message }),
      });
    const messageIn = ({ body }) => JSON.parse(/^data: (.*)$/m.exec(body)![1]!);
    const pong = await send({ method: 'ping' });
    expect(messageIn(pong)).toEqual({ jsonrpc: '2.0', id: 'a', result: {} });
    expect(pong.headers.get('cache-control')).toBe('no-cache, no-transform');
    expect(pong.headers.get('x-content-type-options')).toBe('nosniff');
    expect(messageIn(await send({ method: 'nothing' }))).toMatchObject({ id: 'a', error: { code: -32601 } });
    expect(messageIn(await send({ method: 'tools/call' }))).toMatchObject({
      id: 'a',
      error: expect.anything(),
    });
    const others = await Promise.all([
      send({ method: 'notifications/initialized', id: undefined }),
      send({ method: 'ping', jsonrpc: '1.0' }),
      send({ method: 'ping' }, { 'mcp-protocol-version': '1999-01-01' }),
      send({ method: 'ping' }, { 'mcp-protocol-version': '2026-07-28' }),
      send({ method: 'ping' }, { accept: 'text/html' }),
      send({ method: 'ping' }, { 'content-type': 'text/plain' }),
    ]);
    expect(others.map(({ status }) => status)).toEqual([202, 400, 400, 400, 406, 415]);
  });

  it('refuses a page of another origin, with or without a key', async () => {
    const key = await ownerKey('user:ora');
    const statusFrom = async (origin, options = {}) =>
      (
        await post({
          key,
          headers: {
            origin,
            'content-type': 'application/json',
            accept: 'application/json, text/event-stream',
          },
          ...options,
        })
      ).status;
    for (const origin of ['https://other.example', 'http://127.0.0.1:1', 'null', ''])
      expect([await statusFrom(origin), await statusFrom(origin, { key: '' })], origin).toEqual([403, 403]);
    expect(await statusFrom(api.url)).toBe(200);

    const headers = {
      host: 'rebound.example',
      origin: 'http://rebound.example',
      authorization: `Bearer ${key}`,
    };
    const [rebound] = await once(request(`${api.url}/mcp`, { method: 'POST', headers }).end(), 'response');
    expect(rebound.resume().statusCode).toBe(403);
  });

  it('refuses a caller that it cannot bind, naming the header', async () => {
    const service = await api.admin.keys.create({ role: 'service', runtimes: ['agent:demo'] });
    const alice = await ownerKey('user:alice');
    const cases = [
      [API_ADMIN_KEY, {}, 403, 'Tickwright-Owner: is required'],
      [service.key, {}, 403, 'Tickwright-Owner: is required'],
      [API_ADMIN_KEY, { 'tickwright-owner': 'user:a' }, 422, 'choose from agent:demo, agent:other'],
      [alice, { 'tickwright-owner': 'user:bob' }, 403, 'acts for user:alice alone'],
      [alice, { 'tickwright-runtime': 'agent:other' }, 403, 'may not use "agent:other"'],
      [alice, { 'tickwright-runtime': '' }, 422, 'Tickwright-Runtime: must not be empty'],
      [alice, { 'tickwright-runtime': 'agent:demo:é' }, 422, 'Tickwright-Runtime: takes only ASCII'],
      [alice, { 'tickwright-timezone': 'Seoul' }, 422, 'Tickwright-Timezone: "Seoul" is not'],
      ['', {}, 401, 'Bearer'],
    ];
    for (const [key, headers, status, detail] of cases) {
      const reply = await post({ key, headers });
      expect([reply.status, reply.body.detail]).toEqual([status, expect.stringContaining(detail)]);
    }
  });

  it("does not take a browser's session", async () => {
    const signedIn = await api.request('POST', '/admin/sign-in', {
      key: '',
      headers: { origin: api.url },
      body: new URLSearchParams({ key: API_ADMIN_KEY }),
    });
    const cookie = signedIn.headers.get('set-cookie')!.split(';')[0];
    const headers = {
      cookie,
      origin: api.url,
      'tickwright-owner': 'user:a',
      'tickwright-runtime': 'agent:demo',
    };
    expect((await api.request('GET', '/v1/caller', { key: '', headers })).body.role).toBe('admin');
    expect((await post({ key: '', headers })).status).toBe(401);
  });
});
