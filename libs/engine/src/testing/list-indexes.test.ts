import { PermanentError } from '@tickwright/runtime';
import { countedBytes, recountBytes } from '@tickwright/state/recount';
import { beforeAll, expect, test, vi } from 'vitest';
import { TestFleet } from './test-fleet.ts';

const owner = 'user:kim';
const tools = { ok: { run: () => 1 }, fail: { run: () => Promise.reject(new PermanentError('no')) } };
const fleet = new TestFleet({ partitions: 2, historyAge: '1h', succeededRunAge: '1h', taskQuota: 1000 });
const { tasks, runs } = fleet.client;
const times = (length, make) => Promise.all(Array.from({ length }, make));
const register = (runtime, fields = {}) =>
  tasks.register({ name: 'Task', owner, runtime, routine: [{ tool: 'ok' }], ...fields });

/** A few records of each rare kind, and after them many of the same owner that fit no filter. */
beforeAll(async () => {
  await fleet.start({ id: 'agent:common', tools }, { id: 'agent:rare', tools });
  const rare = [
    await register('agent:rare', { owner: 'user:bo' }),
    await register('agent:rare:eu'),
    await tasks.update((await register('agent:common')).id, { runtime: 'agent:rare' }),
    await tasks.update((await register('agent:rare:eu')).id, { runtime: 'agent:common' }),
    await register('agent:common', { routine: [{ tool: 'fail' }], pauseAfterFailures: 2 }),
  ];
  for (const runtime of ['agent:rare', 'agent:rare:eu']) {
    for (const { id } of rare) await tasks.run(id);
    await runs.start({ owner, runtime, tool: 'ok' });
    await fleet.advance('1s');
  }
  await runs.start({ owner, runtime: 'agent:common', tool: 'ok', at: '1m' });
  await times(200, () => register('agent:common', { schedule: { at: 'now' } }));
  await fleet.advance('10s');
});

test.each([
  ['tasks', { runtime: 'agent:rare' }, 3],
  ['tasks', { runtime: 'agent:rare:eu' }, 1],
  ['tasks', { owner, status: 'paused' }, 1],
  ['tasks', { owner, status: 'active' }, 3],
  ['runs', { runtime: 'agent:rare' }, 8],
  ['runs', { runtime: 'agent:rare:eu', status: 'SUCCESS' }, 3],
  ['runs', { owner, status: 'FAILURE' }, 2],
  ['runs', { owner, status: 'WAITING' }, 1],
])('%s by %j are found without a look at the others', async (kind, filter, count) => {
  const { list } = fleet.client[kind];
  const fits = (item) => Object.entries(filter).every(([name, value]) => item[name].startsWith(value));
  const expected = (await list({ limit: 1000 })).items.filter(fits);
  expect(expected).toHaveLength(count);
  for (const limit of [1, 2, 10]) {
    const read = vi.spyOn(fleet.server.keyspace, 'read');
    const found = [];
    for (let cursor; cursor !== null;) {
      const page = await list({ ...filter, limit, cursor });
      found.push(...page.items);
      cursor = page.nextCursor;
    }
    const ids = JSON.stringify(read.mock.calls).match(/(run|task)_[0-9a-f]+_\d/g);
    read.mockRestore();
    expect(found).toEqual(expected);
    expect(new Set(ids).size).toBeLessThan(60);
  }
});

test('the entries are charged, and go with their records', async () => {
  const store = fleet.open('prompt');
  await store.ready();
  const { keyspace } = fleet.server;
  for (const keys of [store.keys(0), store.keys(1)])
    expect(countedBytes(keyspace, keys)).toEqual(recountBytes(keyspace, keys));
  for (const each of [owner, 'user:bo']) await fleet.client.owners.erase(each);
  expect(
    keyspace.keys().filter((key) => /tasks-|runs-|rows-|runtime-entries|stored-bytes/.test(key)),
  ).toEqual([]);
});
