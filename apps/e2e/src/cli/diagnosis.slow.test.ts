import { whySchema } from '@tickwright/core';
import { OutcomeUnknownError } from '@tickwright/runtime';
import { expect, test } from 'vitest';
import { NOOP, createIdleWorld, eventually, noop, recentDaily, startRedis } from '../support/index.ts';
import { stageCause } from '../support/why-causes.ts';
import { cliFor, startCommand } from './support.ts';

test.for(whySchema.shape.cause.options)('tasks why names the cause %s', async (cause) => {
  const { world, task, why } = await stageCause(cause);
  const printed = await (await cliFor(world)).text(`tasks why ${task.id}`);
  expect(printed).toMatch(new RegExp(`^Cause +${cause}\n`));
  expect(printed).toContain(why.explanation.slice(0, 20));
});

test('runs why says what holds a run up, and runs outline names its steps', async () => {
  const world = await createIdleWorld({ noop });
  const routine = [
    { id: 'all', tool: 'noop', forEach: '[1]' },
    { parallel: [{ tool: 'noop' }, { id: 'b', tool: 'noop' }] },
  ];
  const { id } = await world.tasks.run((await world.register(routine)).id);
  const cli = await cliFor(world);
  expect(await cli.text(`runs why ${id}`)).toMatch(
    /^Cause +no_worker\nWhy +It is due, .*\nRun +run_\w+\nTry +tickwright doctor/,
  );
  expect(await cli.text(`runs outline ${id}`)).toMatch(
    /\n0 +tool, for each item +noop +all\n1 +parallel.*\n1\.0 +tool +noop.*\n1\.1 +tool +noop +b/,
  );
});

test.each([{ tool: 'pay' }, { tool: 'pay', forEach: '[1]' }, { tool: 'agent', forEach: '[1]' }])(
  'the command that runs why suggests settles the unknown call of %j',
  async (step) => {
    const pay = { run: () => Promise.reject(new OutcomeUnknownError('no reply')) };
    const agent = { durable: true, run: (_, ctx) => ctx.tool('a', 'pay', {}) };
    const world = await createIdleWorld({ pay, agent });
    await world.start();
    const run = await world.tasks.run((await world.register([step])).id);
    await world.ended(run);
    const cli = await cliFor(world);
    const [, command] = /Try +tickwright (.*?) +#/.exec(await cli.text(`runs why ${run.id}`));
    await cli.text(command.replaceAll("'", ''));
    expect((await world.ended(run)).status).toBe('SUCCESS');
  },
);

test('doctor passes a healthy fleet, and says what to do about each trouble', async () => {
  const server = await startRedis();
  const world = await createIdleWorld({ noop }, { url: server.url, lease: '30s' });
  const { run, env } = await cliFor(world);
  const troubles = async () => {
    const { items } = JSON.parse((await run('doctor --json')).stdout);
    return items.filter(({ status }) => status !== 'ok').map(({ check, status }) => `${check} ${status}`);
  };
  const worker = await world.start();
  expect((await run('doctor --strict')).code).toBe(0);

  const workers = world.keyOf('__0', 'workers');
  const [entry] = await world.redis.hvals(workers);
  await world.redis.hset(workers, 'skewed', entry.replace(/"clockSkewMs":-?\d+/, '"clockSkewMs":-5000'));
  await world.redis.config('SET', 'appendonly', 'no', 'hz', '10');
  expect(await troubles()).toEqual(['persistence warn', 'timer warn', 'clocks warn']);
  expect([(await run('doctor')).code, (await run('doctor --strict')).code]).toEqual([0, 1]);

  await worker.close();
  await world.redis.hdel(workers, 'skewed');
  await world.makeDue(await world.register(NOOP, { schedule: { cron: recentDaily(5).cron } }));
  await (await world.queue('runs')).pause();
  await world.redis.config('SET', 'maxmemory-policy', 'volatile-lru', 'maxmemory', '1');
  expect((await troubles()).filter((each) => each.endsWith('fail')).join()).toBe(
    'eviction fail,memory fail,workers fail,queues fail,overdue fail',
  );
  expect(await run('doctor')).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(
      /FAIL +overdue +Work in the pool "default" has been due for \dm.*\n +Fix: Start a worker/,
    ),
  });

  await server.kill();
  await eventually(async () => expect((await startCommand(['doctor'], env).ended).code).toBe(5));
});
