import { afterEach, beforeAll, describe, expect, it, vi } from 'vitest';
import { API_ADMIN_KEY, type Platform, startPlatform } from './support/api.ts';

const QUEUES = '/admin/queues/api/queues';
let api: Platform;
beforeAll(async () => {
  api = await startPlatform();
});
afterEach(() => vi.useRealTimers());

const signIn = (key, { headers = {}, query = '' } = {}) =>
  api.request('POST', `/admin/sign-in${query}`, { key: '', headers, body: new URLSearchParams({ key }) });
const cookieOf = async (key) => (await signIn(key)).headers.get('set-cookie').split(';')[0];
const statusWith = async (headers, method = 'GET', path = QUEUES, node: Pick<Platform, 'request'> = api) =>
  (await node.request(method, path, { key: '', headers })).status;

describe('a session', () => {
  it('holds no key, works on every node and for /v1, and dies with its key', async () => {
    const { id, key } = await api.admin.keys.create({ role: 'viewer' });
    const header = (await signIn(key)).headers.get('set-cookie');
    expect(header).toMatch(/; HttpOnly; SameSite=Strict$/);
    expect(header).not.toContain(key.slice(-48));
    const cookie = header.split(';')[0];
    const other = await api.addApi();
    for (const path of [QUEUES, '/v1/tasks'])
      expect(await statusWith({ cookie }, 'GET', path, other)).toBe(200);
    expect(await statusWith({ cookie: cookie.replace(id, '') })).toBe(401);
    await api.admin.keys.revoke(id);
    expect(await statusWith({ cookie }, 'GET', QUEUES, other)).toBe(401);
  });

  it('ends after 12 hours, or with the admin key', async () => {
    const cookie = await cookieOf(API_ADMIN_KEY);
    const rotated = await api.addApi({ adminKey: 'another-admin-key-altogether' });
    expect(await statusWith({ cookie }, 'GET', QUEUES, rotated)).toBe(401);
    expect(await statusWith({ cookie })).toBe(200);
    vi.setSystemTime(Date.now() + 12 * 3600_000 - 60_000);
    expect(await statusWith({ cookie })).toBe(200);
    vi.setSystemTime(Date.now() + 60_000);
    expect(await statusWith({ cookie })).toBe(401);
    expect(await statusWith({ cookie }, 'POST', '/v1/owners/user:a/pause')).toBe(401);
    const page = await api.request('GET', '/console/runs?status=FAILURE', {
      key: '',
      headers: { cookie, accept: 'text/html' },
    });
    expect(page.headers.get('location')).toBe('/admin/sign-in?next=%2Fconsole%2Fruns%3Fstatus%3DFAILURE');
  });

  it('ends on every node when it is signed out of, and leaves other sessions of its key alone', async () => {
    const other = await api.addApi();
    const { key } = await api.admin.keys.create({ role: 'admin' });
    for (const secret of [API_ADMIN_KEY, key]) {
      const [cookie, second] = await Promise.all([cookieOf(secret), cookieOf(secret)]);
      expect(await statusWith({ cookie, origin: 'http://127.0.0.1:1' }, 'POST', '/admin/sign-out')).toBe(403);
      expect(await statusWith({ cookie })).toBe(200);
      expect(await statusWith({ cookie }, 'POST', '/admin/sign-out')).toBe(303);
      expect(await statusWith({ cookie }, 'GET', QUEUES, other)).toBe(401);
      expect(await statusWith({ cookie }, 'POST', '/v1/owners/user:a/pause', other)).toBe(401);
      expect(await statusWith({ cookie: second })).toBe(200);
    }
    expect(await statusWith({}, 'POST', '/admin/sign-out')).toBe(303);
  });

  it('is only for admins and viewers', async () => {
    const { key } = await api.admin.keys.create({ role: 'service', runtimes: ['agent:demo'] });
    const replies = [await signIn(key), await signIn('wrong')];
    expect(replies.map(({ status, headers }) => [status, headers.get('set-cookie')])).toEqual([
      [403, null],
      [401, null],
    ]);
    expect((await api.request('GET', QUEUES, { key })).status).toBe(403);
    for (const path of ['/admin/queues', QUEUES, '/admin/queues/static/favicon.ico']) {
      expect((await api.request('GET', path, { key: '' })).body).toMatchObject({ code: 'unauthorized' });
    }
  });

  it('writes only from its own origin', async () => {
    const cookie = await cookieOf(API_ADMIN_KEY);
    const resume = `${QUEUES}/resume`;
    for (const from of [
      { origin: 'http://127.0.0.1:1' },
      { origin: 'null' },
      { 'sec-fetch-site': 'same-site' },
    ]) {
      expect(await statusWith({ cookie, ...from }, 'PUT', resume)).toBe(403);
      expect(await statusWith({ cookie, ...from }, 'POST', '/v1/owners/user:a/pause')).toBe(403);
      expect((await signIn(API_ADMIN_KEY, { headers: from })).status).toBe(403);
    }
    expect(await statusWith({ cookie, origin: api.url }, 'PUT', resume)).toBe(200);
  });

  it.each([
    ['/console?a=1', '/console?a=1'],
    ['//elsewhere.invalid', '/console'],
    ['/\\elsewhere.invalid', '/console'],
    ['https://elsewhere.invalid', '/console'],
  ])('leads from next=%s to %s', async (next, location) => {
    const { headers } = await signIn(API_ADMIN_KEY, { query: `?${new URLSearchParams({ next })}` });
    expect(headers.get('location')).toBe(location);
  });
});

describe('bull-board', () => {
  const queuesFor = async (key) => (await api.request('GET', QUEUES, { key })).body.queues;

  it('is read-only for a viewer', async () => {
    const { key } = await api.admin.keys.create({ role: 'viewer' });
    expect((await api.request('PUT', `${QUEUES}/pause`, { key })).body).toMatchObject({ code: 'forbidden' });
    expect((await queuesFor(key))[0]).toMatchObject({ readOnlyMode: true, isPaused: false });
    expect((await queuesFor(API_ADMIN_KEY))[0]).toMatchObject({ readOnlyMode: false });
  });

  it('takes only the controls that have an effect', async () => {
    const statusOf = async (method, path) =>
      (await api.request(method, `${QUEUES}/${path}`, { key: API_ADMIN_KEY })).status;
    expect(await statusOf('PUT', 'default.ticks/pause')).toBe(405);
    expect(await statusOf('PATCH', 'default.runs/1/update-data')).toBe(403);
    for (const path of ['empty', 'obliterate', '1/clean', '1/retry'])
      expect(await statusOf('PUT', `default.runs/${path}`)).toBe(403);
    const pausedAfter = async (path) => {
      await statusOf('PUT', path);
      return (await queuesFor(API_ADMIN_KEY)).flatMap(({ name, isPaused }) => (isPaused ? name : []));
    };
    expect(await pausedAfter('default.runs/pause')).toEqual(['default.runs']);
    expect((await pausedAfter('pause')).join()).not.toContain('ticks');
    expect(await pausedAfter('resume')).toEqual([]);
  });

  it('shows a pool that appears later', async () => {
    await api.addWorker([{ id: 'agent:gpu', pool: 'gpu', tools: { render: { run: () => 1 } } }]);
    expect((await queuesFor(API_ADMIN_KEY)).map(({ name }) => name)).toContain('gpu.runs');
  });
});
