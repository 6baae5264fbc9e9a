import { expect, test } from 'vitest';
import { startTestEngine } from './stage.ts';

async function start(tool, routine = [{ tool: 'work' }]) {
  const engine = await startTestEngine({ tools: { work: tool }, waitForTools: false });
  const { client } = engine;
  const activity = [];
  await client.activity.follow((each) => activity.push(each));
  const { id } = await client.as('user:test').runs.start({ runtime: 'agent:test', routine });
  const read = async (after = '0s') => (await engine.advance(after), client.runs.get(id));
  await read();
  return { engine, read, activity, heard: () => activity.filter(({ type }) => type === 'step.progress') };
}

test('progress is sent at once, then ten times a second, and the last value always', async () => {
  let report, end;
  const { read, heard } = await start({
    run: (_, { progress }) => ((report = progress)({ n: 0 }), new Promise((resolve) => (end = resolve))),
  });
  expect((await read()).steps[0]).toMatchObject({ status: 'running', progress: { n: 0 } });
  for (let n = 1; n <= 30; n += 1) {
    report({ n });
    await read('10ms');
  }
  report({ n: 'last' });
  end();
  await read();
  report({ n: 'too late' });
  expect((await read('1s')).steps[0]).toMatchObject({ status: 'done', progress: { n: 'last' } });
  expect(heard().map(({ progress }) => progress.n)).toEqual([0, 10, 20, 30, 'last']);
  expect(heard()[0]).toMatchObject({ step: 0, owner: 'user:test' });
  expect(heard()[0]).not.toHaveProperty('part');
});

test("progress leaves a call's mark in place, so a crash does not repeat it", async () => {
  let calls = 0;
  const { engine, read } = await start({
    run: (_, { progress }) => (progress(++calls), new Promise(() => undefined)),
  });
  await engine.crash();
  expect([(await read()).outcomeUnknown, calls]).toEqual([true, 1]);
});

test.each([
  ['x'.repeat(16 * 1024), 'over the limit of 16 KiB'],
  [{ n: NaN }, 'progress.n'],
])('progress that cannot be kept is refused', async (data, error) => {
  const { read } = await start({ run: (_, { progress }) => progress(data) });
  expect(await read()).toMatchObject({ status: 'FAILURE', error: expect.stringContaining(error) });
});

test('each item has its own progress', async () => {
  const { read, heard } = await start({ run: ({ n }, { progress }) => progress(n) }, [
    { tool: 'work', forEach: '[5, 6]', params: { n: '${{ item }}' } },
  ]);
  expect((await read('1s')).steps[0].parts.map(({ progress }) => progress)).toEqual([5, 6]);
  expect(heard().map(({ part, progress }) => [part, progress])).toEqual([
    [0, 5],
    [1, 6],
  ]);
});

test('a durable tool that is entered again announces no old progress and no finished call', async () => {
  const { read, activity } = await start({
    durable: true,
    async run(_, ctx) {
      for (const turn of [0, 1, 2]) {
        ctx.progress({ turn });
        await ctx.call(`turn ${turn}`, 'missing').catch(() => undefined);
      }
    },
  });
  expect((await read('1h')).status).toBe('SUCCESS');
  const told = activity.filter(({ type }) => type.startsWith('step.'));
  expect(told.map(({ type, name, progress }) => name ?? progress?.turn ?? type)).toEqual([
    0,
    'turn 0',
    1,
    'turn 1',
    2,
    'turn 2',
    'step.completed',
  ]);
});

test('progress does not go back when a durable tool is entered again, and is live in a call that is retried', async () => {
  let end;
  const { read, heard } = await start({
    durable: true,
    async run(_, ctx) {
      ctx.progress('thinking');
      await ctx.step('think', () => ctx.progress('the whole answer'));
      await ctx.sleep('rest', '1m');
      await ctx.step('check', ({ attempt }) => {
        if (attempt === 1) throw new Error('429');
        ctx.progress('checking');
        return new Promise((resolve) => (end = resolve));
      });
    },
  });
  expect((await read('61s')).steps[0]).toMatchObject({ progress: 'the whole answer' });
  expect((await read('5s')).steps[0]).toMatchObject({ status: 'running', progress: 'checking' });
  end();
  expect((await read('1s')).status).toBe('SUCCESS');
  expect(heard().map(({ progress }) => progress)).toEqual(['thinking', 'the whole answer', 'checking']);
});

test('progress goes on after a call that the tool no longer makes', async () => {
  let entries = 0;
  const { read, heard } = await start({
    durable: true,
    async run(_, ctx) {
      if (entries++ === 0) await ctx.step('dropped', () => 1);
      await ctx.sleep('first', '1m');
      ctx.progress('halfway');
      await ctx.sleep('second', '1m');
      ctx.progress('done');
    },
  });
  expect((await read('1h')).status).toBe('SUCCESS');
  expect(heard().map(({ progress }) => progress)).toEqual(['halfway', 'done']);
});

test("an owner's calls share a budget for progress, which slows no other owner's", async () => {
  const reporters = [];
  const { engine, read, heard } = await start(
    { run: (_, { owner, progress }) => new Promise((end) => reporters.push({ owner, progress, end })) },
    [{ tool: 'work', forEach: JSON.stringify([...Array(40).keys()]), concurrency: 40 }],
  );
  await engine.client.as('user:other').runs.start({ runtime: 'agent:test', tool: 'work' });
  await read();
  const text = 'x'.repeat(15_000);
  for (let n = 0; n < 10; n += 1) {
    for (const { progress } of reporters) progress({ n, text });
    await read('100ms');
  }
  const from = (owner) => heard().filter((each) => each.owner === owner);
  expect(from('user:other')).toHaveLength(10);
  // Each call's first value, and a second's budget, of the 400 that were reported.
  expect(from('user:test').length).toBeLessThanOrEqual(40 + 131);
  for (const { end } of reporters) end();
  await read();
  expect(from('user:test').filter(({ progress }) => progress.n === 9)).toHaveLength(40);
});
