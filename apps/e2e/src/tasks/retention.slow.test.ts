import { PermanentError, RetryAfterError } from '@tickwright/runtime';
import { expect, test } from 'vitest';
import { NOOP, createIdleWorld, eventually, gate, noop, outline } from '../support/index.ts';

async function runTimes(world, { id }, times) {
  const ids = [];
  while (ids.length < times) ids.push((await world.ended(await world.tasks.run(id))).id);
  return ids;
}

const idsIn = async (world, task) => (await world.history(task)).map(({ id }) => id);

test("history keeps the newest runs, by the store's count or the task's", async () => {
  const world = await createIdleWorld({ noop }, { historyRuns: 3 });
  await world.start();
  const task = await world.register(NOOP, { owner: 'user:alice' });
  const ids = await runTimes(world, task, 5);
  expect(await idsIn(world, task)).toEqual(ids.slice(2));
  await expect(world.engine.runs.get(ids[1])).rejects.toMatchObject({ code: 'not_found' });

  await world.tasks.update(task.id, { retention: { runs: 1 } });
  for (const filter of [{}, { owner: 'user:alice' }])
    expect((await world.engine.runs.list(filter)).items).toMatchObject([{ id: ids[4] }]);
});

test("age spares a live task's newest runs and any open one", async () => {
  const hold = gate();
  const world = await createIdleWorld({ noop, hold: hold.tool }, { historyKeptRuns: 2 });
  await world.start();
  const task = await world.register([{ tool: 'hold' }], { overlap: 'allow', retention: { age: '300ms' } });
  const open = await world.tasks.run(task.id);
  await hold.entered();
  await world.tasks.update(task.id, { routine: NOOP });
  const ids = await runTimes(world, task, 4);
  await eventually(async () => expect(await idsIn(world, task)).toEqual([open.id, ...ids.slice(2)]));
});

test('age counts from the end of a run, however long it was open', async () => {
  const world = await createIdleWorld();
  await world.start();
  const routine = [{ sleep: '2s' }, { waitFor: { eventType: 'never', eventKey: 'sent', timeout: '1ms' } }];
  const ends = [];
  await world.engine.activity.follow(({ type, at }) => type === 'task.failed' && ends.push(Date.parse(at)));
  const task = await world.register(routine, { schedule: { at: 'now' }, retention: { age: '2s' } });
  await eventually(() => expect(world.tasks.get(task.id)).rejects.toMatchObject({ code: 'not_found' }));
  expect(Date.now() - ends[0]).toBeGreaterThanOrEqual(2000);
});

test('ticks that did not run share a row only while they follow each other', async () => {
  const world = await createIdleWorld();
  const task = await world.register(NOOP);
  const skipDays = async (days) => {
    await world.passDays(days);
    await world.tasks.pause(task.id);
    await world.tasks.resume(task.id);
  };
  await skipDays(2);
  await skipDays(1);
  await world.tasks.run(task.id);
  await skipDays(1);
  expect(outline(await world.history(task))).toEqual(['SKIPPED no_worker x3', 'QUEUED', 'SKIPPED no_worker']);
});

test('keys level off under steady fires, and return to the start after cancelling and retention', async () => {
  const tools = {
    noop,
    big: { run: () => 'x'.repeat(100_000) },
    bad: { run: () => Promise.reject(new PermanentError('no')) },
    later: { run: () => Promise.reject(new RetryAfterError('429', '1h')) },
  };
  const world = await createIdleWorld(tools, { partitions: 1, historyRuns: 2, taskQuota: 100 });
  await world.start();
  // Each of these is capped or expires by itself.
  const bounded =
    /:(reply:.*|replicas:.*|run-counts:.*|activity.*|last-id|seat:retention|reachable|stalled:.*|bull:[^:]+:(?!repeat).*)$/;
  const keys = async () =>
    (await world.redis.keys(`${world.settings.prefix}:*`)).filter((key) => !bounded.test(key)).sort();
  const atStart = await keys();

  const routines = [NOOP, [{ tool: 'big' }, { tool: 'bad' }], [{ tool: 'bad' }], [{ tool: 'later' }]];
  const tasks = await Promise.all(
    Array.from({ length: 20 }, (_, index) =>
      world.register(routines[index % 4], { owner: `user:u${index % 3}`, key: `k${index}` }),
    ),
  );
  const fire = async (rounds) => {
    for (let round = 0; round < rounds; round += 1) {
      await world.fire(tasks);
      await eventually(async () => {
        const { items } = await world.tasks.list();
        const isAnswered = items.every(({ nextRunAt }) => Date.parse(nextRunAt) > world.tick);
        return (
          isAnswered &&
          (await world.redis.exists(
            ['deadlines', 'outbox-jobs'].map((name) => world.keyOf(tasks[0].id, name)),
          )) === 0
        );
      });
    }
    return (await keys()).length;
  };
  const level = await fire(3);
  expect(level).toBeGreaterThan(atStart.length + tasks.length);
  expect(await fire(4)).toBe(level);

  const oneOff = await world.register(NOOP, { key: 'once', schedule: { at: 'now' } });
  await world.settled(oneOff);
  await Promise.all(
    [...tasks, oneOff].map(({ id }) => world.tasks.update(id, { retention: { age: '100ms' } })),
  );
  await Promise.all(tasks.map(({ id }) => world.tasks.cancel(id)));
  await eventually(async () => expect(await keys()).toEqual(atStart));
  expect(await (await world.queue('ticks')).getDelayedCount()).toBe(0);
});
