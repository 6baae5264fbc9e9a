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
