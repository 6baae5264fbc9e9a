import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import {
  NOOP,
  cleanUpLater,
  configWith,
  connectRedis,
  createWorld,
  eventually,
  gate,
  noop,
  outline,
  startProxy,
  startRedis,
} from '../support/index.ts';

const errorsOf = ({ logs }) => logs.filter(({ level }) => level >= 50).map(({ msg }) => msg);

async function expectToRun(world, task) {
  await world.fire(task);
  expect(outline(await world.settled(task))).toEqual(['SUCCESS']);
}

test('a fire that is due after a cut runs, and not early', async () => {
  const [world, proxy] = [createWorld(), await startProxy()];
  const worker = await world.startWorker(configWith({ noop }), { redis: proxy.url });
  const task = await world.register(NOOP, { schedule: { at: '1500ms' } });
  proxy.refuse();
  await eventually(() => !worker.isReady());
  proxy.accept();
  const [run] = await world.settled(task);
  expect(run.status).toBe('SUCCESS');
  expect(Date.parse(run.startedAt)).toBeGreaterThanOrEqual(Date.parse(task.nextRunAt));
});

test('connections that go silent without closing are replaced, under a run and under a request', async () => {
  const proxy = await startProxy();
  const world = createWorld();
  const step = gate();
  await world.startWorker(configWith({ step: step.tool, noop }), { redis: proxy.url });
  const { engine } = createWorld({ ...world.settings, url: proxy.url });
  const task = await world.register([{ tool: 'step' }, { tool: 'step' }]);
  await engine.start();
  await world.fire(task);
  await step.entered();
  proxy.silence();
  step.openAll();
  await expect(engine.tasks.get(task.id)).rejects.toMatchObject({ code: 'unavailable' });
  expect(outline(await world.settled(task))).toEqual(['SUCCESS']);
  expect(step.calls).toHaveLength(2);
  await expectToRun(world, await world.register(NOOP));
  await eventually(() => engine.tasks.get(task.id));
});

test('with Redis down calls are refused and little is logged; all goes on when it is back, even empty', async () => {
  const server = await startRedis();
  const world = createWorld({ url: server.url, partitions: 2 });
  const step = gate();
  await world.startWorker(configWith({ step: step.tool, noop }));
  const [running, idle] = [
    await world.register([{ tool: 'step' }, { tool: 'step' }]),
    await world.register(NOOP),
  ];
  await world.fire(running);
  await step.entered();

  await server.stop();
  step.openAll();
  const refusals = await Promise.allSettled(Array.from({ length: 200 }, () => world.register(NOOP)));
  expect(new Set(refusals.map(({ reason }) => reason?.code))).toEqual(new Set(['unavailable']));
  expect(errorsOf(world)).toContain('Redis is out of reach');
  expect(errorsOf(world).length).toBeLessThan(10);

  await server.restart();
  expect(outline(await world.settled(running))).toEqual(['SUCCESS']);
  expect(step.calls).toHaveLength(2);
  await expectToRun(world, idle);
  expect(errorsOf(world).join()).not.toContain('came back empty');

  await server.restart({ keepData: false });
  const losses = () => world.logs.filter(({ level, msg }) => level === 50 && msg.includes('came back empty'));
  await eventually(() =>
    expect(
      losses()
        .map(({ partition }) => partition)
        .sort(),
    ).toEqual([0, 1]),
  );
  await expectToRun(world, await eventually(() => world.register(NOOP)));
});

test('a full Redis refuses new work at no cost in quota, lets runs finish, and resumes with room', async () => {
  const { url } = await startRedis();
  const world = createWorld({ url, taskQuota: 2 });
  const step = gate();
  await world.startWorker(configWith({ step: step.tool, noop }));
  const owner = 'user:alice';
  const running = await world.register([{ tool: 'step' }, { tool: 'step' }], { owner });
  const [due, unwanted] = [await world.register(NOOP), await world.register(NOOP)];
  await world.fire(running);
  await step.entered();

  await world.redis.config('SET', 'maxmemory', '1');
  await expect(world.register(NOOP, { owner })).rejects.toMatchObject({
    code: 'unavailable',
    message: expect.stringContaining('Redis is full'),
  });
  expect((await world.engine.owners.get(owner)).tasks).toBe(1);
  await world.engine.tasks.cancel(unwanted.id);
  step.openAll();
  expect(outline(await world.settled(running))).toEqual(['SUCCESS']);

  // Room for one more task, which then comes due while Redis is full.
  await world.redis.config('SET', 'maxmemory', '0');
  await world.redis.config('RESETSTAT');
  const soon = await world.register(NOOP, { schedule: { at: '500ms' } });
  await world.redis.config('SET', 'maxmemory', '1');
  const refusedCommands = async () =>
    Number(/errorstat_OOM:count=(\d+)/.exec(await world.redis.info('errorstats'))?.[1]);
  await eventually(async () => (await refusedCommands()) >= 12);
  expect(errorsOf(world).length).toBeLessThan(10);

  await world.redis.config('SET', 'maxmemory', '0');
  expect(outline(await world.settled(soon))).toEqual(['SUCCESS']);
  await expectToRun(world, due);
  await world.register(NOOP, { owner });
});

// BullMQ gives up on a wait for a job after 1.5 s here, and starts to reconnect by itself.
test.each([0, 2000])('a worker that is closed %i ms into an outage lets its process end', async (outage) => {
  const server = await startRedis();
  const redis = connectRedis(server.url);
  const script = fileURLToPath(new URL('close-and-exit.js', import.meta.url));
  const child = spawn(process.execPath, [script], { env: { REDIS_URL: server.url } });
  cleanUpLater(() => child.kill('SIGKILL'));
  const exited = once(child, 'exit');
  expect(String(await once(child.stderr, 'data'))).toBe('started');
  await eventually(async () => /blocked_clients:2/.test(await redis.info('clients')));
  await server.kill();
  await sleep(outage);
  child.stdin.end();
  expect(await exited).toEqual([0, null]);
});
