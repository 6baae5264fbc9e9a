import { afterEach, describe, expect, it, vi } from 'vitest';
import { API_ADMIN_KEY, type Platform, greeting, startPlatform } from './support/api.ts';

afterEach(() => vi.restoreAllMocks());

/** Stops the clock that refills allowances, so that the counts hold on a slow machine too. */
function stopClock() {
  let now = Math.ceil(performance.now());
  vi.spyOn(performance, 'now').mockImplementation(() => now);
  return (millis: number) => void (now += millis);
}

const ownerKey = async ({ admin }: Platform) =>
  (await admin.keys.create({ role: 'owner', owner: 'user:alice', runtimes: ['agent:demo'] })).key;
const list = (api: Pick<Platform, 'request'>, key: string, headers = {}) =>
  api.request('GET', '/v1/tasks', { key, headers });
const statusesOf = async (count: number, send: () => Promise<{ status: number }>) =>
  (await Promise.all(Array.from({ length: count }, send))).map(({ status }) => status).sort();

describe('an owner key', () => {
  it('gets 100 requests a second on each node, and takes nothing from other keys', async () => {
    const api = await startPlatform();
    const [key, sibling, other] = [await ownerKey(api), await ownerKey(api), await api.addApi()];
    const service = await api.admin.keys.create({ role: 'service', runtimes: ['agent:demo'] });
    const pass = stopClock();
    expect(await statusesOf(100, () => list(api, key))).toEqual(Array(100).fill(200));

    const { status, headers, body } = await api.request('POST', '/v1/tasks', { key, body: greeting() });
    expect([status, headers.get('retry-after'), body.code]).toEqual([429, '1', 'rate_limited']);
    expect(body.detail).toContain('limit of 100 requests a second');
    expect((await list(api, sibling)).body.items).toEqual([]);
    expect((await list(other, key)).status).toBe(200);
    expect(await statusesOf(101, () => list(api, service.key))).not.toContain(429);
    pass(20);
    expect(await statusesOf(3, () => list(api, key))).toEqual([200, 200, 429]);
  });

  it('shares its allowance with /mcp, where each message of a batch counts', async () => {
    const api = await startPlatform({ settings: { ownerKeyRate: 5 } });
    const key = await ownerKey(api);
    const headers = { 'content-type': 'application/json', accept: 'application/json, text/event-stream' };
    const ping = (_, id) => ({ jsonrpc: '2.0', id, method: 'ping' });
    const post = (count) =>
      api.request('POST', '/mcp', {
        key,
        headers,
        body: JSON.stringify(Array.from({ length: count }, ping)),
      });
    const send = async (count) => (await post(count)).status;
    const pass = stopClock();
    expect([await send(5), await send(1), (await list(api, key)).status]).toEqual([200, 429, 429]);
    pass(1000);
    const tooMany = await post(6);
    expect([tooMany.status, tooMany.headers.get('retry-after')]).toEqual([413, null]);
    expect(tooMany.body.detail).toContain("6 messages, over this key's limit of 5 requests a second");
    expect([await send(4), await send(1)]).toEqual([200, 429]);
  });
});

describe('unknown keys', () => {
  const signIn = (api: Platform, key: string, headers = {}) =>
    api.request('POST', '/admin/sign-in', { key: '', headers, body: new URLSearchParams({ key }) });

  it('are limited to 20 a minute from an address, where valid keys still work', async () => {
    const api = await startPlatform();
    const key = await ownerKey(api);
    const pass = stopClock();
    expect(await statusesOf(10, () => list(api, 'wrong'))).toEqual(Array(10).fill(401));
    expect(await statusesOf(10, () => signIn(api, 'wrong'))).toEqual(Array(10).fill(401));

    // With no trusted proxy, the header is only the caller's claim.
    const refusals = [
      await list(api, 'wrong', { 'x-forwarded-for': '192.0.2.1' }),
      await signIn(api, 'wrong'),
    ];
    for (const { status, headers, body } of refusals)
      expect([status, headers.get('retry-after'), body.code]).toEqual([429, '3', 'rate_limited']);
    const page = await signIn(api, 'wrong', { accept: 'text/html' });
    expect([page.status, page.headers.get('retry-after'), page.body]).toEqual([
      429,
      '3',
      expect.stringContaining('<form'),
    ]);

    const valid = [await list(api, key), await list(api, API_ADMIN_KEY), await signIn(api, API_ADMIN_KEY)];
    expect(valid.map(({ status }) => status)).toEqual([200, 200, 303]);
    pass(3000);
    expect(await statusesOf(2, () => list(api, 'wrong'))).toEqual([401, 429]);
  });

  it('count against the client that a trusted proxy names', async () => {
    const api = await startPlatform({ settings: { failedKeyRate: 1, trustedProxies: '127.0.0.0/8, ::1' } });
    stopClock();
    for (const [forwardedFor, status] of [
      ['192.0.2.1', 401],
      ['192.0.2.2', 401],
      ['192.0.2.3, 192.0.2.1', 429],
      ['::ffff:192.0.2.2', 429],
      ['192.0.2.2:4711', 429],
      ['2001:db8::1', 401],
      ['2001:db8::2', 429],
      ['[2001:db8::3]:4711', 429],
      ['2001:db8:0:1::1', 401],
      ['nonsense', 401],
      ['other nonsense', 429],
    ] as const) {
      const response = await list(api, 'wrong', { 'x-forwarded-for': forwardedFor });
      expect([forwardedFor, response.status]).toEqual([forwardedFor, status]);
    }
  });
});
