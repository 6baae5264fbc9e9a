import { expect, test } from 'vitest';
import { NOOP, configWith, createWorld, eventually, noop, outline } from '../support/index.ts';

test('the reconciler looks less often at a job in a backlog, and still notices its loss', async () => {
  const world = createWorld({ lease: '600ms', partitions: 1 });
  await world.startWorker(configWith({ noop }));
  const runs = await world.queue('runs');
  await runs.pause();
  const task = await world.register(NOOP);
  const nextLook = async () =>
    Number((await world.redis.zrange(world.keyOf(task.id, 'outbox:default'), '0', '0', 'WITHSCORES'))[1]);

  await world.engine.tasks.run(task.id);
  // Only an entry that has been found waiting several times is put off this far.
  await eventually(async () => (await nextLook()) > Date.now() + 300);
  await runs.drain();
  await runs.resume();
  expect(outline(await world.settled(task))).toEqual(['SUCCESS']);
});
