import { PermanentError } from '@tickwright/runtime';
import { expect, test } from 'vitest';
import { configWith, createWorld, eventually, noop, startRedis } from '../support/index.ts';

const TASKS = 500;
const KIB = 1024;

test('over 5,000 fires keys and memory level off, and return to the start after cancelling', async () => {
  const { url } = await startRedis({ args: ['--appendonly', 'no'] });
  const world = createWorld({ url, historyRuns: 2, activityBytes: 64 * KIB });
  let fires = 0;
  const tools = {
    noop,
    small: { run: () => void (fires += 1) },
    big: { run: () => ((fires += 1), 'x'.repeat(100 * KIB)) },
    bad: { run: () => Promise.reject(new PermanentError('no')) },
  };
  await world.startWorker(configWith(tools));

  /** Leaves out what is bounded whatever the load: kept replies, counters, and the last jobs that bull-board shows. */
  async function measure() {
    const keys = (await world.redis.keys('*')).filter((key) => !/:(reply|run-counts|bull):/.test(key));
    const sizes = await Promise.all(keys.map((key) => world.redis.memory('USAGE', key, 'SAMPLES', 0)));
    return { keys: keys.length, bytes: sizes.reduce((sum, size) => sum + size, 0) };
  }
  const jobKeys = async () => (await world.redis.keys('*:bull:*')).length;
  const atStart = await measure();

  const tasks = await Promise.all(
    Array.from({ length: TASKS }, (_, index) =>
      world.register([{ tool: index % 50 < 2 ? 'big' : 'small' }, { tool: index % 2 ? 'bad' : 'noop' }], {
        retention: { age: '1h' },
      }),
    ),
  );
  async function fire(rounds) {
    for (let round = 0; round < rounds; round += 1) {
      const wanted = fires + TASKS;
      await world.fire(tasks);
      await eventually(
        async () => fires === wanted && !(await world.redis.exists(world.keyOf('__0', 'deadlines'))),
      );
    }
    return measure();
  }
  const half = await fire(5);
  const full = await fire(5);
  expect(half.bytes).toBeGreaterThan(atStart.bytes + 1024 * KIB);
  expect(full.keys).toBeLessThan(half.keys + 10);
  expect(full.bytes).toBeLessThan(half.bytes * 1.1);
  expect(await jobKeys()).toBeLessThan(300);

  await Promise.all(tasks.map(({ id }) => world.engine.tasks.update(id, { retention: { age: '100ms' } })));
  await Promise.all(tasks.map(({ id }) => world.engine.tasks.cancel(id)));
  await eventually(async () => {
    const atEnd = await measure();
    expect(atEnd.keys).toBeLessThan(atStart.keys + 10);
    expect(atEnd.bytes).toBeLessThan(atStart.bytes + 128 * KIB);
  });
}, 180_000);
