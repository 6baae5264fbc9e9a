import { once } from 'node:events';
import { get } from 'node:http';
import { createEngine } from '@tickwright/engine';
import { pino } from 'pino';
import { describe, expect, it } from 'vitest';
import { API_ADMIN_KEY, greeting, startPlatform } from './support/api.ts';
import { cleanUpLater, connectRedis, eventually, sharedRedisUrl, startRedis } from './support/index.ts';

async function record(client, options = {}, listener = (_activity) => {}) {
  const heard = [];
  const errors = [];
  const subscription = await client.activity.follow(
    (activity) => (heard.push(activity), listener(activity)),
    {
      ...options,
      onError: (error) => errors.push(error),
    },
  );
  cleanUpLater(() => subscription.close());
  const until = (count) => eventually(() => heard.length >= count && heard);
  const untilTask = ({ id }) => eventually(() => heard.some(({ taskId }) => taskId === id) && heard);
  return { heard, errors, until, untilTask };
}

function engineOf({ settings }, redis = sharedRedisUrl()) {
  const engine = createEngine({ redis, settings, logger: pino({ level: 'silent' }) });
  cleanUpLater(() => engine.close());
  return engine;
}

const registerMany = async ({ admin }, count, ownerOf = (n) => `user:u${n}`) =>
  (
    await admin.tasks.registerBatch({
      tasks: Array.from({ length: count }, (_, n) => greeting({ owner: ownerOf(n) })),
    })
  ).items;

describe('activity', () => {
  it("tells a run's story to those who may see it", async () => {
    const api = await startPlatform();
    const keyFor = async (input) => api.clientFor((await api.admin.keys.create(input)).key);
    const alice = await record(
      await keyFor({ role: 'owner', owner: 'user:alice', runtimes: ['agent:demo'] }),
    );
    const bob = await record(api.admin.as('user:bob'));
    const service = await record(await keyFor({ role: 'service', runtimes: ['agent:other'] }));
    const steps = await record(api.admin, { types: ['step.completed', 'step.failed'] });
    const failing = await record(api.admin, {}, () => Promise.reject(new Error('mine')));

    const task = await api.admin.as('user:alice').tasks.register(greeting());
    const run = await api.runToEnd(task.id);
    const last = await api.admin.as('user:bob').tasks.register(greeting({ runtime: 'agent:other' }));

    const about = { owner: 'user:alice', runtime: 'agent:demo', taskId: task.id };
    const step = { ...about, type: 'step.completed', runId: run.id, step: 0, summary: '"Hello Alice"' };
    expect(await alice.until(4)).toMatchObject([
      { ...about, type: 'task.registered', at: expect.stringMatching(/^\d{4}-.*Z$/) },
      { ...about, type: 'task.started', runId: run.id },
      step,
      { ...about, type: 'task.completed', runId: run.id, status: 'SUCCESS' },
    ]);
    expect(await bob.untilTask(last)).toHaveLength(1);
    expect(await service.untilTask(last)).toHaveLength(1);
    expect(await steps.until(1)).toMatchObject([step]);
    expect(await failing.untilTask(last)).toHaveLength(5);
    await eventually(() => failing.errors.length === 5);
    const after = alice.heard[0].id;
    expect(await (await record(api.admin, { after, runId: run.id })).until(3)).toEqual(alice.heard.slice(1));
  });

  it('resumes exactly from every id, inside grouped entries and over partitions', async () => {
    const api = await startPlatform({ settings: { partitions: 3 } });
    const all = await record(api.admin);
    await registerMany(api, 12);
    const heard = await all.until(12);
    expect(heard.some(({ id }) => id.includes('.'))).toBe(true);
    const taskIds = (activities) => activities.map(({ taskId }) => taskId).sort();
    for (const [index, { id }] of heard.entries()) {
      const rest = await record(api.admin, { after: id });
      expect(taskIds(await rest.until(11 - index))).toEqual(taskIds(heard.slice(index + 1)));
    }
  });

  it('loses nothing when the API restarts, even before the first activity', async () => {
    const api = await startPlatform({ settings: { partitions: 1 } });
    const node = await api.addApi();
    const follower = await record(node.admin);
    await node.close();
    const tasks = await registerMany(api, 3);
    await api.addApi({ port: Number(new URL(node.url).port) });
    expect((await follower.until(3)).map(({ taskId }) => taskId)).toEqual(tasks.map(({ id }) => id));
  });

  it('tells a follower that fell behind the cap, and holds up no other', async () => {
    const api = await startPlatform({ settings: { partitions: 1, activityBytes: 500 } });
    const engine = engineOf(api);
    let release;
    const held = new Promise((resolve) => (release = resolve));
    const slow = await record(engine, {}, () => held);
    const quick = await record(engine);
    let last;
    for (let n = 0; n < 10; n++) {
      last = await api.admin.tasks.register(greeting());
      await Promise.all([quick.untilTask(last), slow.until(1)]);
    }
    release();
    const types = (await slow.untilTask(last)).map(({ type }) => type);
    expect(types).toEqual(['task.registered', 'activity.gap', ...Array(3).fill('task.registered')]);
    expect(quick.heard).toHaveLength(10);
    const resumed = await record(api.admin, { after: slow.heard[1].id });
    expect(await resumed.untilTask(last)).toEqual(slow.heard.slice(2));
  });

  it('ends with its key, before anything newer is sent', async () => {
    const api = await startPlatform();
    const { id, key } = await api.admin.keys.create({ role: 'viewer' });
    const follower = await record(api.clientFor(key));
    await api.admin.keys.revoke(id);
    await api.admin.tasks.register(greeting());
    await eventually(() => expect(follower.errors).toMatchObject([{ code: 'unauthorized' }]));
    expect(follower.heard).toEqual([]);
  });

  it('shares one blocking read, and goes on after Redis restarts with or without its data', async () => {
    const server = await startRedis();
    const api = await startPlatform({ redis: server.url });
    const followers = await Promise.all([1, 2, 3].map(() => record(api.admin)));
    const redis = connectRedis(server.url);
    await eventually(async () => String(await redis.client('LIST')).match(/cmd=xread /g)?.length === 1);
    const register = async () => {
      const task = await eventually(() =>
        api.admin.tasks.register(greeting(), { idempotencyKey: `n${followers[0].heard.length}` }),
      );
      await Promise.all(followers.map(({ untilTask }) => untilTask(task)));
    };
    await register();
    await server.restart();
    await register();
    await server.restart({ keepData: false });
    await register();
    const types = ['task.registered', 'task.registered', 'activity.gap', 'task.registered'];
    for (const { heard } of followers) expect(heard.map(({ type }) => type)).toEqual(types);
  });

  it('leaves the backlog of a reader that has stopped in Redis', async () => {
    const api = await startPlatform({ settings: { partitions: 1 } });
    const headers = { authorization: `Bearer ${API_ADMIN_KEY}` };
    const [response] = await once(get(`${api.url}/v1/activity`, { headers }), 'response');
    response.on('error', () => {});
    const marker = await record(api.admin, { types: ['last'] });

    // Far more than the sockets hold. Once it is deleted, only what the API buffered can still arrive.
    const redis = connectRedis();
    const stream = `${api.settings.prefix}:{0}:activity`;
    const add = (type, text) =>
      redis.xadd(stream, '*', 'lines', `${type}\tuser:a\tagent:demo\t\t\t\t\t${text}`);
    for (let n = 0; n < 400; n++) await add('filler', 'x'.repeat(100_000));
    await add('last', '');
    await marker.until(1);
    await redis.xtrim(stream, 'MAXLEN', 1);

    let text = '';
    for await (const chunk of response) if ((text += chunk).slice(-1000).includes('"type":"last"')) break;
    expect(text.includes('"type":"activity.gap"')).toBe(true);
  });
});
