import { createEngine, keysOf } from '@tickwright/engine';
import { Keyspace, keysUnder } from '@tickwright/state';
import { countedBytes, recountBytes } from '@tickwright/state/recount';
import { expect, test } from 'vitest';
import { addDocumentedUser, denialsOf } from '../redis/servers.ts';
import { dumpKeys, loadKeys, readFixture } from '../stored-format/fixture.ts';
import {
  type World,
  cleanUpLater,
  configWith,
  createWorld,
  eventually,
  noop,
  startProxy,
  startRedis,
} from '../support/index.ts';

// stored-format.slow.test.ts shows that a migrated store reads the same and goes on.
// These show that every way leads to it.

const fixture = readFixture(new URL('../stored-format/format-2.json', import.meta.url));

async function oldStore(more = {}) {
  const world = createWorld({ ...fixture.settings, ...more });
  await loadKeys(world.redis, world.settings.prefix, fixture);
  return world;
}

function engineOn({ settings, logger, url }: World, redis = url) {
  const engine = createEngine({ redis, settings, logger });
  cleanUpLater(() => engine.close());
  return engine;
}

/** Every key but those that lapse by themselves, or that any start writes. */
async function contentsOf({ redis, settings }: World) {
  const keys = Object.entries(await dumpKeys(redis, settings.prefix));
  const kept = keys.filter(([name, { ttl }]) => !ttl && !name.endsWith(':last-id'));
  return Object.fromEntries(
    kept.map(([name, { type, value }]) => [name, type === 'set' ? value.sort() : value]),
  );
}

let undisturbed;
async function migratedContents() {
  if (undisturbed) return undisturbed;
  const world = await oldStore();
  await world.engine.start();
  return (undisturbed = await contentsOf(world));
}

const formatsOf = ({ redis, bases }: World) =>
  Promise.all(bases.map((base) => redis.hget(`${base}meta`, 'format')));

/** Only a fence, a page and the last commit name the cursor in a write. */
const isMigrating = (command: string[]) =>
  ['migration', 'HSET'].every((word) => command.join().includes(word));

test('a migration leaves no old record behind', async () => {
  const contents = await migratedContents();
  const old = /\}:(open:|failed:|offers:|alerts$|leavers$|limits-to-migrate$)/;
  expect(Object.keys(fixture.keys).filter((name) => old.test(name)).length).toBeGreaterThan(30);
  expect(Object.keys(contents).filter((name) => old.test(name))).toEqual([]);
  expect(contents['{0}:meta']).toEqual({ format: '3', partitions: '2' });
});

test('a migration counts what each owner has stored', async () => {
  const keyspace = new Keyspace(Date.now);
  const writes = Object.entries(await migratedContents()).flatMap(([key, value]) => {
    if (typeof value === 'string') return [['SET', key, value]];
    const isSorted = /(:stored-bytes|:approvals|:event-expiries)$/.test(key);
    const entries = Object.entries(value).map((pair) => pair.map(String));
    return [
      isSorted
        ? ['ZADD', key, ...entries.flatMap((pair) => pair.reverse())]
        : ['HSET', key, ...entries.flat()],
    ];
  });
  keyspace.commit({ notBefore: 0, before: Infinity, expects: [], writes });
  const [counted, recounted] = [countedBytes, recountBytes].map((count) =>
    [0, 1].map((partition) => {
      const { base } = keysOf('', partition, 2);
      return count(keyspace, keysUnder(base.slice(1)));
    }),
  );
  expect(counted).toEqual(recounted);
  const kinds = counted.flatMap(Object.keys).map((name) => name.split(' ')[0]);
  expect(new Set(kinds)).toEqual(new Set(['tasks', 'history', 'runs', 'rewakes', 'events']));
});

test('a migration deletes nothing of an owner who is over the storage quota, and gives it room', async () => {
  const world = await oldStore({ storageQuota: 4096 });
  await world.engine.start();
  const withoutOverrides = (contents) =>
    Object.entries(contents).filter(([name]) => !name.endsWith(':owners'));
  expect(withoutOverrides(await contentsOf(world))).toEqual(withoutOverrides(await migratedContents()));
  const alice = await world.engine.owners.get('user:alice');
  expect(alice.storageQuota).toBeGreaterThan(alice.storage.bytes);
  expect(alice.storage.bytes).toBeGreaterThan(4096);
});

test('a migration that is killed after any of its commits goes on to the same store', async () => {
  const wanted = await migratedContents();
  const cursors = new Set();
  for (let commits = 1; ; commits += 1) {
    const world = await oldStore();
    const proxy = await startProxy();
    let left = commits;
    const held = proxy.holdNextReply((command) => isMigrating(command) && --left === 0);
    const victim = engineOn(world, proxy.url);
    const started = victim.start();
    if (!(await Promise.race([held, started]))) break;
    await victim.close();
    proxy.refuse();
    for (const base of world.bases) cursors.add((await world.redis.hget(`${base}meta`, 'migration'))?.[0]);

    await world.engine.start();
    expect(await contentsOf(world), `after ${commits} commits`).toEqual(wanted);
  }
  expect([...cursors]).toEqual(expect.arrayContaining(['0', '1', '2', '3']));
});

test('processes that start together migrate a store once', async () => {
  const world = await oldStore();
  await Promise.all(Array.from({ length: 6 }, () => engineOn(world).start()));
  expect(await contentsOf(world)).toEqual(await migratedContents());
});

test('a caller that comes while a migration has stalled sees the whole store', async () => {
  const world = await oldStore();
  const proxy = await startProxy();
  const held = proxy.holdNextReply(isMigrating);
  const stalled = engineOn(world, proxy.url).start();
  const resume = await held;
  await eventually(async () => expect(await formatsOf(world)).toEqual(['2.5', '2']));

  const [, waiting] = fixture.reads.find(
    ([[method, input]]: any) => method === 'runs.list' && input.status === 'WAITING',
  )!;
  expect((await world.engine.runs.list({ status: 'WAITING', limit: 1000 })).items).toMatchObject(waiting);
  resume();
  await stalled;
  expect(await contentsOf(world)).toEqual(await migratedContents());
});

test('a full Redis is migrated, by the documented ACL user', async () => {
  const server = await startRedis();
  const world = await oldStore({ url: server.url, prefix: 'tw' });
  await addDocumentedUser(world.redis);
  await world.redis.config('SET', 'maxmemory', '1');
  await expect(world.redis.set('more', '1')).rejects.toThrow('OOM');
  await engineOn(world, `redis://tickwright:password@127.0.0.1:${server.port}`).start();
  expect(await denialsOf(world.redis)).toEqual([]);
  expect(await contentsOf(world)).toEqual(await migratedContents());
});

test('a live worker of the previous release refuses the migration, until it stops', async () => {
  const world = await oldStore();
  const workers = `${world.bases[0]}workers`;
  const info = { host: 'old-host', pid: 7, startedAt: new Date().toISOString() };
  await world.redis.hset(workers, 'worker_old', `${Date.now() + 60_000} ${JSON.stringify(info)}`);
  const before = await contentsOf(world);

  const message = 'a worker of the previous release is running (old-host, pid 7); stop every process';
  await expect(world.engine.tasks.list()).rejects.toThrow(message);
  await expect(world.startWorker(configWith({ noop }))).rejects.toThrow(message);
  expect(await contentsOf(world)).toEqual(before);

  await world.redis.hdel(workers, 'worker_old');
  await world.engine.start();
  expect(await formatsOf(world)).toEqual(['3', '3']);
});

test('a lease in any partition refuses the migration of all', async () => {
  const world = await oldStore();
  await world.redis.zadd(`${world.bases[1]}deadlines`, Date.now() + 60_000, 'run_6643f85d9fbc0_1');
  await expect(world.engine.start()).rejects.toThrow('a process of the previous release holds a lease');
  expect(await formatsOf(world)).toEqual(['2', '2']);
});

test('an API that keeps making ids refuses the migration, and its last id carries over', async () => {
  const world = await oldStore();
  const clock = `${world.bases[0]}clock`;
  const ahead = (Date.now() + 60_000) * 1000;
  await world.redis.set(clock, ahead);
  const writing = setInterval(() => void world.redis.incr(clock), 20);
  cleanUpLater(() => clearInterval(writing));
  await expect(world.engine.start()).rejects.toThrow(
    'an API or an engine of the previous release is writing',
  );
  clearInterval(writing);

  const lastId = Number(await world.redis.get(clock));
  const key = await world.engine.keys.create({ name: 'after', role: 'admin' });
  expect(parseInt(key.id.split('_')[1], 16)).toBeGreaterThan(lastId);
});

test('the reads with which the previous release begins a write fail afterwards', async () => {
  const world = await oldStore();
  await world.engine.start();
  const { redis } = world;
  for (const base of world.bases) {
    await expect(redis.get(`${base}clock`)).rejects.toThrow('WRONGTYPE');
    await expect(redis.hget(`${base}task-records`, 'any')).rejects.toThrow('WRONGTYPE');
    await expect(redis.hget(`${base}owner-counts`, 'any')).rejects.toThrow('WRONGTYPE');
    await expect(redis.zrangebylex(`${base}envelope-names`, '-', '+')).rejects.toThrow('WRONGTYPE');
  }
});

/** A story's task and run, for states that the fixture lacks. */
function caseOf(world: World, name: string) {
  const { taskId, runId } = fixture.cases.find(({ story }) => story === name) as {
    taskId: string;
    runId: string;
  };
  async function editRecord(fields: object) {
    const key = `${world.baseOf(taskId)}task-records`;
    const columns = (await world.redis.hget(key, taskId))!.split('\0');
    columns[12] = JSON.stringify({ ...JSON.parse(columns[12] || '{}'), ...fields });
    await world.redis.hset(key, taskId, columns.join('\0'));
  }
  return { taskId, runId, editRecord };
}

test('runs that overlapped still hold back a task that has stopped allowing it', async () => {
  const world = await oldStore();
  const { taskId, runId, editRecord } = caseOf(world, 'two open at once');
  await editRecord({ overlap: 'skip' });
  await expect(world.engine.tasks.run(taskId)).rejects.toThrow(runId);
});

test("a run that has begun keeps the state that it pinned, or else gets its task's", async () => {
  const world = await oldStore();
  const cases = ['sleeping, with state to set', 'sleeping for long'].map((name) => caseOf(world, name));
  for (const { editRecord } of cases) await editRecord({ state: { cursor: '5' } });
  await world.engine.start();
  const pinned = cases.map(({ runId }) => world.redis.hget(world.keyOf(runId, `steps:${runId}`), 'state'));
  expect(await Promise.all(pinned)).toEqual(['{}', '{"cursor":"5"}']);
});

test('a run that an old API approved after the fence has a timer in place of its job', async () => {
  const world = await oldStore();
  const { runId } = caseOf(world, 'approved');
  const due = await world.redis.hget(`${world.baseOf(runId)}open:${runId}`, 'due');
  await world.engine.start();
  expect(Number(due)).toBeGreaterThan(0);
  expect(await world.redis.zscore(world.keyOf(runId, 'timers:default'), runId)).toBe(due);
});
