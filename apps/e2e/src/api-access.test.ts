import { startApi } from '@tickwright/api';
import { allOperations, pathParamsOf } from '@tickwright/core';
import { beforeAll, describe, expect, it } from 'vitest';
import { type Platform, greeting, startPlatform } from './support/api.ts';
import { connectRedis, sharedRedisUrl } from './support/index.ts';

const runtimes = ['agent:demo'];
let api: Platform;
const keys: Record<string, string> = {};

beforeAll(async () => {
  api = await startPlatform({ settings: { partitions: 3, failedKeyRate: 1000, ownerKeyRate: 1000 } });
  for (const [name, input] of Object.entries({
    admin: { role: 'admin' },
    viewer: { role: 'viewer' },
    service: { role: 'service', runtimes },
    owner: { role: 'owner', owner: 'user:bob', runtimes },
    otherService: { role: 'service', runtimes: ['agent:other'] },
  })) {
    keys[name] = (await api.admin.keys.create(input as never)).key;
  }
});

describe('roles', () => {
  it.each(allOperations)('$method $path admits exactly its roles', async ({ method, path, roles }) => {
    const target = path.replace(':owner', 'user:bob').replace(/:id\b/, 'none');
    // The unknown field stops an admitted call before it changes anything.
    const probe = (key) =>
      method === 'GET' || method === 'DELETE'
        ? api.request(method, `${target}?probe=1`, { key })
        : api.request(method, target, { key, body: { probe: 1 } });
    for (const role of ['admin', 'viewer', 'service', 'owner'] as const) {
      expect((await probe(keys[role])).status, role).toBe(roles.includes(role) ? 422 : 403);
    }
    for (const key of ['', 'wrong']) expect((await probe(key)).status).toBe(401);
  });

  it('lets a viewer write nothing', () => {
    const open = allOperations.filter(({ method, roles }) => method !== 'GET' && roles.includes('viewer'));
    expect(open.map(({ path }) => path)).toEqual(['/v1/cron/preview', '/v1/doctor/breakages']);
  });
});

describe("another's task", () => {
  const ids: Record<string, string> = {};
  const strangers = () => [
    api.clientFor(keys.owner),
    api.clientFor(keys.otherService),
    api.clientFor(keys.service).as('user:bob'),
    api.admin.as('user:bob'),
  ];
  beforeAll(async () => {
    ids.tasks = (await api.admin.as('user:alice').tasks.register(greeting({ key: 'mine' }))).id;
    ids.runs = (await api.runToEnd(ids.tasks)).id;
  });

  const inputs = {
    update: { name: 'Mine' },
    settle: { step: 0, outcome: 'done' },
    backfill: { from: '2020-01-01T00:00:00Z', to: '2021-01-01T00:00:00Z' },
  };
  const byId = allOperations.filter((each) => /tasks|runs/.test(each.group) && pathParamsOf(each).length > 0);
  it.each(byId)('is not found by $method $path', async ({ group, name }) => {
    const before = await api.admin.tasks.get(ids.tasks);
    for (const stranger of strangers()) {
      await expect(stranger[group][name](ids[group], inputs[name])).rejects.toMatchObject({
        code: 'not_found',
      });
    }
    expect(await api.admin.tasks.get(ids.tasks)).toEqual(before);
  });

  it('is in no list, whatever the filter', async () => {
    const itemsOf = (listing) =>
      listing.then(
        ({ items }) => items,
        (error) => (expect(error.code).toBe('forbidden'), []),
      );
    for (const stranger of strangers()) {
      for (const filter of [{}, { owner: 'user:alice' }, { runtime: 'agent:demo' }]) {
        expect(await itemsOf(stranger.tasks.list(filter))).toEqual([]);
        expect(await itemsOf(stranger.runs.list(filter))).toEqual([]);
      }
      expect(await itemsOf(stranger.tasks.list({ owner: 'user:alice', key: 'mine' }))).toEqual([]);
    }
    for (const role of ['viewer', 'service']) {
      expect((await api.clientFor(keys[role]).tasks.list()).items).toMatchObject([{ id: ids.tasks }]);
      expect((await api.clientFor(keys[role]).runs.list()).items).toMatchObject([{ id: ids.runs }]);
    }
  });

  it('is not replaced through its key from another runtime', async () => {
    const stranger = api.clientFor(keys.otherService).as('user:alice');
    await expect(
      stranger.tasks.register(greeting({ key: 'mine', runtime: 'agent:other' })),
    ).rejects.toThrow();
    expect(await api.admin.tasks.get(ids.tasks)).toMatchObject({ runtime: 'agent:demo' });
  });

  it("cannot be made, or its owner read, with an owner's key", async () => {
    const bob = api.clientFor(keys.owner);
    const forbidden = { code: 'forbidden' };
    await expect(bob.as('user:alice').tasks.list()).rejects.toMatchObject(forbidden);
    await expect(bob.tasks.register(greeting({ owner: 'user:alice' }))).rejects.toMatchObject(forbidden);
    await expect(bob.tasks.register(greeting({ runtime: 'agent:other' }))).rejects.toMatchObject(forbidden);
    const { items } = await bob.tasks.registerBatch({ tasks: [greeting({ owner: 'user:alice' })] });
    expect(items).toMatchObject([forbidden]);
    await expect(bob.owners.get('user:alice')).rejects.toMatchObject({
      code: expect.stringMatching(/forbidden|not_found/),
    });
    expect((await bob.runtimes.list()).items.map(({ id }) => id)).toEqual(runtimes);
  });
});

describe('owners', () => {
  it.each(['user:작업 😀', 'user:a%41+b/../c?d#e', `group:${'é'.repeat(190)}`])(
    '%s stays itself',
    async (owner) => {
      expect(await api.admin.as(owner).tasks.register(greeting())).toMatchObject({ owner });
      expect(await api.admin.owners.get(owner)).toMatchObject({ owner, tasks: 1 });
      expect((await api.admin.tasks.list({ owner })).items).toHaveLength(1);
    },
  );

  it.each(['', 'alice', 'user:100%', 'user:zoé'])('the header %j is refused, not ignored', async (owner) => {
    const { body } = await api.request('GET', '/v1/tasks', { headers: { 'tickwright-owner': owner } });
    expect(body).toMatchObject({ status: 422, field: 'Tickwright-Owner' });
  });
});

describe('keys', () => {
  it('are made once per idempotency key, stored hashed, and revoked on every node at once', async () => {
    const other = await api.addApi();
    const create = ({ admin }) =>
      admin.keys.create({ role: 'viewer', name: 'once' }, { idempotencyKey: 'k' });
    const made = await Promise.all([create(api), create(other)]);
    const [{ key: _, ...listed }] = made;
    expect(made[1].id).toBe(listed.id);
    expect((await api.admin.keys.list()).items.filter(({ name }) => name === 'once')).toEqual([listed]);

    const redis = connectRedis();
    let stored = '';
    for (const name of await redis.keys(`${api.settings.prefix}:*`)) {
      const type = await redis.type(name);
      if (type === 'string') stored += await redis.get(name);
      if (type === 'hash') stored += JSON.stringify(await redis.hgetall(name));
    }
    expect(stored).toContain(listed.id);
    for (const { key } of made) {
      expect(stored + api.logs.join()).not.toContain(key.slice(-48));
      expect((await other.request('GET', '/v1/tasks', { key })).status).toBe(200);
      const guess = key.slice(0, -48) + '0'.repeat(48);
      expect((await other.request('GET', '/v1/tasks', { key: guess })).status).toBe(401);
    }

    expect(await api.admin.keys.revoke(listed.id)).toEqual(listed);
    for (const { key } of made) expect((await other.request('GET', '/v1/tasks', { key })).status).toBe(401);
    expect(await api.admin.keys.revoke(listed.id)).toEqual(listed);
    await expect(api.admin.keys.get(listed.id)).rejects.toMatchObject({ code: 'not_found' });
    await expect(create(api)).rejects.toMatchObject({ code: 'conflict' });
  });

  it.each([undefined, '', 'too-short'])(
    'the API refuses to start with the admin key %j',
    async (adminKey) => {
      const starting = startApi({ redis: sharedRedisUrl(), adminKey, port: 0 });
      await expect(starting).rejects.toThrow(/adminKey: .* at least 16/);
    },
  );
});
