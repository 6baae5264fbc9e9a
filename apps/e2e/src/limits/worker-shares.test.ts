import { expect, test } from 'vitest';
import { RUNTIME, configWith, createWorld, eventually, gate, noop, outline } from '../support/index.ts';

const owner = 'user:loud';

async function setUp({ concurrency = 4, ...settings } = {}) {
  const world = createWorld({ partitions: 1, ...settings });
  const held = gate();
  const made = [];
  const large = { run: (_, { runId }) => (made.push(runId), 'x'.repeat(100_000)) };
  const addWorker = () => world.startWorker(configWith({ noop, large, hold: held.tool }), { concurrency });
  await addWorker();
  const start = async (count, owner, routine = [{ tool: 'hold' }]) =>
    (await world.engine.runs.startBatch({ runs: Array(count).fill({ owner, runtime: RUNTIME, routine }) }))
      .items;
  const untilDeferred = (count) =>
    eventually(async () => {
      const { items } = await world.engine.runs.list({ status: 'WAITING' });
      expect(outline(items)).toEqual(Array(count).fill('WAITING worker_full'));
      return items;
    });
  const endAll = async (runs) => {
    held.openAll();
    const ended = outline(await Promise.all(runs.map(world.ended)));
    expect(await world.redis.exists(world.keyOf('__0', 'deferred:default'))).toBe(0);
    return ended;
  };
  return { ...world, held, made, addWorker, start, untilDeferred, endAll };
}

test("an owner gets half of each worker's slots, and its other runs go on oldest first", async () => {
  const { engine, held, start, untilDeferred, ended, addWorker, endAll } = await setUp();
  const runs = await start(8, owner);
  const [newest, ...older] = await untilDeferred(6);
  const [quiet] = await start(1, 'user:quiet', [{ tool: 'noop' }]);
  expect((await ended(quiet)).status).toBe('SUCCESS');
  expect(held.calls).toHaveLength(2);

  held.calls[0].open();
  expect((await held.entered(3)).context.runId).toBe(older.at(-1).id);
  await addWorker();
  await untilDeferred(3);
  await engine.runs.cancel(newest.id);
  expect((await endAll(runs)).sort()).toEqual(['CANCELLED cancelled', ...Array(7).fill('SUCCESS')]);
  expect(held.calls).toHaveLength(7);
});

test.each([
  ['the system', 'system:system', {}, undefined],
  ['an owner with a higher concurrency', owner, {}, 4],
  ['any owner when the share is lifted', owner, { ownerShare: 100 }, undefined],
])('%s may fill a worker', async (_, owner, settings, concurrency) => {
  const { engine, held, start, endAll } = await setUp(settings);
  if (concurrency) await engine.owners.update(owner, { concurrency });
  const runs = await start(4, owner);
  await held.entered(4);
  expect(await endAll(runs)).toEqual(Array(4).fill('SUCCESS'));
});

test.each([
  [owner, 2],
  ['system:system', 4],
])('a worker holds as many large runs of %s as fit, and no step is repeated', async (owner, fitting) => {
  const { held, made, start, untilDeferred, ended, endAll } = await setUp({
    concurrency: 100,
    workerBytes: 450_000,
  });
  const runs = await start(10, owner, [{ tool: 'large' }, { tool: 'hold' }]);
  await untilDeferred(10 - fitting);
  await held.entered(fitting);
  const [small] = await start(1, owner, [{ tool: 'noop' }]);
  expect((await ended(small)).status).toBe('SUCCESS');

  expect(await endAll(runs)).toEqual(Array(10).fill('SUCCESS'));
  expect([made.length, held.calls.length]).toEqual([10, 10]);
});

test('filled-in params weigh on a worker as outputs do', async () => {
  const { engine, held, untilDeferred, endAll } = await setUp({ concurrency: 100, workerBytes: 450_000 });
  const routine = [{ tool: 'hold', params: { text: '${{ input }}'.repeat(100) } }];
  const start = { owner, runtime: RUNTIME, routine, input: 'x'.repeat(1000) };
  const { items } = await engine.runs.startBatch({ runs: Array(5).fill(start) });
  await untilDeferred(3);
  await held.entered(2);
  expect(await endAll(items)).toEqual(Array(5).fill('SUCCESS'));
});

test("runs that are larger than a worker's bytes go one at a time, also in the midst of a loop", async () => {
  const { made, start, endAll } = await setUp({ workerBytes: 1000 });
  const runs = await start(4, owner, [{ tool: 'large', forEach: '[1, 2, 3, 4]', concurrency: 2 }]);
  expect(await endAll(runs)).toEqual(Array(4).fill('SUCCESS'));
  expect(made).toHaveLength(16);
});
