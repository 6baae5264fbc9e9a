import { MINUTE, toInstant } from '@tickwright/core';
import { expect, test } from 'vitest';
import { NOOP, RUNTIME, createIdleWorld, eventually } from '../support/index.ts';

// More than a page of the sweep, so that the quiet owner's task is on another page than the first turns.
const NOISY_TASKS = 1500;

async function stage(
  scheduleOf: (cron: string, isQuiet: boolean, index: number) => object,
  noisyTasks = NOISY_TASKS,
) {
  const owners: string[] = [];
  const world = await createIdleWorld(
    { noop: { run: (_, { owner }) => owners.push(owner) } },
    // With a short lease, the jobs that a slow sweep holds back would be taken for lost, and added.
    { taskQuota: noisyTasks, lease: '1m' },
  );
  const inputs = Array.from({ length: noisyTasks + 1 }, (_, index) => ({
    owner: index < noisyTasks ? 'user:noisy' : 'user:quiet',
    name: 'test',
    runtime: RUNTIME,
    schedule: scheduleOf(world.cron, index === noisyTasks, index),
    routine: NOOP,
  }));
  const tasks = await world.registerMany(inputs);
  async function placeOfQuiet() {
    await world.start({ concurrency: 50 });
    await eventually(() => owners.includes('user:quiet'));
    return owners.indexOf('user:quiet');
  }
  return { world, tasks, placeOfQuiet };
}

test.each([
  ['the same timetable', (cron: string) => ({ cron })],
  [
    'another timetable',
    (cron: string, isQuiet: boolean) => ({
      cron,
      timezone: isQuiet ? 'Atlantic/Reykjavik' : 'Africa/Abidjan',
    }),
  ],
])("in a storm, a quiet owner's task on %s is in the first two batches", async (_, scheduleOf) => {
  const { world, tasks, placeOfQuiet } = await stage(scheduleOf);
  await world.makeDue(tasks);
  expect(await placeOfQuiet()).toBeLessThan(200);
});

test("a quiet owner's one-off task is in the first two batches", async () => {
  const at = Date.now() + 10 * MINUTE;
  const { world, tasks, placeOfQuiet } = await stage(() => ({ at: toInstant(at) }));
  await Promise.all(
    tasks.map(async ({ id }) => {
      await world.editTask(id, (record, definition) => {
        definition.schedule.at = toInstant(at - 11 * MINUTE);
        definition.since = record.watermark = at - 12 * MINUTE;
      });
      await world.redis.zincrby(world.keyOf(id, 'timers:default'), -11 * MINUTE, id);
    }),
  );
  expect(await placeOfQuiet()).toBeLessThan(200);
});

test("a quiet owner's task is in the first two batches behind thousands of timetables", async () => {
  // Each noisy timetable has its own days of the month, so its last tick is no later than the quiet one's.
  const cronOf = (cron: string, isQuiet: boolean, index: number) => {
    const [minute, hour] = cron.split(' ');
    const days = Array.from({ length: 13 }, (_, bit) => bit).filter((bit) => ((index + 1) >> bit) & 1);
    return { cron: isQuiet ? cron : `${minute} ${hour} ${days.map((day) => day + 1).join(',')} * *` };
  };
  const { world, tasks, placeOfQuiet } = await stage(cronOf, 6000);
  await world.makeDue(tasks);
  // A page of timetables makes batches of 25.
  expect(await placeOfQuiet()).toBeLessThan(50);
});
