import { once } from 'node:events';
import { request } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { createClient } from '@tickwright/client';
import { RedisStore, surfaceFor } from '@tickwright/engine';
import { pino } from 'pino';
import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { greeting, startPlatform } from '../support/api.ts';
import { RUNTIME, cleanUpLater, configWith, createWorld, eventually, noop } from '../support/index.ts';

const owner = 'user:loud';
const NESTED = 'steps.a.exists(x, steps.a.exists(y, x + y < 0))';

test('costly expressions let the event loop turn between them', async () => {
  const turnsSeen = new Set();
  let turn = 0;
  let next;
  const count = () => (next = setImmediate(() => ((turn += 1), count())));
  count();
  cleanUpLater(() => clearImmediate(next));
  const world = createWorld();
  await world.startWorker(
    configWith({
      list: { run: () => Array.from({ length: 240 }, (_, index) => index) },
      look: { input: z.object({ is: z.boolean() }).refine(() => turnsSeen.add(turn)), run: () => 1 },
    }),
  );
  const costly = { parallel: Array(4).fill({ tool: 'look', params: { is: `\${{ ${NESTED} }}` } }) };
  const task = await world.register([{ id: 'a', tool: 'list' }, costly], { owner });
  expect((await world.ended(await world.engine.tasks.run(task.id))).status).toBe('SUCCESS');
  expect(turnsSeen.size).toBe(4);
});

test("an owner's batch is refused from where its checks have cost too much, and an admin's is not", async () => {
  const world = createWorld();
  await world.startWorker(configWith({ noop }));
  const routine = [{ tool: 'noop', if: `task.name.matches('(?i)${'[A-\u{10ffff}]'.repeat(14)}')` }];
  const batch = { dryRun: true, tasks: Array(13).fill(greeting({ runtime: RUNTIME, routine })) };
  const { items } = await surfaceFor(world.engine, { role: 'owner', owner }).tasks.registerBatch(batch);
  expect(items.map((item) => item.code ?? item.change)).toEqual([...Array(12).fill('created'), 'too_large']);
  expect((await world.engine.tasks.registerBatch(batch)).items.at(-1)).toMatchObject({ change: 'created' });

  const wider = [{ tool: 'noop', if: `task.name.matches('(?i)[${'B-\u{1e900}'.repeat(60)}]')` }];
  await expect(world.register(wider)).rejects.toThrow('costs more than the limit');
});

test('large records are read and written a few at a time, in order', async () => {
  const { url, settings } = createWorld();
  const store = new RedisStore({ redis: url, settings, logger: pino({ level: 'silent' }) }, 'prompt');
  cleanUpLater(() => store.close());
  await store.ready();
  const [read, send] = [vi.spyOn(store, 'read'), vi.spyOn(store, 'send')];
  const [numbers, large] = [Array.from({ length: 24 }, (_, index) => index), 'x'.repeat(400_000)];
  const keyOf = (number) => store.keys(0).row + number;
  const write = (change, number) => {
    change.set(keyOf(number), large + number);
    const count = Number(change.get(keyOf('count')) ?? 0);
    change.set(keyOf('count'), String(count + 1));
    return count;
  };
  const endOf = (reader, number) => Number(reader.get(keyOf(number))?.slice(large.length));

  expect(await Promise.all(numbers.map((each) => store.commit(write, 0, each)))).toEqual(numbers);
  expect(await Promise.all(numbers.map((each) => store.commit(endOf, 0, each)))).toEqual(numbers);
  expect(await Promise.all(numbers.map((each) => store.view(0, (reader) => endOf(reader, each))))).toEqual(
    numbers,
  );
  const traffic = [...send.mock.calls, ...(await Promise.all(read.mock.results.map(({ value }) => value)))];
  expect(Math.max(...traffic.map((each) => JSON.stringify(each).length))).toBeLessThan(1_300_000);
});

test("an owner's key has a limit on its followers, and on its bodies", async () => {
  const api = await startPlatform({ settings: { ownerFollowers: 2, ownerBodyBytes: 1024 } });
  const keyOf = async (owner) =>
    (await api.admin.keys.create({ role: 'owner', owner, runtimes: ['agent:demo'] })).key;
  const key = await keyOf(owner);
  const follow = async (key) => {
    const subscription = await createClient({ url: api.url, key, retries: 0 }).activity.follow(() => {});
    cleanUpLater(() => subscription.close());
    return subscription;
  };
  const [first] = [await follow(key), await follow(key), await follow(await keyOf('user:quiet'))];
  const refused = await api.request('GET', '/v1/activity', { key });
  expect([refused.status, refused.body.detail]).toEqual([429, expect.stringContaining('2 followers')]);
  await first.close();
  await eventually(() => follow(key));

  const body = greeting({ description: 'x'.repeat(1000) });
  expect((await api.request('POST', '/v1/tasks', { key, body })).body.detail).toContain('1 KiB');
  expect((await api.request('POST', '/v1/tasks', { body })).status).toBe(201);
});

test("an owner's unfinished uploads hold up its own reads alone, and its waits hold up nothing", async () => {
  const api = await startPlatform({ settings: { ownerReads: 1 } });
  const { key } = await api.admin.keys.create({ role: 'owner', owner, runtimes: ['agent:demo'] });
  const client = api.clientFor(key);
  const run = await client.runs.start({ runtime: 'agent:demo', routine: [{ sleep: '1h' }] });
  const waits = Promise.all([1, 2, 3].map(() => client.runs.wait(run.id)));
  await client.tasks.list();

  const headers = { authorization: `Bearer ${key}`, 'content-length': 100_000, expect: '100-continue' };
  const upload = request(`${api.url}/v1/tasks`, { method: 'POST', headers }).on('error', () => {});
  await once(upload, 'continue');
  let listing;
  // Its key is looked up before it takes its place.
  await eventually(() => Promise.race([(listing = client.tasks.list()).then(() => false), sleep(200, true)]));
  await api.admin.as(owner).tasks.list();
  await client.runs.cancel(run.id);
  upload.destroy();
  expect((await listing).items).toEqual([]);
  expect((await waits).map(({ status }) => status)).toEqual(Array(3).fill('CANCELLED'));
});

test('an owner who floods the activity stream loses only its own, and only its followers get a gap', async () => {
  const world = createWorld({ activityBytes: 32 * 1024, partitions: 1 });
  const { engine } = world;
  const fail = { run: () => Promise.reject(new Error('x'.repeat(1000))) };
  await world.startWorker(configWith({ noop, fail }));
  const run = async (routine, owner) =>
    world.ended(await engine.tasks.run((await world.register(routine, { owner })).id));
  const heardFrom = async (after, owner, last) => {
    const heard = [];
    const subscription = await engine.as(owner).activity.follow((each) => heard.push(each), { after });
    await eventually(() => heard.some(({ runId, status }) => runId === last.id && status));
    await subscription.close();
    return heard;
  };

  await run([{ tool: 'noop' }], 'user:quiet');
  await run([{ tool: 'noop' }], owner);
  const [inTheFlood] = (await world.redis.xrevrange(`${world.bases[0]}activity`, '+', '-', 'COUNT', 1))[0];
  const loop = {
    tool: 'fail',
    forEach: JSON.stringify(Array(100).fill(0)),
    maxRetries: 0,
    onItemError: 'continue',
  };
  const flood = await run([loop], owner);
  const last = await run([{ tool: 'noop' }], 'user:quiet');

  const story = ['task.registered', 'task.started', 'step.completed', 'task.completed'];
  const typesOf = (heard) => heard.map(({ type }) => type);
  expect(typesOf(await heardFrom('0-0', 'user:quiet', last))).toEqual([...story, ...story]);
  expect(typesOf(await heardFrom(inTheFlood, 'user:quiet', last))).toEqual(story);
  const own = typesOf(await heardFrom('0-0', owner, flood));
  expect(own.lastIndexOf('activity.gap')).toBe(0);
  expect(Number(await world.redis.hget(`${world.bases[0]}activity-meta`, 'bytes'))).toBeLessThanOrEqual(
    32 * 1024,
  );
});
