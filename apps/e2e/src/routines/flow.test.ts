import { PermanentError, RetryAfterError } from '@tickwright/runtime';
import { expect, test } from 'vitest';
import { configWith, createWorld, eventually, gate } from '../support/index.ts';

const echo = { run: (input) => input };

test('state is saved by a success alone, and a run keeps the state that it began with', async () => {
  const world = createWorld();
  const held = gate();
  await world.startWorker(configWith({ echo, held: held.tool }));
  const tricky = { list: [], map: {}, big: 9007199254740991, text: '작업 "/\n\ud83d' };
  const task = await world.register(
    [
      { setState: { n: '${{ state.?n.orValue(0) + 1 }}', tricky } },
      { tool: 'held' },
      { sleep: '1ms' },
      { tool: 'echo', params: { state: '${{ state }}' } },
    ],
    { overlap: 'allow' },
  );
  const begin = async () => {
    const entered = held.entered(held.calls.length + 1);
    const run = await world.engine.tasks.run(task.id);
    const { open } = await entered;
    return async (output) => {
      open(output);
      const { status, steps } = await world.ended(run);
      return steps[3]?.output.state ?? status;
    };
  };
  const slow = await begin();
  expect(await (await begin())()).toEqual({});
  expect(await (await begin())(Promise.reject(new PermanentError('no')))).toBe('PARTIAL');
  expect(await (await begin())()).toEqual({ n: 1, tricky });
  expect((await world.engine.tasks.get(task.id)).state).toEqual({ n: 2, tricky });
  expect(await slow()).toEqual({});
});

test('a branch is stored as it ends, while another still runs', async () => {
  const world = createWorld();
  const held = gate();
  await world.startWorker(configWith({ echo, held: held.tool }));
  const task = await world.register([{ parallel: [{ tool: 'held' }, { tool: 'echo' }] }]);
  const { id } = await world.engine.tasks.run(task.id);
  const statuses = async () => (await world.engine.runs.get(id)).steps[0].parts.map(({ status }) => status);
  await eventually(async () => expect(await statuses()).toEqual(['running', 'done']));
  await world.engine.runs.cancel(id);
  expect(await world.ended({ id })).toMatchObject({ status: 'CANCELLED', outcomeUnknown: true });
  expect(await statuses()).toEqual(['unknown', 'done']);
});

test('an item waits for its retry with no slot, and a failed loop resumes at its item', async () => {
  const world = createWorld();
  const faults = { 2: new RetryAfterError('busy', '1h'), 5: new PermanentError('no') };
  const keys = [];
  const work = {
    run: ({ n }, { idempotencyKey }) => {
      keys.push(idempotencyKey.split(':').at(-1));
      const fault = faults[n];
      delete faults[n];
      return fault ? Promise.reject(fault) : n;
    },
  };
  await world.startWorker(configWith({ work }), { concurrency: 1 });
  const runLoop = async (forEach) =>
    world.engine.tasks.run(
      (await world.register([{ tool: 'work', forEach, params: { n: '${{ item }}' } }])).id,
    );
  const parked = await runLoop('[1, 2, 3]');
  await eventually(async () => (await world.engine.runs.get(parked.id)).reason === 'retry');

  const failed = await world.ended(await runLoop('[4, 5, 6]'));
  expect(failed).toMatchObject({ status: 'FAILURE', error: 'item 1: no' });
  const resumed = await world.ended(await world.engine.runs.resume(failed.id));
  expect(resumed.steps[0].output.map(({ output }) => output)).toEqual([4, 5, 6]);
  expect(keys).toEqual(['0.0', '0.1', '0.0', '0.1', '0.1', '0.2']);
});

test('a loop of 1,000 items keeps each output once, and not its list', async () => {
  const world = createWorld();
  const list = { run: () => Array.from({ length: 1000 }, (_, n) => n) };
  await world.startWorker(configWith({ list, mark: { run: ({ n }) => `<${n}>` } }));
  const each = {
    tool: 'mark',
    forEach: 'steps.list.map(n, {"listed": n})',
    concurrency: 50,
    params: { n: '${{ item.listed }}' },
  };
  const task = await world.register([{ id: 'list', tool: 'list' }, each], { keepOutputs: 'full' });
  const run = await world.ended(await world.engine.tasks.run(task.id));
  expect(run.steps[1].output[999]).toEqual({ status: 'done', output: '<999>' });
  const row = await world.redis.get(world.keyOf(run.id, `row:${run.id}`));
  expect([row.match(/<\d+>/g).length, row.includes('listed')]).toEqual([1000, false]);
});

test("an ended loop's items share one step's 4 KiB, and each branch has its own", async () => {
  const world = createWorld();
  const text = 'x'.repeat(398);
  await world.startWorker(configWith({ fill: { run: ({ times = 1 }) => text.repeat(times) } }));
  const loop = { tool: 'fill', forEach: JSON.stringify(Array(12).fill(0)), concurrency: 4 };
  const branch = { tool: 'fill', params: { times: 10 } };
  const task = await world.register([loop, { parallel: [branch, branch] }, loop]);
  const { steps } = await world.ended(await world.engine.tasks.run(task.id));
  for (const { parts, outputCut } of [steps[0], steps[2]]) {
    expect(outputCut).toBe(true);
    expect(parts.map((part) => [part.status, part.output, part.outputCut])).toEqual([
      ...Array(10).fill(['done', text, undefined]),
      ['done', `${'x'.repeat(95)}…`, true],
      ['done', undefined, true],
    ]);
  }
  expect(steps[1].output).toEqual([text.repeat(10), text.repeat(10)]);
});

test("an ended loop's errors share 4 KiB, past which each keeps its start; later steps read them whole", async () => {
  const world = createWorld();
  const errorOf = (n) => `${n} "/\t${'한'.repeat(600)}`;
  const list = { run: () => [...Array(1000).keys()] };
  const fail = { run: ({ n }) => Promise.reject(new Error(errorOf(n))) };
  await world.startWorker(configWith({ list, fail, size: { run: ({ text }) => text.length } }));
  const loop = {
    id: 'loop',
    tool: 'fail',
    forEach: 'steps.list',
    concurrency: 50,
    maxRetries: 0,
    onItemError: 'continue',
    params: { n: '${{ item }}' },
  };
  const task = await world.register([
    { id: 'list', tool: 'list' },
    loop,
    { tool: 'size', params: { text: '${{ steps.loop[999].error }}' } },
  ]);
  const { id, steps } = await world.ended(await world.engine.tasks.run(task.id));
  expect(await world.redis.strlen(world.keyOf(id, `row:${id}`))).toBeLessThan(170_000);
  expect(steps[1].parts[1].error).toBe(errorOf(1));
  expect(steps[1].parts[999]).toMatchObject({ status: 'failed', error: `999 "/\t${'한'.repeat(31)}…` });
  expect(steps[2].output).toBe(errorOf(999).length);
});

test("the newest failed run shows its items' errors whole", async () => {
  const world = createWorld();
  const error = 'x'.repeat(1900);
  const fail = { run: () => Promise.reject(new Error(error)) };
  await world.startWorker(configWith({ fail }));
  const step = { tool: 'fail', maxRetries: 0 };
  const task = await world.register([{ ...step, forEach: '[1, 2, 3, 4, 5]', onItemError: 'continue' }, step]);
  const { status, steps } = await world.ended(await world.engine.tasks.run(task.id));
  expect([status, steps[0].parts.map((part) => part.error)]).toEqual(['PARTIAL', Array(5).fill(error)]);
});
