import { startTestEngine } from '@tickwright/engine';
import { expect, onTestFinished, test, vi } from 'vitest';
import { describeRun, registerAndRun } from './first-run.ts';

test('a waiting run says what it waits for, and a step with no output yet shows none', () => {
  const steps = [
    { index: 0, status: 'done', output: null },
    { index: 1, status: 'running' },
  ];
  const run = { id: 'run_1', status: 'WAITING', completedSteps: 1, totalSteps: 2, steps };
  expect(describeRun({ ...run, reason: 'approval', approvalId: 'approval_1' })).toEqual([
    'Run run_1: WAITING (approval), 1 of 2 steps',
    '  step 0 done: null',
    '  step 1 waiting',
    '  To let it go on: npx tickwright approvals approve approval_1',
  ]);
});

test.each([
  [{ approval: { prompt: 'May I?' } }, 'WAITING (approval)', 0],
  [{ waitFor: { eventType: 'paid', eventKey: 'a' } }, 'WAITING (event)', 0],
  [{ sleep: '1h' }, 'WAITING (sleep)', 0],
  [{ call: 'nap', input: { time: '1h' } }, 'WAITING (child)', 0],
  [{ call: 'ask' }, 'WAITING (child)', 0],
  [{ sleep: '2s' }, 'SUCCESS', 2],
  [{ call: 'nap', input: { time: '2s' } }, 'SUCCESS', 2],
])('the first run of %j is shown as %s after %i s', async (step, status, seconds) => {
  const routines = {
    nap: { steps: [{ sleep: '${{ input.time }}' }] },
    ask: { steps: [{ approval: { prompt: 'May I?' } }] },
  };
  const config = { runtimes: [{ id: 'agent:test', tools: {}, routines }] };
  const now = '2030-01-01T00:00:00Z';
  const engine = await startTestEngine({ config, now });
  const { client } = engine;
  let waited = 0;
  const clock = vi.spyOn(Date, 'now').mockImplementation(() => Date.parse(now) + waited);
  onTestFinished(() => clock.mockRestore());
  // The engine's clock moves only when it is told to.
  const wait = async (id, { timeout }) => {
    waited += parseInt(timeout);
    await engine.advance(timeout);
    return client.runs.get(id);
  };
  const task = { name: 'first', runtime: 'agent:test', owner: 'user:a', routine: [step] };
  const lines = await registerAndRun({ ...client, runs: { ...client.runs, wait } }, task);
  expect([lines[1], Math.floor(waited / 1000)]).toEqual([expect.stringContaining(status), seconds]);
  const { items } = await client.approvals.list();
  expect(lines.filter((line) => line.includes('To let it go on'))).toEqual(
    items.map(({ id }) => `  To let it go on: npx tickwright approvals approve ${id}`),
  );
});

test('a run that is open from before is named as such, with the way to run the edited file', async () => {
  const config = { runtimes: [{ id: 'agent:test', tools: {} }] };
  const engine = await startTestEngine({ config, now: new Date().toISOString() });
  const { client } = engine;
  const wait = async (id) => (await engine.advance('0s'), client.runs.get(id));
  const start = (prompt) =>
    registerAndRun(
      { ...client, runs: { ...client.runs, wait } },
      { key: 'a', name: 'a', runtime: 'agent:test', owner: 'user:a', routine: [{ approval: { prompt } }] },
    );
  expect((await start('May I?')).join()).not.toContain('open already');
  const [{ id, taskId }] = (await client.runs.list()).items;
  expect((await start('May I now?')).at(-1)).toBe(
    `  To run the file as it is now: npx tickwright runs cancel ${id} && npx tickwright tasks run ${taskId}`,
  );
});
