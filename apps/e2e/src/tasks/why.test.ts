import { RetryAfterError } from '@tickwright/runtime';
import { expect, test } from 'vitest';
import { NOOP, createIdleWorld, eventually, gate, noop, recentDaily } from '../support/index.ts';

const becomes = (world, { id }, why) =>
  eventually(async () => expect(await world.tasks.why(id)).toMatchObject(why));

test('follows a tick from before it is due until it has run', async () => {
  const hold = gate();
  const world = await createIdleWorld({ hold: hold.tool }, { partitions: 1 });
  const [task, hog] = [await world.register([{ tool: 'hold' }]), await world.register([{ tool: 'hold' }])];
  await becomes(world, task, { cause: 'not_due', tick: null });
  await world.tasks.run(hog.id);
  await world.makeDue(task);
  await becomes(world, task, { cause: 'no_worker', tick: new Date(world.tick).toISOString() });

  const queue = await world.queue('runs');
  await queue.pause();
  await world.start({ concurrency: 1 });
  await becomes(world, task, { cause: 'queue_paused' });
  await queue.resume();
  const hogging = await hold.entered();
  await becomes(world, task, { cause: 'queued' });
  hogging.open();
  const { context, open } = await hold.entered(2);
  await becomes(world, task, { cause: 'running', runId: context.runId });
  open();
  await becomes(world, task, { cause: 'ran', runId: context.runId });
});

test('names the run that waits, and the run that blocks', async () => {
  const world = await createIdleWorld({
    later: { run: () => Promise.reject(new RetryAfterError('429', '1h')) },
  });
  await world.start();
  for (const overlap of ['skip', 'queue']) {
    const task = await world.register([{ tool: 'later' }], { overlap });
    await world.fire(task);
    await becomes(world, task, { cause: 'waiting' });
    const [{ id }] = await world.history(task);
    await world.fire(task);
    await becomes(world, task, { cause: 'blocked', blockedBy: id });
  }
});

test('a tick that waited in a paused queue keeps that cause when its task is paused', async () => {
  const world = await createIdleWorld(undefined, { partitions: 1 });
  const task = await world.register(NOOP);
  await (await world.queue('runs')).pause();
  await world.makeDue(task);
  await world.start();
  expect((await world.engine.overview.attention()).pools).toMatchObject([{ cause: 'queue_paused' }]);
  await world.tasks.pause(task.id);
  expect(await world.tasks.why(task.id)).toMatchObject({ cause: 'queue_paused', pausedBy: 'admin' });
  expect(await world.history(task)).toMatchObject([{ status: 'SKIPPED', reason: 'queue_paused' }]);
});

test('says who paused the task or its owner, and that the tick was skipped', async () => {
  const world = await createIdleWorld();
  const task = await world.register(NOOP, { owner: 'user:alice' });
  await world.engine.as('user:alice').tasks.pause(task.id, { reason: 'holiday' });
  await world.makeDue(task);
  await becomes(world, task, {
    cause: 'task_paused',
    pausedBy: expect.stringContaining('user:alice'),
    explanation: expect.stringContaining('holiday'),
  });
  await world.tasks.resume(task.id);
  await becomes(world, task, { cause: 'skipped', reason: 'paused', owner: 'user:alice' });
  await world.engine.owners.pause('user:alice');
  await becomes(world, task, { cause: 'owner_paused', pausedBy: expect.any(String) });
  await world.tasks.cancel(task.id);
  await becomes(world, task, { cause: 'task_cancelled', nextRunAt: null });
});

test('says that a tick was missed, or came after the task had finished', async () => {
  const world = await createIdleWorld({ noop });
  const late = await world.register(NOOP, { schedule: { cron: recentDaily(5).cron }, catchUp: 'none' });
  const used = await world.register(NOOP, { schedule: { cron: world.cron, maxRuns: 1 } });
  await world.makeDue([late, used]);
  await world.start();
  await becomes(world, late, { cause: 'missed' });
  await world.settled(used);
  await world.editTask(used.id, (_record, definition) => (definition.schedule.cron = '* * * * *'));
  await becomes(world, used, { cause: 'task_finished' });
});
