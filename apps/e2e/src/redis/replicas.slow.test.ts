import { expect, test } from 'vitest';
import {
  NOOP,
  configWith,
  connectRedis,
  createIdleWorld,
  createWorld,
  eventually,
  gate,
  noop,
  outline,
  startRedis,
} from '../support/index.ts';
import { startReplicated } from './servers.ts';

test('a silent replica holds back tools and acknowledgements, until it answers or has left', async () => {
  const { primary, replica } = await startReplicated();
  const world = createWorld({ url: primary.url });
  const step = gate();
  await world.startWorker(configWith({ step: step.tool, noop }));
  const task = await world.register([{ tool: 'step' }, { tool: 'step' }]);
  await world.fire(task);
  await step.entered();

  replica.signal('SIGSTOP');
  step.openAll();
  await expect(world.register(NOOP)).rejects.toMatchObject({
    code: 'unavailable',
    message: expect.stringContaining('replica has not confirmed'),
  });
  expect((await world.history(task))[0].status).toBe('RUNNING');
  await createWorld({ ...world.settings, url: primary.url, waitForReplicas: 0 }).register(NOOP);
  expect(step.calls).toHaveLength(1);

  replica.signal('SIGCONT');
  expect(outline(await world.settled(task))).toEqual(['SUCCESS']);
  expect(step.calls).toHaveLength(2);

  await replica.kill();
  await eventually(() => world.register(NOOP));
  const strict = createWorld({ ...world.settings, url: primary.url, waitForReplicas: 1 });
  await expect(strict.register(NOOP)).rejects.toMatchObject({ code: 'unavailable' });
});

test('with no replica, nothing waits', async () => {
  const { url } = await startRedis();
  const world = await createIdleWorld({ noop }, { url });
  await world.register(NOOP);
  const commands = await connectRedis(url).info('commandstats');
  expect(commands).toContain('cmdstat_eval');
  expect(commands).not.toContain('cmdstat_wait');
});
