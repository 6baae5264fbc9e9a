import { OutcomeUnknownError } from '@tickwright/runtime';
import { expect, test } from 'vitest';
import { runRoutine } from './run-routine.ts';

const whyOf = ({ client, id }) => client.runs.why(id);

async function slowRun() {
  const ends = [];
  const pay = { run: () => new Promise((resolve) => ends.push(resolve)) };
  const run = await runRoutine([{ tool: 'pay', timeout: '1s' }], { tools: { pay }, waitForTools: false });
  return { ends, run };
}

test.each([
  [{ sleep: '1h' }, /^Its run is waiting \(sleep\) until \S+Z\.$/],
  [
    { waitFor: { eventType: 'paid', eventKey: 'a' } },
    /\(event\) until \S+Z at the latest\. It listens for an event with the type "paid" and the key "a"\.$/,
  ],
])('only a deadline is called the latest: %j', async (step, explanation) => {
  expect((await whyOf(await runRoutine([step], { tools: {} }))).explanation).toMatch(explanation);
});

test('a run that was started for later waits until then', async () => {
  const run = await runRoutine([{ tool: 'noop' }], { tools: { noop: { run: () => null } } });
  const { id, scheduledFor } = await run.client
    .as(run.owner)
    .runs.start({ runtime: run.runtimeId, tool: 'noop', at: '1h' });
  await run.advance('0s');
  expect((await run.client.runs.why(id)).explanation).toBe(
    `Its run is waiting (not_due) until ${scheduledFor}.`,
  );
});

test.each([
  [{ call: 'ask' }, ''],
  [{ call: 'ask', forEach: '[1, 2]', concurrency: 2 }, ', one of 2,'],
])('a parent names its child, which names its approval: %j', async (step, others) => {
  const routines = { ask: { steps: [{ approval: { prompt: 'May I?' } }] } };
  const run = await runRoutine([step], { config: { runtimes: [{ id: 'agent:test', tools: {}, routines }] } });
  const { childId, explanation } = await whyOf(run);
  expect(explanation).toBe(`Its run is waiting (child). Its child run ${childId}${others} has not ended.`);
  const { parentId, approvalId } = await run.client.runs.get(childId);
  expect([parentId, approvalId]).toEqual([run.id, expect.any(String)]);
  expect(await run.client.runs.why(childId)).toMatchObject({ reason: 'approval', approvalId });
});

test.each([
  ['a timeout', (run) => run.advance('1s')],
  ['a lost worker', (run) => run.crash()],
])(
  'after %s a call needs settling, and after its late result the run needs a resume',
  async (_, interrupt) => {
    const { ends, run } = await slowRun();
    await interrupt(run);
    expect(await run.client.tasks.why(run.taskId)).toMatchObject({
      unknownCall: { step: 0 },
      explanation: expect.stringMatching(/FAILURE: .*outcome is unknown.*settle it\.$/),
    });
    ends[0]('paid');
    await run.advance('0s');
    expect(await whyOf(run)).toMatchObject({
      needsResume: true,
      explanation:
        'It ran and ended as FAILURE, but the call that stopped it has its result now. Resume the run to go on.',
    });
  },
);

test('the unknown call is given as settle takes it, also in a run that succeeded', async () => {
  const pay = { run: ({ n }) => (n === 2 ? Promise.reject(new OutcomeUnknownError('no reply')) : n) };
  const loop = { tool: 'pay', forEach: '[1, 2]', params: { n: '${{ item }}' }, onItemError: 'continue' };
  const run = await runRoutine([loop], { tools: { pay } });
  const { unknownCall } = await whyOf(run);
  expect(unknownCall).toEqual({ step: 0, part: [1] });
  await run.settle({ ...unknownCall, outcome: 'done' });
  expect((await whyOf(run)).explanation).toBe('It ran and ended as SUCCESS.');
});

test.each([{}, { forEach: '[1]' }])("a tool's error is not taken for a settled call: %j", async (loop) => {
  const pay = { run: () => Promise.reject(new Error('the call was settled as done')) };
  const run = await runRoutine([{ tool: 'pay', maxRetries: 0, ...loop }], { tools: { pay } });
  const { needsResume, explanation } = await whyOf(run);
  expect([needsResume, explanation]).toEqual([undefined, `It ran and ended as FAILURE: ${run.error}`]);
});

test('a loop whose item was skipped needs a resume', async () => {
  const pay = { run: () => Promise.reject(new OutcomeUnknownError('no reply')) };
  const run = await runRoutine([{ tool: 'pay', forEach: '[1]' }], { tools: { pay } });
  await run.client.owners.pause(run.owner);
  await run.settle({ step: 0, part: 0, outcome: 'skip' });
  expect((await whyOf(run)).needsResume).toBe(true);
});

test('no resume is advised once the task is cancelled', async () => {
  const { ends, run } = await slowRun();
  await run.advance('1s');
  ends[0]('paid');
  await run.advance('0s');
  await run.client.tasks.cancel(run.taskId);
  const { needsResume, explanation } = await whyOf(run);
  expect(needsResume).toBeUndefined();
  expect(explanation).toMatch(/^It ran and ended as FAILURE: .*the call was settled as done$/);
});

test("following why clears the doubt of a cancelled task's run whose child has had its answer", async () => {
  const tools = { pay: { run: () => Promise.reject(new OutcomeUnknownError('no reply')) } };
  const routines = { refund: { steps: [{ tool: 'pay' }] } };
  const config = { runtimes: [{ id: 'agent:test', tools, routines }] };
  const run = await runRoutine([{ call: 'refund' }], { config });
  const { runs, tasks } = run.client;
  await runs.settle((await whyOf(run)).childId, { step: 0, outcome: 'done' });
  await run.advance('0s');
  await tasks.cancel(run.taskId);

  const { needsResume, unknownCall } = await whyOf(run);
  expect([needsResume, unknownCall]).toEqual([undefined, { step: 0 }]);
  await runs.settle(run.id, { ...unknownCall, outcome: 'done' });
  expect((await runs.get(run.id)).outcomeUnknown).toBeFalsy();
});

test.each([{}, { forEach: '[1, 2]', concurrency: 2 }])(
  "following why from a parent finishes its child's work, and repeats no call: %j",
  async (loop) => {
    const calls = [];
    const tools = {
      pay: { run: () => (calls.push('pay'), Promise.reject(new OutcomeUnknownError('no reply'))) },
      tell: { run: () => (calls.push('tell'), 'told') },
    };
    const routines = { refund: { steps: [{ tool: 'pay' }, { tool: 'tell' }] } };
    const config = { runtimes: [{ id: 'agent:test', tools, routines }] };
    const run = await runRoutine([{ call: 'refund', ...loop }], { config });
    const { runs } = run.client;

    const children = loop.concurrency ?? 1;
    for (let left = children; left > 0; left -= 1) {
      const { childId, unknownCall } = await whyOf(run);
      expect(unknownCall).toBeUndefined();
      await expect(runs.resume(run.id)).rejects.toThrow(`a call in ${childId}, the child of step`);
      await runs.settle(childId, { ...(await runs.why(childId)).unknownCall, outcome: 'done' });
      await run.advance('0s');
    }
    expect((await whyOf(run)).needsResume).toBe(true);
    await run.resume();
    expect([run.status, JSON.stringify(run.steps[0].output)]).toEqual([
      'SUCCESS',
      expect.stringContaining('told'),
    ]);
    expect(calls).toEqual(['pay', 'tell'].flatMap((call) => Array(children).fill(call)));
  },
);

test('a run that went past a child is not asked again what the child was asked', async () => {
  const tools = { pay: { run: () => Promise.reject(new OutcomeUnknownError('no reply')) } };
  const config = {
    runtimes: [{ id: 'agent:test', tools, routines: { refund: { steps: [{ tool: 'pay' }] } } }],
  };
  const run = await runRoutine([{ call: 'refund', forEach: '[1]', onItemError: 'continue' }], { config });
  const { childId } = await whyOf(run);
  await run.client.runs.settle(childId, { step: 0, outcome: 'done', output: 7 });
  await run.advance('0s');

  const { explanation, unknownCall } = await whyOf(run);
  expect(explanation).toContain(`Its child run ${childId} has had its answer`);
  await run.settle({ ...unknownCall, outcome: 'skip' });
  expect(run.steps[0].parts).toMatchObject([{ status: 'done', output: 7 }]);
});
