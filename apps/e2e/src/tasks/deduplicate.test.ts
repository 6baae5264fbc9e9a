import { surfaceFor } from '@tickwright/engine';
import { beforeAll, describe, expect, it } from 'vitest';
import { NOOP, RUNTIME, type World, createWorld, noop } from '../support/index.ts';

let world: World;
beforeAll(async () => {
  world = createWorld({ partitions: 3 });
  await world.startWorker({ runtimes: [RUNTIME, 'agent:other'].map((id) => ({ id, tools: { noop } })) });
});

const content = (more = {}) => ({
  name: 'a',
  runtime: RUNTIME,
  schedule: { cron: world.cron },
  routine: NOOP,
  ...more,
});
const register = (more = {}, options = {}) =>
  world.engine.tasks.register(content({ deduplicate: true, ...more }), options);

async function pointersOf(owner) {
  const fields = await Promise.all(world.bases.map((base) => world.redis.hkeys(`${base}task-keys`)));
  return fields.flat().filter((field) => field.startsWith(`${owner}\n`)).length;
}

describe('deduplicate', () => {
  it.each(['user:alice', 'system:system'])('makes one task of equal registrations by %s', async (owner) => {
    const tasks = await Promise.all(
      Array.from({ length: 12 }, (_, n) => register({ owner }, { idempotencyKey: `${owner} ${n}` })),
    );
    expect(new Set(tasks.map(({ id }) => id)).size).toBe(1);
    expect(tasks.filter(({ change }) => change === 'created')).toHaveLength(1);
    expect((await world.engine.tasks.list({ owner })).items).toMatchObject([{ key: undefined }]);
  });

  it('tells owners, runtimes and contents apart, and matches no plain task', async () => {
    const owner = 'user:bob';
    await register({ owner, deduplicate: false });
    expect(await pointersOf(owner)).toBe(0);
    for (const more of [{}, { owner: 'user:kim' }, { runtime: 'agent:other' }, { description: 'b' }])
      expect((await register({ owner, ...more })).change).toBe('created');
  });

  it('only looks in a dry run', async () => {
    const owner = 'user:dry';
    expect((await register({ owner, dryRun: true })).change).toBe('created');
    const { id, change } = await register({ owner });
    expect(change).toBe('created');
    expect(await register({ owner, dryRun: true })).toMatchObject({ id, change: 'unchanged' });
  });

  it.each([undefined, 'daily'])('answers a resent request as at first, with the key %s', async (key) => {
    const send = (idempotencyKey) =>
      register({ owner: 'user:resent', key }, { idempotencyKey: `${key} ${idempotencyKey}` });
    const replies = [await send('a'), await send('b'), await send('a'), await send('b')];
    expect(replies.map(({ change }) => change)).toEqual(['created', 'unchanged', 'created', 'unchanged']);
    expect(new Set(replies.map(({ id }) => id)).size).toBe(1);
  });

  it('shows a task to no key that lacks its runtime', async () => {
    const owner = 'user:narrow';
    await register({ owner });
    const narrow = surfaceFor(world.engine, { role: 'owner', owner, runtimes: ['agent:other'] });
    await expect(narrow.tasks.register(content({ deduplicate: true }))).rejects.toMatchObject({
      code: 'forbidden',
    });
  });

  it('leaves nothing behind after a cancel or an erasure', async () => {
    const owner = 'user:gone';
    await world.engine.tasks.cancel((await register({ owner })).id);
    expect(await pointersOf(owner)).toBe(0);
    await world.engine.tasks.update((await register({ owner })).id, { name: 'b' });
    await register({ owner });
    expect(await pointersOf(owner)).toBe(1);
    let cursor;
    do cursor = (await world.engine.owners.erase(owner, { cursor })).nextCursor ?? undefined;
    while (cursor);
    expect(await pointersOf(owner)).toBe(0);
  });
});

it('keepRuntime stops a key from moving its task, and from nothing else', async () => {
  const task = { owner: 'user:keyed', key: 'daily', keepRuntime: true };
  const { id } = await register(task);
  expect(await register({ ...task, name: 'b' })).toMatchObject({ id, change: 'updated' });
  const moved = { ...task, runtime: 'agent:other' };
  await expect(register(moved)).rejects.toMatchObject({ code: 'conflict', field: 'key' });
  expect(await register({ ...moved, keepRuntime: false })).toMatchObject({ id, runtime: 'agent:other' });
});
