import { countedBytes, recountBytes } from '@tickwright/state/recount';
import { afterEach, describe, expect, it } from 'vitest';
import { authenticate } from '../operations/access/keys.ts';
import { operateOn, surfaceFor } from '../operations/operator.ts';
import { TestFleet } from './test-fleet.ts';

const runtimes = ['agent:demo'];
const forAlice = (changes = {}) =>
  ({ role: 'owner', owner: 'user:alice', runtimes, expiresIn: '15m', ...changes }) as const;
const cleanUps: (() => unknown)[] = [];
afterEach(() => Promise.all(cleanUps.splice(0).map((each) => each())));

async function start(settings = {}, serviceFields = {}) {
  const fleet = new TestFleet(settings);
  const tools = { echo: { run: (input) => input } };
  const worker = await fleet.start({ id: 'agent:demo', tools }, { id: 'agent:other', tools });
  cleanUps.push(() => worker.close());
  const [store, admin] = [fleet.open('prompt'), fleet.client];
  const operator = operateOn(store);
  const holderOf = async ({ key }) => surfaceFor(operator, (await authenticate(store, key))!);
  const works = async ({ key }) => (await authenticate(store, key)) !== undefined;
  const serviceKey = await admin.keys.create({ role: 'service', runtimes, ...serviceFields });
  const chargedForKeys = async () => {
    const [keyspace, keys] = [fleet.server.keyspace, store.keys(0)];
    expect(countedBytes(keyspace, keys)).toEqual(recountBytes(keyspace, keys));
    return (await admin.owners.get('user:alice')).storage!.byKind.keys;
  };
  const stored = () => fleet.server.keyspace.keys().filter((key) => /expiring-key|key-expiries/.test(key));
  return {
    fleet,
    admin,
    serviceKey,
    service: await holderOf(serviceKey),
    holderOf,
    works,
    chargedForKeys,
    stored,
  };
}

describe('a key that expires', () => {
  it('works until then, and afterwards leaves the store and its charge', async () => {
    const { fleet, admin, service, works, chargedForKeys, stored } = await start();
    const key = await service.keys.create(forAlice());
    expect(Date.parse(key.expiresAt!)).toBe(fleet.clock.now() + 15 * 60_000);
    expect(await chargedForKeys()).toBe(588);
    await fleet.advance('14m59s');
    expect(await works(key)).toBe(true);
    expect(await works({ key: key.key.replace(/\d+$/, '9999999999999') })).toBe(false);
    await fleet.advance('1s');
    expect(await works(key)).toBe(false);
    await expect(admin.keys.get(key.id)).rejects.toMatchObject({ code: 'not_found' });
    await fleet.advance('10s');
    expect([await chargedForKeys(), stored()]).toEqual([0, []]);
  });

  it('ends a quiet stream at that moment, and gets no answer to a wait that outlasts it', async () => {
    const { fleet, service, holderOf } = await start();
    const page = await holderOf(await service.keys.create(forAlice({ expiresIn: '10s' })));
    const errors: unknown[] = [];
    await page.activity.follow(() => undefined, { onError: (error) => errors.push(error) });
    const { id } = await page.runs.start({ runtime: 'agent:demo', routine: [{ sleep: '20s' }] });
    const waited = page.runs.wait(id, { timeout: '1m' }).catch((error) => error);
    await fleet.advance('9s');
    expect(errors).toEqual([]);
    await fleet.advance('1s');
    expect(errors).toMatchObject([{ code: 'unauthorized' }]);
    await fleet.advance('15s');
    expect(await waited).toMatchObject({ code: 'unauthorized' });
  });

  it("is refused past its owner's budget, and another owner's is not", async () => {
    const { service } = await start({ storageQuota: 2000 });
    for (let count = 0; count < 5; count++) await service.keys.create(forAlice());
    await expect(service.keys.create(forAlice())).rejects.toMatchObject({
      code: 'quota_exceeded',
      message: expect.stringContaining('in API keys'),
    });
    expect(await service.keys.create(forAlice({ owner: 'user:bob' }))).toMatchObject({ owner: 'user:bob' });
  });

  it('is listed, exported and erased in pages, among lasting ones', async () => {
    const { admin, serviceKey, chargedForKeys, stored } = await start();
    const ids: string[] = [];
    for (let count = 0; count < 7; count++)
      ids.unshift((await admin.keys.create(forAlice(count % 3 ? {} : { expiresIn: undefined }))).id);
    const readAll = async (read, cursor?) => {
      const { items = [], nextCursor } = await read({ limit: 2, cursor });
      return nextCursor ? [...items, ...(await readAll(read, nextCursor))] : items;
    };
    expect((await readAll(admin.keys.list)).map(({ id }) => id)).toEqual([...ids, serviceKey.id]);
    const records = await readAll((page) => admin.owners.export('user:alice', page));
    expect(records.filter(({ kind }) => kind === 'key').map(({ data }) => data.id)).toEqual(ids);
    await readAll((page) => admin.owners.erase('user:alice', page));
    expect([(await admin.keys.list()).items.length, await chargedForKeys(), stored()]).toEqual([1, 0, []]);
  });
});

describe('a service key', () => {
  it.each([
    ['role', { role: 'service', owner: undefined }],
    ['role', { role: 'admin', owner: undefined, runtimes: undefined }],
    ['runtimes', { runtimes: ['agent:demo', 'agent:other'] }],
    ['extendedHistory', { extendedHistory: true }],
    ['expiresIn', { expiresIn: undefined }],
    ['expiresIn', { expiresIn: '31d' }],
  ])('gives no %s beyond its own', async (field, changes) => {
    const { service } = await start();
    await expect(service.keys.create(forAlice(changes))).rejects.toMatchObject({ field });
  });

  it('keeps to its discriminator, and to the owner that it acts for', async () => {
    const { service } = await start({}, { runtimes: ['agent:demo:ws-7'] });
    const own = forAlice({ runtimes: ['agent:demo:ws-7'] });
    await expect(service.keys.create(forAlice())).rejects.toMatchObject({ field: 'runtimes' });
    await expect(service.as('user:bob').keys.create(own)).rejects.toMatchObject({ field: 'owner' });
    await expect(service.as('user:bob').owners.pause('user:alice')).rejects.toMatchObject({ field: 'owner' });
    expect(await service.as('user:alice').keys.create(own)).toMatchObject({ owner: 'user:alice' });
  });

  it('takes its keys with it', async () => {
    const { admin, service, serviceKey, works } = await start({}, { expiresIn: '5m' });
    const key = await service.keys.create(forAlice());
    expect(key).toMatchObject({ issuedBy: serviceKey.id, expiresAt: serviceKey.expiresAt });
    await admin.keys.revoke(serviceKey.id);
    expect([await works(key), (await admin.keys.list()).items]).toEqual([false, []]);
  });

  it('reads and revokes only the keys that it made', async () => {
    const { admin, service, serviceKey, works, chargedForKeys } = await start();
    const [own, other] = [await service.keys.create(forAlice()), await admin.keys.create(forAlice())];
    for (const { id } of [other, serviceKey])
      for (const name of ['get', 'revoke'])
        await expect(service.keys[name](id)).rejects.toMatchObject({ code: 'not_found' });
    expect(await service.keys.revoke(own.id)).toEqual(await service.keys.revoke(own.id));
    expect([await works(own), await works(other)]).toEqual([false, true]);
    await admin.keys.revoke(other.id);
    expect(await chargedForKeys()).toBe(0);
  });

  it('sets the pause and quota of an owner who has no live task elsewhere', async () => {
    const { admin, service } = await start();
    const task = (runtime) =>
      admin.as('user:alice').tasks.register({ name: 'Echo', runtime, routine: [{ tool: 'echo' }] });
    await task('agent:demo');
    const foreign = await task('agent:other');
    for (const owner of ['user:alice', 'system:system'])
      for (const name of ['pause', 'resume', 'update'])
        await expect(service.owners[name](owner, {})).rejects.toMatchObject({ code: 'forbidden' });
    await admin.tasks.pause(foreign.id);
    await expect(service.owners.pause('user:alice')).rejects.toMatchObject({ code: 'forbidden' });
    await admin.tasks.cancel(foreign.id);
    expect(await service.owners.update('user:alice', { taskQuota: 50 })).toMatchObject({ taskQuota: 50 });
    expect((await service.owners.pause('user:alice')).paused?.by).toContain('service key');
    expect((await service.owners.resume('user:alice')).paused).toBeUndefined();
  });
});
