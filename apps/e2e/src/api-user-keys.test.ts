import { allOperations } from '@tickwright/core';
import { beforeAll, describe, expect, it } from 'vitest';
import { API_ADMIN_KEY, type Platform, greeting, startPlatform } from './support/api.ts';
import { eventually } from './support/index.ts';

const PAGE = 'https://app.example.com';
const runtimes = ['agent:demo'];
const forAlice = (changes = {}) =>
  ({ role: 'owner', owner: 'user:alice', runtimes, expiresIn: '1h', ...changes }) as const;
let api: Platform;
let service;

beforeAll(async () => {
  api = await startPlatform({
    settings: { corsOrigins: 'HTTPS://App.Example.com:443/', failedKeyRate: 1, ownerKeyRate: 500 },
  });
  service = api.clientFor((await api.admin.keys.create({ role: 'service', runtimes })).key);
});

describe('a read-only key', () => {
  it.each([{ role: 'admin' }, { role: 'service', runtimes }, forAlice()])(
    'of role $role changes nothing',
    async (fields) => {
      const { key } = await api.admin.keys.create({ ...fields, readOnly: true } as never);
      const writes = allOperations.filter(
        ({ method, path }) => method !== 'GET' && !/preview|breakages/.test(path),
      );
      const answers = await Promise.all(
        writes.map(({ method, path }) => api.request(method, path.replace(/:\w+/g, 'user:alice'), { key })),
      );
      expect(new Set(answers.map(({ status }) => status))).toEqual(new Set([403]));
      expect((await api.request('PUT', '/admin/queues/api/queues/pause', { key })).status).toBe(403);
      expect(await api.clientFor(key).caller.get()).toMatchObject({ role: fields.role, readOnly: true });
      expect((await api.clientFor(key).cron.preview({ cron: '0 7 * * *' })).cron).toBe('0 7 * * *');
    },
  );
});

describe('an expired key', () => {
  it('ends its stream, and is told so however often it comes back', async () => {
    const { key, expiresAt } = await service.keys.create(forAlice({ expiresIn: '700ms' }));
    const errors: any[] = [];
    await api.clientFor(key).activity.follow(() => undefined, { onError: (error) => errors.push(error) });
    await eventually(() => errors.length > 0);
    expect(errors[0]).toMatchObject({
      code: 'unauthorized',
      message: `this key expired at ${expiresAt}; get a new one`,
    });
    for (let count = 0; count < 3; count++)
      expect((await api.request('GET', '/v1/runs', { key })).status).toBe(401);
  });
});

describe('a listed origin', () => {
  const from = (origin: string, headers = {}) => ({ headers: { origin, ...headers } });
  const allowed = ({ headers }) => headers.get('access-control-allow-origin');
  const preflight = (origin: string, path = '/v1/runs') =>
    api.request('OPTIONS', path, {
      key: '',
      ...from(origin, {
        'access-control-request-method': 'POST',
        'access-control-request-headers': 'authorization',
      }),
    });

  it('passes a preflight with no key, and never for credentials', async () => {
    const { status, headers } = await preflight(PAGE);
    expect([status, allowed({ headers }), headers.get('vary')]).toEqual([204, PAGE, 'Origin']);
    expect(headers.get('access-control-allow-headers')).toBe('authorization');
    expect(headers.get('access-control-allow-credentials')).toBeNull();
  });

  it.each([
    ['/v1/runs', API_ADMIN_KEY, 200],
    ['/v1/runs', '', 401],
    ['/v1/runs?limit=0', API_ADMIN_KEY, 422],
    ['/v1/runs/%ff', API_ADMIN_KEY, 400],
    ['/v1/nothing', API_ADMIN_KEY, 404],
  ])('reads the answer to %s', async (path, key, status) => {
    const answer = await api.request('GET', path, { key, ...from(PAGE) });
    expect([answer.status, allowed(answer)]).toEqual([status, PAGE]);
  });

  it('reads the activity stream', async () => {
    const headers = { origin: PAGE, authorization: `Bearer ${API_ADMIN_KEY}` };
    const response = await fetch(`${api.url}/v1/activity`, { headers });
    await response.body?.cancel();
    expect([response.status, allowed(response)]).toEqual([200, PAGE]);
  });

  it('is the only one, and only for /v1', async () => {
    for (const origin of ['null', 'http://app.example.com', `${PAGE}.example.org`, `${PAGE}:8443`]) {
      const refusal = await preflight(origin);
      expect([refusal.status, allowed(refusal)]).toEqual([403, null]);
      expect(refusal.body.detail).toContain('TICKWRIGHT_CORS_ORIGINS');
      expect(allowed(await api.request('GET', '/v1/runs', from(origin)))).toBeNull();
    }
    for (const path of ['/mcp', '/admin/queues/api/queues', '/metrics'])
      expect(allowed(await preflight(PAGE, path))).toBeNull();
  });
});

it("gives an owner's expiring keys one allowance", async () => {
  const slow = await api.addApi({ settings: { ...api.settings, ownerKeyRate: 2 } });
  const keys = await Promise.all(Array.from({ length: 12 }, () => service.keys.create(forAlice())));
  const answers = await Promise.all(
    keys.map(({ key }) => slow.request('POST', '/v1/tasks?dryRun=true', { key, body: greeting() })),
  );
  expect(answers.map(({ body }) => body.detail)).toContainEqual(
    expect.stringContaining('limit of 2 requests a second'),
  );
});
