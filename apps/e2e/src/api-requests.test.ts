import { Validator } from '@seriousme/openapi-schema-validator';
import { allOperations } from '@tickwright/core';
import { beforeAll, describe, expect, it } from 'vitest';
import { type Platform, greeting, startPlatform } from './support/api.ts';
import { connectRedis, eventually, startProxy } from './support/index.ts';

let api: Platform;
beforeAll(async () => {
  api = await startPlatform({ settings: { partitions: 3, maxBodyBytes: 2 ** 20 } });
});

const as = (owner) => ({ 'tickwright-owner': owner });

it('refuses an integer that a double would round', async () => {
  const body = JSON.stringify(greeting({ routine: [{ tool: 'echo', params: { id: 'ID' } }] }));
  const reply = await api.request('POST', '/v1/tasks', { body: body.replace('"ID"', '1234567890123456789') });
  expect(reply).toMatchObject({ status: 422, body: { field: 'routine[0].params.id' } });
});

describe('a bad task', () => {
  it.each([
    [{ schedule: { cron: '0 0 9 * * *' } }, 'invalid_cron', 'schedule.cron', '"0 9 * * *"'],
    [
      { schedule: { cron: '0 9 * * *', timezone: 'Asia/Seul' } },
      'invalid_cron',
      'schedule.timezone',
      'Asia/Seoul',
    ],
    [{ runtime: 'agent:dmeo' }, 'unknown_runtime', 'runtime', '"agent:demo"'],
    [{ routine: [{ tool: 'gret' }] }, 'unknown_tool', 'routine[0].tool', '"greet"'],
    [
      { routine: [{ tool: 'greet', params: { name: 7 } }] },
      'invalid_request',
      'routine[0].params.name',
      'string',
    ],
    [{ routine: [{ tool: 'echo', timeout: 30 }] }, 'invalid_request', 'routine[0].timeout', '"30s"'],
    [{ key: '' }, 'invalid_request', 'key', 'must not be empty'],
    [{ shedule: {} }, 'invalid_request', 'shedule', '"schedule"'],
  ])('%j names its field and fix, stores nothing and uses no quota', async (change, code, field, fix) => {
    const owner = api.admin.as('user:bad');
    const refusal = { status: 422, code, field, message: expect.stringContaining(fix) };
    await expect(owner.tasks.register(greeting(change))).rejects.toMatchObject(refusal);
    expect(await api.admin.owners.get('user:bad')).toMatchObject({ tasks: 0 });
    expect(await connectRedis().keys(`${api.settings.prefix}:*:task:*`)).toEqual([]);
  });

  it('is not stored under a bad API key either', async () => {
    const registering = api.clientFor('wrong').tasks.register(greeting());
    await expect(registering).rejects.toMatchObject({
      code: 'unauthorized',
      message: expect.stringContaining('ask an admin'),
    });
    expect((await api.admin.tasks.list()).items).toEqual([]);
  });

  it('fails alone in a batch', async () => {
    await api.admin.owners.update('user:one', { taskQuota: 1 });
    const [one, two] = [greeting({ owner: 'user:one' }), greeting({ owner: 'user:two' })];
    const tasks = [one, greeting({ schedule: { cron: 'x' } }), null, one, two];
    expect((await api.admin.tasks.registerBatch({ tasks })).items).toMatchObject([
      { owner: 'user:one', change: 'created' },
      { code: 'invalid_cron' },
      { code: 'invalid_request' },
      { code: 'quota_exceeded' },
      { owner: 'user:two', change: 'created' },
    ]);
  });
});

describe('requests', () => {
  it.each([
    ['GET', '/v1/nothing', undefined, 404, /no route GET "\/v1\/nothing"/],
    ['PUT', '/v1/tasks', '{', 404, /no route PUT/],
    ['GET', '/v1/tasks/%zz', undefined, 400, /not a valid url/],
    ['GET', `/v1/tasks/${'x'.repeat(20_000)}`, undefined, 413, /overflow/i],
    ['POST', '/v1/tasks', '{"name":', 400, /not JSON/],
    ['POST', '/v1/tasks', Buffer.from('{"name":"\xe9"}', 'latin1'), 400, /UTF-8/],
    ['POST', '/v1/tasks', 'null', 422, /expected object/],
    ['POST', '/v1/tasks', ' '.repeat(2 ** 23), 413, /limit of 1 MiB/],
    ['POST', '/v1/tasks?dryrun=true', greeting(), 422, /did you mean "dryRun"/],
    ['POST', '/v1/tasks?dryRun=1', greeting(), 422, /dryRun: .*boolean/],
    ['GET', '/v1/tasks?limt=5', undefined, 422, /did you mean "limit"/],
    ['GET', '/v1/tasks?limit=', undefined, 422, /limit: .*number/],
    ['GET', '/v1/tasks?limit=1&limit=2', undefined, 422, /limit: /],
    ['GET', '/v1/activity?after=nonsense', undefined, 422, /after: "nonsense" is not the id/],
  ])('case %# of a bad request gets a problem', async (method, path, sent, status, detail) => {
    const { headers, body, ...reply } = await api.request(method, path, { body: sent });
    expect(headers.get('content-type')).toMatch(/^application\/problem\+json/);
    expect([reply.status, body.status]).toEqual([status, status]);
    expect(body.detail).toMatch(detail);
  });

  it('checks the key before it reads the body', async () => {
    expect((await api.request('POST', '/v1/tasks', { key: '', body: ' '.repeat(2 ** 21) })).status).toBe(401);
  });

  it('answers 201 only when it created something', async () => {
    const post = async (query, changes = {}) => {
      const body = greeting({ key: 'k', ...changes });
      const reply = await api.request('POST', `/v1/tasks${query}`, { body, headers: as('user:status') });
      return [reply.status, reply.body.change];
    };
    expect(await post('?dryRun=true')).toEqual([200, 'created']);
    expect(await post('?dryRun=false', { dryRun: true })).toEqual([200, 'created']);
    expect(await post('')).toEqual([201, 'created']);
    expect(await post('')).toEqual([200, 'unchanged']);
    expect(await post('', { name: 'New' })).toEqual([200, 'updated']);
  });

  it('never does the work when asked for a dry run', async () => {
    const { id } = await api.admin.tasks.register(greeting());
    const path = `/v1/tasks/${id}`;
    expect((await api.request('POST', `${path}/run?dryRun=true`)).body).toMatchObject({ field: 'dryRun' });
    expect((await api.request('DELETE', path, { body: { dryRun: true } })).status).toBe(422);
    expect((await api.request('POST', `${path}/pause?dryRun=true`)).status).toBe(200);
    await api.admin.tasks.cancel(id, { dryRun: true });
    expect(await api.admin.tasks.get(id)).toMatchObject({ status: 'active' });
    expect((await api.admin.tasks.history(id)).items).toEqual([]);
    const empty = { body: '', headers: { 'content-type': 'application/json' } };
    expect((await api.request('POST', `${path}/run`, empty)).status).toBe(202);
  });

  it('carries a BOM, any content type and a __proto__ key through to the tool', async () => {
    const params = '{"__proto__":{"a":[]},"constructor":{"prototype":1},"text":"작업 😀"}';
    const task = JSON.stringify(greeting({ routine: [{ tool: 'echo', params: JSON.parse(params) }] }));
    for (const type of ['application/json; charset=utf-8', 'application/x-www-form-urlencoded']) {
      const sent = { body: `\ufeff${task}\r\n`, headers: { 'content-type': type } };
      const { steps } = await api.runToEnd((await api.request('POST', '/v1/tasks', sent)).body.id);
      expect(JSON.stringify(steps[0].output)).toBe(params);
    }
  });

  it('pages through every task once, newest first', async () => {
    const tasks = Array.from({ length: 25 }, (_, n) => greeting({ name: 'Paged', owner: `user:p${n}` }));
    const { items: made } = await api.admin.tasks.registerBatch({ tasks });
    const seen = [];
    for (let cursor; cursor !== null;) {
      const page = await api.admin.tasks.list({ name: 'paged', limit: 7, cursor });
      expect(page.items.length).toBeLessThanOrEqual(7);
      seen.push(...page.items.map(({ id }) => id));
      cursor = page.nextCursor;
    }
    expect(seen).toEqual(
      made
        .map(({ id }: any) => id)
        .sort()
        .reverse(),
    );
  });

  it('describes every operation in valid OpenAPI 3.1', async () => {
    const { body } = await api.request('GET', '/openapi.json', { key: '' });
    const validator = new Validator();
    expect(await validator.validate(body)).toEqual({ valid: true });
    expect(validator.version).toBe('3.1');
    const described = Object.values(body.paths).flatMap((path) =>
      Object.values(path).map((o) => o.operationId),
    );
    const others = ['activity.follow', 'webhook.send', 'webhook.deliver', 'mcp.send', 'metrics.scrape'];
    const expected = [...others, ...allOperations.map(({ group, name }) => `${group}.${name}`)];
    expect(described.sort()).toEqual(expected.sort());
  });
});

describe('an idempotency key', () => {
  it('takes effect once across two APIs', async () => {
    const clients = [api, await api.addApi()].map(({ admin }) => admin.as('user:twice'));
    const once = { idempotencyKey: '열쇠' };
    const onAll = (call) => Promise.all([...clients, ...clients, ...clients].map(call));
    const tasks: any[] = await onAll((client) => client.tasks.register(greeting(), once));
    const runs: any[] = await onAll((client) => client.tasks.run(tasks[0].id, {}, once));
    const batches: any[] = await onAll((client) =>
      client.tasks.registerBatch({ tasks: [greeting(), greeting()] }, once),
    );
    const distinct = (items) => new Set(items.map(({ id }) => id)).size;
    expect([tasks, runs, batches.flatMap(({ items }) => items)].map(distinct)).toEqual([1, 1, 2]);
    expect((await clients[0].tasks.list()).items).toHaveLength(3);
    expect((await clients[0].runs.list()).items).toHaveLength(1);
  });

  it('is scoped to the API key and the owner, and refused for other input', async () => {
    const { key } = await api.admin.keys.create({ role: 'admin' });
    const register = (client, changes = {}) =>
      client.tasks.register(greeting(changes), { idempotencyKey: 'same' });
    const clients = [api.admin.as('user:a'), api.admin.as('user:b'), api.clientFor(key).as('user:a')];
    await expect(register(clients[0], { runtime: 'agent:none' })).rejects.toMatchObject({ field: 'runtime' });
    const tasks = await Promise.all(clients.map((client) => register(client)));
    expect(new Set(tasks.map(({ id }) => id)).size).toBe(3);
    await expect(register(clients[0], { name: 'Other' })).rejects.toMatchObject({ field: 'Idempotency-Key' });
  });
});

describe('trouble on the server', () => {
  it('gives 503 while Redis is away, logs little, and recovers', async () => {
    const proxy = await startProxy();
    const cutOff = await api.addApi({ redis: proxy.url });
    const { key } = await api.admin.keys.create({ role: 'viewer' });
    const logged = api.logs.length;
    proxy.refuse();
    const paths = ['/readyz', '/v1/tasks', '/v1/activity', '/admin/queues/api/queues'];
    const replies = await Promise.all(
      Array.from({ length: 40 }, (_, n) => cutOff.request('GET', paths[n % 4], n < 20 ? { key } : {})),
    );
    expect(replies.map(({ body }) => body.code)).toEqual(Array(40).fill('unavailable'));
    expect((await cutOff.request('GET', '/livez', { key: '' })).status).toBe(200);
    expect(api.logs.length - logged).toBeLessThan(6);
    proxy.accept();
    await eventually(async () => (await cutOff.request('GET', '/readyz', { key: '' })).status === 200);
  });

  it('keeps the cause of a 500 for the log', async () => {
    const broken = await startPlatform();
    await connectRedis().set(`${broken.settings.prefix}:{0}:api-keys`, 'not a hash');
    const { body } = await broken.request('GET', '/v1/keys');
    expect(body).toMatchObject({ status: 500, code: 'internal' });
    expect(JSON.stringify(body)).not.toContain('WRONGTYPE');
    expect(broken.logs.join()).toContain('WRONGTYPE');
  });
});
