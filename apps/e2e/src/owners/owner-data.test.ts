import { expect, test } from 'vitest';
import { NOOP, RUNTIME, type World, createIdleWorld, eventually, gate, noop } from '../support/index.ts';

const ALICE = 'user:alice';
const BOB = 'user:bob';
const secretOf = (owner) => `secret-of-${owner.slice(5)}`;

/** Every key of the store, with its name and its whole value as text. */
async function dump({ redis, settings }: World) {
  const readers = {
    string: (key) => redis.get(key),
    hash: (key) => redis.hgetall(key),
    set: (key) => redis.smembers(key),
    zset: (key) => redis.zrange(key, '0', '-1'),
    list: (key) => redis.lrange(key, 0, -1),
    stream: (key) => redis.xrange(key, '-', '+'),
    none: () => '',
  };
  const read = async (key) => {
    const [value, ttl] = await Promise.all([readers[await redis.type(key)](key), redis.pttl(key)]);
    return { key, ttl, text: key + JSON.stringify(value) };
  };
  return Promise.all((await redis.keys(`${settings.prefix}:*`)).map(read));
}

/** The keys that mention the owner or its data, and that Redis will not expire within an hour. */
async function traces(world: World, owner) {
  const lasting = (await dump(world)).filter(({ ttl }) => ttl === -1 || ttl > 3_600_000);
  return lasting
    .filter(({ text }) => text.includes(owner) || text.includes(secretOf(owner)))
    .map(({ key }) => key);
}

/** Two owners with some of everything, and a worker that holds a run and a fire of each. */
async function populate(settings = {}) {
  const [hold, hook] = [gate({ concurrency: 2 }), gate()];
  const fail = { run: ({ secret }) => Promise.reject(new Error(secret)) };
  const tools = { noop, fail, hold: hold.tool, echo: { run: (input) => input } };
  const world = await createIdleWorld(tools, {
    partitions: 2,
    taskQuota: 20,
    shutdownGrace: '1ms',
    ...settings,
  });
  const hooks = [{ id: 'slow', event: 'onSessionEnd', run: (context) => hook.tool.run({}, context) }];
  await world.startWorker({ runtimes: [{ id: RUNTIME, tools, hooks }] });
  await Promise.all([0, 1].map((each) => world.redis.set(world.keyOf(`__${each}`, 'alerts-on'), 1)));

  for (const [index, owner] of [ALICE, BOB].entries()) {
    const [as, secret] = [world.engine.as(owner), secretOf(owner)];
    async function start(routine, status, more = {}) {
      const task = await world.register(routine, {
        owner,
        name: secret,
        key: `${secret}-${crypto.randomUUID()}`,
        ...more,
      });
      const { id } = await as.tasks.run(task.id);
      await eventually(async () => (await as.runs.get(id)).status === status);
      return task;
    }
    await world.engine.owners.update(owner, { taskQuota: 15, concurrency: 5 });
    await world.engine.keys.create({ role: 'owner', owner, runtimes: [RUNTIME], name: secret });
    await world.engine.standingApprovals.grant(`${RUNTIME}:ws`, { tool: 'noop', owner });
    await start([{ tool: 'echo', params: { secret } }, { setState: { secret } }], 'SUCCESS');
    await start([{ tool: 'fail', params: { secret }, maxRetries: 0 }], 'FAILURE');
    await start([{ approval: { prompt: secret, approvers: ['user:kim'] } }], 'WAITING');
    await start([{ waitFor: { eventType: 'never', eventKey: secret } }], 'WAITING');
    await as.tasks.cancel((await start([{ approval: { prompt: secret } }], 'WAITING')).id);
    await as.tasks.run((await start([{ tool: 'hold' }], 'RUNNING', { overlap: 'queue' })).id);
    await hold.entered(index + 1);
    await world.register(NOOP, { owner, schedule: { at: '1d' } });

    const rewake = {
      runtime: RUNTIME,
      hookId: 'slow',
      hookEvent: 'onSessionEnd',
      reason: secret,
      payload: { secret },
    };
    await as.rewakes.schedule({ ...rewake, id: secret, trigger: { event: { type: 'never', key: secret } } });
    await as.rewakes.cancel((await as.rewakes.schedule({ ...rewake, trigger: { delay: '1h' } })).id);
    await as.rewakes.schedule({ ...rewake, trigger: { delay: '1ms' } });
    await hook.entered(index + 1);
    await as.events.send({ eventType: 'note', eventKey: secret, payload: { secret } });
  }
  const inLine = await world.register([{ tool: 'hold' }], { owner: ALICE });
  const { id } = await world.tasks.run(inLine.id);
  await eventually(async () => (await world.engine.runs.get(id)).status === 'WAITING');
  await world.engine.owners.pause(ALICE, { reason: secretOf(ALICE) });
  return { world, hold, hook };
}

async function exportAll({ engine }: World, owner, limit = 100) {
  const records = [];
  for (let cursor; cursor !== null;) {
    const page = await engine.owners.export(owner, { limit, cursor });
    records.push(...page.items);
    cursor = page.nextCursor;
  }
  return records;
}

function countKinds(records) {
  const counts = {};
  for (const { kind } of records) counts[kind] = (counts[kind] ?? 0) + 1;
  return counts;
}

test("an export has all of one owner's records and none of another's, at any page size", async () => {
  const { world } = await populate();
  const records = await exportAll(world, BOB);
  expect(countKinds(records)).toEqual({
    owner: 1,
    key: 1,
    standingApproval: 1,
    task: 7,
    run: 7,
    approval: 1,
    rewake: 3,
    event: 1,
  });
  expect(JSON.stringify(records)).not.toMatch(/alice|digests/);
  const secret = secretOf(BOB);
  expect(records).toContainEqual({ kind: 'task', data: expect.objectContaining({ state: { secret } }) });
  expect(records).toContainEqual({ kind: 'event', data: expect.objectContaining({ payload: { secret } }) });
  expect(await exportAll(world, BOB, 1)).toEqual(records);
  await expect(world.engine.owners.export(BOB, { cursor: 'key.0.x' })).rejects.toMatchObject({
    field: 'cursor',
  });
});

test('an erasure stops what runs, leaves nothing once activity has aged, and spares others', async () => {
  const { world, hold, hook } = await populate({ activityAge: '200ms' });
  const before = await exportAll(world, BOB);
  expect((await traces(world, ALICE)).length).toBeGreaterThan(20);

  const totals = {};
  for (let cursor; cursor !== null;) {
    const { erased, nextCursor } = await world.engine.owners.erase(ALICE, { limit: 2, cursor });
    for (const [kind, count] of Object.entries(erased)) totals[kind] = (totals[kind] ?? 0) + count;
    cursor = nextCursor;
  }
  expect(totals).toEqual({
    keys: 1,
    tasks: 8,
    runs: 8,
    rewakes: 3,
    alerts: 3,
    events: 1,
    standingApprovals: 1,
    overrides: 1,
  });
  await eventually(() => hold.calls[0].context.signal.aborted);
  hook.calls[0].open({ rewakes: [{ trigger: { delay: '1h' }, reason: secretOf(ALICE) }] });

  await eventually(async () => expect(await traces(world, ALICE)).toEqual([]));
  expect(await exportAll(world, BOB)).toEqual(before);
  expect(hold.calls[1].context.signal.aborted).toBe(false);
  expect(world.logs.filter(({ level }) => level >= 50)).toEqual([]);
  expect((await world.engine.owners.erase(ALICE)).nextCursor).toBeNull();
});

test('an erasure takes a page at a time, and refuses the system', async () => {
  const world = await createIdleWorld({ noop }, { taskQuota: 300, partitions: 1 });
  await Promise.all(Array.from({ length: 250 }, () => world.register(NOOP, { owner: ALICE })));
  const first = await world.engine.owners.erase(ALICE, { limit: 200 });
  expect(first.erased.tasks).toBe(100);
  expect(await world.engine.owners.erase(ALICE)).toMatchObject({ erased: { tasks: 150 }, nextCursor: null });
  expect(await (await world.queue('ticks')).getJobSchedulersCount()).toBe(0);
  await expect(world.engine.owners.erase('system:system')).rejects.toMatchObject({ field: 'owner' });
});

test('a follower that starts after activity has aged is told of no gap', async () => {
  const world = await createIdleWorld({ noop }, { activityAge: '1ms' });
  const task = await world.register(NOOP);
  await world.tasks.pause(task.id);
  await world.start();
  await eventually(async () => (await world.redis.xlen(world.keyOf(task.id, 'activity'))) === 1);
  const types = [];
  await world.engine.activity.follow(({ type }) => types.push(type));
  await world.tasks.resume(task.id);
  await eventually(() => expect(types).toEqual(['task.resumed']));
});
