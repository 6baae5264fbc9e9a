import { expect, test } from 'vitest';
import {
  NOOP,
  RUNTIME,
  createIdleWorld,
  eventually,
  gate,
  noop,
  outline,
  recentDaily,
  startProxy,
} from '../support/index.ts';

// No lease runs out and no reconciler comes round in these tests, so only a prompt handover passes them.
const UNAIDED = { lease: '30m', shutdownGrace: '30s', partitions: 1 };

/** A worker that waits on BullMQ's marker for that queue, and learns of a job only after `hear()`. */
async function startWaiting(world, kind) {
  const marker = (await world.queue(kind)).toKey('marker');
  await world.redis.del(marker);
  const proxy = await startProxy();
  const held = proxy.holdNextReply(([name, key]) => name === 'bzpopmin' && key === marker);
  const worker = await world.start({ redis: proxy.url });
  return { worker, proxy, marker, hear: await held };
}

test('a stopping worker does not fetch the run that it hands back', async () => {
  const hold = gate();
  const world = await createIdleWorld({ hold: hold.tool, noop }, UNAIDED);
  const leaving = await world.start();
  const run = await world.tasks.run((await world.register([{ tool: 'hold' }, ...NOOP])).id);
  await hold.entered();
  const closed = leaving.close();
  hold.openAll();
  await closed;

  const jobs = await (await world.queue('runs')).getJobs();
  expect(jobs.map(({ attemptsStarted }) => attemptsStarted).sort()).toEqual([0, 1]);
  await world.start();
  expect(await world.ended(run)).toMatchObject({ status: 'SUCCESS' });
});

test('a job that is on its way to a stopping worker goes back', async () => {
  const world = await createIdleWorld({ noop }, UNAIDED);
  const runs = await world.queue('runs');
  const { worker, proxy, marker, hear } = await startWaiting(world, 'runs');
  const run = await world.tasks.run((await world.register(NOOP)).id);
  const fetching = proxy.holdNextReply(
    ([name, ...words]) => name.startsWith('eval') && words.includes(marker),
  );
  hear();
  const deliver = await fetching;
  const closed = worker.close();
  await runs.getActiveCount();
  deliver();
  await closed;

  expect(await runs.getActiveCount()).toBe(0);
  await world.start();
  expect(await world.ended(run)).toMatchObject({ status: 'SUCCESS' });
});

test.each([
  [
    'runs',
    async (world) => world.tasks.run((await world.register(NOOP)).id).then(({ taskId }) => ({ id: taskId })),
  ],
  ['ticks', (world) => world.register(NOOP, { schedule: { at: '1500ms' } })],
])('a worker that stops passes on a wake-up from the %s queue', async (kind, addWork) => {
  const world = await createIdleWorld({ noop }, UNAIDED);
  // Redis wakes the worker that has waited longest.
  const leaving = await startWaiting(world, kind);
  const peer = await startWaiting(world, kind);
  peer.hear();
  const task = await addWork(world);
  await eventually(async () => (await world.redis.exists(leaving.marker)) === 0);
  await leaving.worker.close();
  expect(outline(await world.settled(task))).toEqual(['SUCCESS']);
});

test('a worker that stops in the middle of a sweep queues all that is due', async () => {
  const world = await createIdleWorld({ noop }, UNAIDED);
  // Each page of a sweep takes 250 timetables.
  const inputs = Array.from({ length: 1000 }, (_, index) => ({
    name: 'due',
    runtime: RUNTIME,
    schedule: { cron: recentDaily(index + 1).cron },
    routine: NOOP,
  }));
  const tasks = await world.registerMany(inputs);
  await world.makeDue(tasks);
  await (await world.start({ concurrency: 1 })).close();

  const jobs = await (await world.queue('runs')).getJobs();
  expect(new Set(jobs.flatMap(({ data }) => data.subjects))).toEqual(new Set(tasks.map(({ id }) => id)));
});
