import { RedisExecutionGuard } from '@tickwright/engine';
import { expect, test } from 'vitest';
import { NOOP, cleanUpLater, createIdleWorld, noop, outline } from '../support/index.ts';

test('a run whose lease outlives its deadline is offered again', async () => {
  const world = await createIdleWorld({ noop }, { lease: '300ms' });
  const task = await world.register(NOOP, { schedule: { at: 'now' } });
  const guard = new RedisExecutionGuard({ redis: world.url, settings: world.settings, logger: world.logger });
  cleanUpLater(() => guard.close());
  expect(await guard.tryBegin(task.id, Infinity)).toBeDefined();
  // No interface can do this, but a step of Redis's clock or a restored replica can.
  expect(await world.redis.pexpire(world.keyOf(task.id, `lease:${task.id}`), 1500)).toBe(1);
  await world.start();
  expect(outline(await world.settled(task))).toEqual(['SUCCESS']);
});
