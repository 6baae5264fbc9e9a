import { OutcomeUnknownError, PermanentError } from '@tickwright/runtime';
import { expect, test, vi } from 'vitest';
import { runRoutine } from './run-routine.ts';

function toolsOf() {
  const throwing = (error) => ({ run: vi.fn(() => Promise.reject(error)) });
  return {
    echo: { run: ({ value = null }) => value },
    tell: { run: vi.fn((input) => input) },
    fail: throwing(new PermanentError('no')),
    doubt: throwing(new OutcomeUnknownError('maybe')),
    hang: { run: vi.fn(() => new Promise(() => {})) },
  };
}
const echo = (value) => ({ tool: 'echo', params: { value } });
const onFailure = [{ tool: 'tell', params: { told: '${{ failure }}' } }];
const toldBy = (tools) => tools.tell.run.mock.calls.map(([{ told }]) => told);

test.each([
  ['a step', { id: 'a', tool: 'fail', onError: 'continue' }],
  ['a loop', { id: 'a', tool: 'fail', forEach: '[1, 2]', onError: 'continue' }],
  ['a branch', { parallel: [{ id: 'a', tool: 'fail', onError: 'continue' }, echo(1)] }],
])('onError goes on past %s with null, and does not call it again after a wait', async (_, step) => {
  const tools = toolsOf();
  const run = await runRoutine([step, { sleep: '1m' }, echo('${{ steps.a == null }}')], { tools, onFailure });
  await run.advance('1m');
  expect([run.status, run.completedSteps, run.steps[2].output, toldBy(tools)]).toEqual([
    'SUCCESS',
    3,
    true,
    [],
  ]);
  expect(run.steps[0].parts?.[0] ?? run.steps[0]).toMatchObject({ status: 'failed', error: 'no' });
  expect(tools.fail.run).toHaveBeenCalledOnce();
});

test.each([{}, { forEach: '[1]' }])(
  'an unknown outcome stops the run despite onError, with %j',
  async (more) => {
    const run = await runRoutine([{ tool: 'doubt', onError: 'continue', ...more }, echo(1)], {
      tools: toolsOf(),
    });
    expect([run.status, run.outcomeUnknown]).toEqual(['FAILURE', true]);
  },
);

test('onFailure runs once, also across a wait, and the run keeps its failure', async () => {
  const tools = toolsOf();
  const steps = [...onFailure, { sleep: '1m' }, echo('${{ [steps.a, steps.b] }}'), { tool: 'doubt' }];
  const run = await runRoutine(
    [
      { id: 'a', ...echo(1) },
      { id: 'b', tool: 'fail' },
    ],
    { tools, onFailure: steps },
  );
  await run.advance('1m');
  expect([run.status, run.reason, run.error, run.completedSteps]).toEqual([
    'PARTIAL',
    'step_failed',
    'no',
    1,
  ]);
  expect(run.steps[4].output).toEqual([1, null]);
  expect(toldBy(tools)).toEqual([{ step: 'b', reason: 'step_failed', error: 'no' }]);
  expect(tools.fail.run).toHaveBeenCalledOnce();

  tools.fail.run.mockResolvedValue('mended');
  await run.resume();
  expect([run.status, run.steps.length, toldBy(tools).length]).toEqual(['SUCCESS', 2, 1]);
});

test('a crash inside onFailure repeats neither it nor the failed step', async () => {
  const tools = toolsOf();
  const run = await runRoutine([{ tool: 'fail' }], {
    tools,
    onFailure: [{ tool: 'hang' }],
    waitForTools: false,
  });
  await run.crash();
  expect([run.status, run.error]).toEqual(['FAILURE', 'no']);
  expect([tools.fail.run.mock.calls.length, tools.hang.run.mock.calls.length]).toEqual([1, 1]);
});

test('a tool that keeps crashing workers is followed by onFailure', async () => {
  const tools = toolsOf();
  tools.hang.idempotent = true;
  const run = await runRoutine([{ tool: 'hang' }], {
    tools,
    onFailure: [{ sleep: '1s' }, ...onFailure],
    waitForTools: false,
  });
  for (let count = 0; count < 3; count += 1) await run.crash();
  await run.advance('1s');
  expect([run.status, toldBy(tools)]).toEqual([
    'FAILURE',
    [expect.objectContaining({ reason: 'too_many_takeovers' })],
  ]);
});

test.each([
  [{ sleep: '1d' }],
  [{ waitFor: { eventType: 'a', eventKey: 'b', onTimeout: 'continue' } }],
  [{ approval: { prompt: 'Go?' } }],
  [{ tool: 'hang', timeout: '1d' }],
])('runTimeout ends a run at %j, and onFailure follows', async (step) => {
  const tools = toolsOf();
  const run = await runRoutine([{ sleep: '1m' }, step], {
    tools,
    onFailure,
    runTimeout: '2m',
    waitForTools: false,
  });
  expect((await run.advance('119s')).status).toMatch(/WAITING|RUNNING/);
  await run.advance('1s');
  expect([run.status, run.reason, run.outcomeUnknown]).toEqual(['PARTIAL', 'run_timeout', 'tool' in step]);
  expect(toldBy(tools)).toMatchObject([{ step: 1, reason: 'run_timeout' }]);
  expect((await run.client.approvals.list()).items).toEqual([]);
});

test('a resume gives a run its runTimeout again', async () => {
  const run = await runRoutine([{ waitFor: { eventType: 'a', eventKey: 'b' } }], { runTimeout: '1m' });
  await (await run.advance('1h')).resume();
  expect((await run.advance('59s')).status).toBe('WAITING');
  expect((await run.advance('1s')).reason).toBe('run_timeout');
});

test("a task's onFailure follows its named routine's, and the shorter runTimeout counts", async () => {
  const tools = toolsOf();
  const job = {
    steps: [{ sleep: '1d' }],
    runTimeout: '1m',
    onFailure: [{ tool: 'tell', params: { told: 'first' } }],
  };
  const config = { runtimes: [{ id: 'agent:test', tools, routines: { job } }] };
  await (await runRoutine('job', { config, onFailure, runTimeout: '1h' })).advance('1m');
  expect(toldBy(tools)).toMatchObject(['first', { reason: 'run_timeout' }]);
});

test.each([
  ['denied', (run) => run.deny()],
  ['timed_out', (run) => run.advance('1d')],
  ['approved', (run) => run.approve()],
])('a routine branches on the decision %s', async (decision, decide) => {
  const approval = { prompt: 'Go?', onDeny: 'continue', onTimeout: 'continue' };
  const run = await decide(
    await runRoutine([{ id: 'ask', approval }, echo('${{ steps.ask.decision }}')], { tools: toolsOf() }),
  );
  expect([run.status, run.steps[1].output]).toEqual(['SUCCESS', decision]);
});

test.each([
  [[echo('${{ failure.error }}')], undefined, /^routine\[0\].*only in onFailure/],
  [[echo(1)], [echo('${{ failure.message }}')], /^onFailure\[0\]\.params\.value: .*failure has no "message"/],
  [[echo(1)], [{ setState: { a: 1 } }], /^onFailure\[0\]\.setState/],
  [[echo(1)], [{ approval: { prompt: 'Go?' } }], /^onFailure\[0\]\.approval/],
  [[{ sleep: '1m', onError: 'continue' }], undefined, /^routine\[0\]\.onError/],
])('%j with onFailure %j is refused', async (routine, steps, message) => {
  await expect(runRoutine(routine, { tools: toolsOf(), onFailure: steps })).rejects.toThrow(message);
});

test("an update sets names in a task's state, or resets it", async () => {
  const { client, taskId } = await runRoutine([{ setState: { a: 1, b: 2 } }], {});
  const stateAfter = async (update) => (await client.tasks.update(taskId, update)).state;
  expect(await stateAfter({ state: { a: null, c: 3 } })).toEqual({ b: 2, c: 3 });
  expect(await stateAfter({ state: null, dryRun: true })).toBeUndefined();
  await stateAfter({ state: { big: 'x'.repeat(40_000) } });
  await expect(stateAfter({ state: { more: 'x'.repeat(40_000) } })).rejects.toThrow(/^state: would be over/);
  expect(await stateAfter({ state: { big: null } })).toEqual({ b: 2, c: 3 });
  expect(await stateAfter({ state: null })).toBeUndefined();
});
