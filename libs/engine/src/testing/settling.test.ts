import { OutcomeUnknownError, PermanentError } from '@tickwright/runtime';
import { describe, expect, test, vi } from 'vitest';
import { runRoutine } from './run-routine.ts';
import { TestFleet } from './test-fleet.ts';

/** Its first call for each of these values has an unknown outcome. */
function unsure(...values) {
  const left = new Set(values);
  return {
    run: vi.fn(({ n = 0 }) => {
      if (left.delete(n)) throw new OutcomeUnknownError('no reply');
      return n;
    }),
  };
}
const broken = () => ({ run: vi.fn(() => Promise.reject(new PermanentError('no'))) });
const loop = { id: 'loop', tool: 'pay', forEach: '[1, 2, 3]', params: { n: '${{ item }}' } };
const partsOf = ({ steps }) => steps[0].parts.map(({ status, output }) => output ?? status);
const idsOf = ({ items }) => items.map(({ id }) => id);
const unknownRuns = async ({ client }, owner) =>
  idsOf(await client.runs.list({ outcomeUnknown: true, owner }));

async function runAgain(run, count) {
  const ids = [];
  while (ids.length < count) {
    ids.push((await run.client.tasks.run(run.taskId)).id);
    await run.advance('1s');
  }
  return ids;
}

describe('a failed run', () => {
  test('can be resumed though 19 others failed since, each with the routine that it began with', async () => {
    const pay = { run: vi.fn(() => Promise.reject(new OutcomeUnknownError('no reply'))) };
    const run = await runRoutine([{ tool: 'pay' }], { tools: { pay } });
    const ids = [run.id, ...(await runAgain(run, 19))];
    await run.client.tasks.update(run.taskId, { routine: [{ sleep: '1h' }] });
    expect(await unknownRuns(run, 'user:test')).toEqual(ids.toReversed());
    pay.run.mockResolvedValue('paid');
    for (const id of ids) await run.client.runs.resume(id, { unknownOutcome: 'retry' });
    await run.advance('0s');
    const { items } = await run.client.tasks.history(run.taskId);
    expect(items.map(({ output }) => output)).toEqual(Array(20).fill('paid'));
    expect(await unknownRuns(run)).toEqual([]);
  });

  test.each(['skip', 'allow'])(
    'with an unknown outcome outlasts the count, until it is settled or old (%s)',
    async (overlap) => {
      const long = 'x'.repeat(9000);
      const pay = { run: vi.fn(() => 1) };
      const noReply = new OutcomeUnknownError('no reply');
      pay.run.mockRejectedValueOnce(noReply).mockRejectedValueOnce(noReply);
      const tools = { read: { run: () => long }, pay };
      const run = await runRoutine([{ tool: 'read' }, { tool: 'pay' }], {
        tools,
        settings: { historyRuns: 2 },
      });
      await run.client.tasks.update(run.taskId, { keepOutputs: null, overlap });
      const [second, ...later] = await runAgain(run, 6);
      const history = async () => idsOf(await run.client.tasks.history(run.taskId));
      await run.advance('1m');
      expect(await history()).toEqual([later[4], later[3], second, run.id]);
      expect((await run.client.runs.get(second)).steps[0].output).toBe(long);

      await run.client.runs.settle(second, { step: 1, outcome: 'skip' });
      const [last] = await runAgain(await run.advance('0s'), 1);
      await run.advance('29d');
      expect(await history()).toEqual([last, later[4], run.id]);
      await expect(run.advance('2d')).rejects.toMatchObject({ code: 'not_found' });
      expect([await history(), await unknownRuns(run)]).toEqual([[last, later[4]], []]);
    },
  );

  test('that was set aside goes with its owner', async () => {
    const run = await runRoutine([{ tool: 'pay' }], {
      tools: { pay: unsure(0) },
      settings: { historyRuns: 1 },
    });
    await runAgain(run, 2);
    await run.client.owners.erase('user:test');
    expect(
      run.store.server.keyspace.keys().filter((key) => /unsettled|unknown|failed|row:/.test(key)),
    ).toEqual([]);
  });

  test('gives its steps up for the storage quota, unless its outcome is unknown', async () => {
    const pay = broken();
    pay.run.mockRejectedValueOnce(new OutcomeUnknownError('no reply'));
    const tools = { read: { run: () => 'x'.repeat(100_000) }, pay };
    const run = await runRoutine([{ tool: 'read' }, { tool: 'pay' }], {
      tools,
      settings: { storageQuota: 500_000 },
    });
    await run.client.tasks.update(run.taskId, { keepOutputs: null });
    const [oldest] = await runAgain(run, 15);
    await expect(run.client.runs.resume(oldest)).rejects.toThrow();
    pay.run.mockResolvedValue(1);
    expect((await run.resume({ unknownOutcome: 'retry' })).status).toBe('SUCCESS');
  });
});

describe('the error of a run that stays ended', () => {
  const errorsOf = (run) => [run.error, run.steps[0].error];
  const paying = (...ns) => ({ parallel: ns.map((n) => ({ tool: 'pay', params: { n } })) });

  test('moves on to the next unknown call, and then to the failure that is left', async () => {
    const { parallel } = paying(0, 1);
    const tools = { pay: unsure(0, 1), broken: broken() };
    const run = await runRoutine([{ parallel: [...parallel, { tool: 'broken' }] }], { tools });
    expect(run.error).toBe('branch 0: no reply');
    await run.settle({ step: 0, part: 0, outcome: 'done' });
    expect([run.reason, ...errorsOf(run)]).toEqual([
      'outcome_unknown',
      'branch 1: no reply',
      'branch 1: no reply',
    ]);
    await run.settle({ step: 0, part: 1, outcome: 'skip' });
    expect([run.reason, ...errorsOf(run)]).toEqual(['step_failed', 'branch 2: no', 'branch 2: no']);
  });

  test('stays when another call is settled', async () => {
    const run = await runRoutine([paying(0, 1)], { tools: { pay: unsure(0, 1) } });
    await run.settle({ step: 0, part: 1, outcome: 'done' });
    expect(errorsOf(run)).toEqual(['branch 0: no reply', 'branch 0: no reply']);
  });

  test("follows a durable tool's calls within a loop", async () => {
    const pays = (ctx) => ['a', 'b'].map((name, n) => ctx.tool(name, 'pay', { n }));
    const tools = { pay: unsure(0, 1), agent: { durable: true, run: (_, ctx) => Promise.all(pays(ctx)) } };
    const run = await runRoutine([{ tool: 'agent', forEach: '[1]' }], { tools });
    await run.settle({ step: 0, part: [0, 'a'], outcome: 'done' });
    expect([...errorsOf(run), run.steps[0].parts[0].error]).toEqual([
      'item 0: call "b": no reply',
      'item 0: call "b": no reply',
      'call "b": no reply',
    ]);
  });

  test.each([
    [{ tool: 'pay' }, { outcome: 'done' }, 'the call was settled as done'],
    [loop, { part: 1, outcome: 'skip' }, 'item 1: the call was settled as skipped'],
  ])('says how its call was settled, if nothing else is left: %j', async (step, settlement, error) => {
    const run = await runRoutine([step], { tools: { pay: unsure(0, 2) } });
    await run.client.owners.pause('user:test');
    await run.settle({ step: 0, ...settlement });
    expect([run.status, run.error]).toEqual(['FAILURE', error]);
    await run.client.owners.resume('user:test');
    expect([(await run.resume()).status, run.error]).toEqual(['SUCCESS', undefined]);
  });

  test('does not come back when a call of onFailure is retried', async () => {
    const onFailure = [{ tool: 'pay', params: { n: 2 } }];
    const run = await runRoutine([paying(0, 1)], { tools: { pay: unsure(0, 1, 2) }, onFailure });
    await run.settle({ step: 0, part: 0, outcome: 'done' });
    await run.settle({ step: 1, outcome: 'retry' });
    expect([run.steps[1].status, run.error]).toEqual(['done', 'branch 1: no reply']);
  });
});

describe('one unknown call', () => {
  test('is taken as done, and later steps read its output', async () => {
    const tools = { pay: unsure(0), tell: { run: (input) => input } };
    const routine = [
      { id: 'pay', tool: 'pay' },
      { tool: 'tell', params: { id: '${{ steps.pay.id }}' } },
    ];
    const run = await runRoutine(routine, { tools });
    await run.settle({ step: 0, outcome: 'done', output: { id: 7 } });
    expect([run.status, run.steps[1].output, tools.pay.run.mock.calls.length]).toEqual([
      'SUCCESS',
      { id: 7 },
      1,
    ]);
  });

  test('is settled without the others of its loop, and the last answer lets the run go on', async () => {
    const pay = unsure(1, 2, 3);
    const run = await runRoutine([{ ...loop, concurrency: 3 }], { tools: { pay } });
    await run.settle({ step: 0, part: 1, outcome: 'retry' });
    expect([run.status, partsOf(run)]).toEqual(['FAILURE', ['unknown', 2, 'unknown']]);
    await run.settle({ step: 0, part: 0, outcome: 'skip' });
    expect([run.status, partsOf(run)]).toEqual(['FAILURE', ['skipped', 2, 'unknown']]);
    await run.settle({ step: 0, part: 2, outcome: 'done', output: 30 });
    expect([run.status, partsOf(run), pay.run.mock.calls.length]).toEqual(['SUCCESS', ['skipped', 2, 30], 4]);
  });

  test('is settled in a run that succeeded past it, whose other steps and state stay as they were', async () => {
    const tools = { pay: unsure(1, 2, 3), tell: { run: vi.fn() } };
    const routine = [
      { ...loop, onItemError: 'continue' },
      { tool: 'tell' },
      { setState: { last: '${{ run.id }}' } },
    ];
    const run = await runRoutine(routine, { tools });
    const [later] = await runAgain(run, 1);
    expect([run.status, await unknownRuns(run)]).toEqual(['SUCCESS', [run.id]]);
    await run.settle({ step: 0, part: 0, outcome: 'done', output: 10 });
    await run.settle({ step: 0, part: 1, outcome: 'retry' });
    expect([run.status, partsOf(run)]).toEqual(['SUCCESS', [10, 2, 'unknown']]);
    await run.settle({ step: 0, part: 2, outcome: 'skip' });
    expect([run.outcomeUnknown, await unknownRuns(run), run.state]).toEqual([false, [], { last: later }]);
    expect([tools.pay.run.mock.calls.length, tools.tell.run.mock.calls.length]).toEqual([7, 2]);
    expect(run.store.server.keyspace.keys().filter((key) => /failed|steps:/.test(key))).toEqual([]);
  });

  test('is retried without the later step that stopped its run', async () => {
    const tools = { pay: unsure(2), tell: unsure(0) };
    const run = await runRoutine([{ ...loop, onItemError: 'continue' }, { tool: 'tell' }], { tools });
    await run.settle({ step: 0, part: 1, outcome: 'retry' });
    expect([run.status, partsOf(run), run.steps[1].status]).toEqual(['PARTIAL', [1, 2, 3], 'unknown']);
    expect(tools.tell.run).toHaveBeenCalledTimes(1);
  });

  test('is settled in a run with no task', async () => {
    const fleet = new TestFleet();
    await fleet.start({ id: 'agent:test', tools: { pay: unsure(0) } });
    const { id } = await fleet.client.runs.start({ runtime: 'agent:test', tool: 'pay' });
    await fleet.advance('1s');
    await fleet.client.runs.settle(id, { step: 0, outcome: 'done', output: 5 });
    await fleet.advance('1s');
    expect(await fleet.client.runs.get(id)).toMatchObject({ status: 'SUCCESS', output: 5 });
  });

  test('of a cancelled run can be noted, but not retried', async () => {
    const tools = { pay: { run: () => new Promise(() => undefined) } };
    const run = await (await runRoutine([{ tool: 'pay' }], { tools, waitForTools: false })).cancel();
    await expect(run.settle({ step: 0, outcome: 'retry' })).rejects.toMatchObject({ code: 'conflict' });
    await run.settle({ step: 0, outcome: 'done' });
    expect([run.status, run.steps[0].status, await unknownRuns(run)]).toEqual(['CANCELLED', 'done', []]);
  });

  test.each([
    [{ step: 0, outcome: 'skip' }, 'conflict', 'step', '0.1'],
    [{ step: 0, part: 0, outcome: 'skip' }, 'conflict', 'step', '0.1'],
    [{ step: 0, part: 1, outcome: 'skip', output: 1 }, 'invalid_request', 'output', 'done'],
    [{ step: 0, part: 1, outcome: 'done', output: 'x'.repeat(2 ** 20) }, 'too_large', 'output', 'limit'],
  ])('is not settled by bad input %#', async (input, code, field, text) => {
    const run = await runRoutine([loop], { tools: { pay: unsure(2) } });
    await expect(run.settle(input)).rejects.toMatchObject({
      code,
      field,
      message: expect.stringContaining(text),
    });
  });
});

describe('a late result', () => {
  async function slowRun(routine, answer = (promise) => promise) {
    const ends = [];
    const pay = { run: (_, ctx) => answer(new Promise((resolve) => ends.push(resolve)), ctx) };
    return { ends, run: await runRoutine(routine, { tools: { pay }, waitForTools: false }) };
  }

  test.each([
    ['a timeout', (run) => run.advance('5m')],
    ['a takeover', (run) => run.crash()],
  ])('settles its step after %s, and the run resumes with no question', async (_, interrupt) => {
    const { ends, run } = await slowRun([{ tool: 'pay' }]);
    expect((await interrupt(run)).outcomeUnknown).toBe(true);
    ends[0]('paid');
    await run.advance('0s');
    expect([run.status, run.outcomeUnknown, await unknownRuns(run)]).toEqual(['FAILURE', false, []]);
    await run.resume();
    expect([run.status, run.steps[0].output, ends.length]).toEqual(['SUCCESS', 'paid', 1]);
  });

  test.each([[[]], [[{ sleep: '1s' }]]])(
    'settles an item while its run is at work, before %j',
    async (rest) => {
      const { ends, run } = await slowRun([{ ...loop, timeout: '1s', onItemError: 'continue' }, ...rest]);
      await run.advance('1s');
      expect(await unknownRuns(run)).toEqual([run.id]);
      for (const index of [0, 1, 2]) {
        ends[index](index + 10);
        await run.advance('0s');
      }
      await run.advance('1s');
      expect([run.status, partsOf(run), await unknownRuns(run)]).toEqual(['SUCCESS', [10, 11, 12], []]);
    },
  );

  test('does not count if the tool may have returned because of its signal', async () => {
    const onAbort = (_, { signal }) =>
      new Promise((resolve) => signal.addEventListener('abort', () => resolve('half')));
    const { run } = await slowRun([{ tool: 'pay' }], onAbort);
    expect((await run.advance('6m')).steps[0].status).toBe('unknown');
  });

  test("does not replace a person's answer", async () => {
    const { ends, run } = await slowRun([{ tool: 'pay' }]);
    await (await run.advance('5m')).settle({ step: 0, outcome: 'done', output: 'said' });
    ends[0]('late');
    expect((await run.advance('0s')).steps[0].output).toBe('said');
  });
});

describe('a resume with the current routine', () => {
  const [a, b, c, bad] = ['a', 'b', 'c', 'bad'].map((tool) => ({ tool }));
  async function resumeAs(old, current) {
    const calls = [];
    const tools = Object.fromEntries(['a', 'b', 'c'].map((name) => [name, { run: () => calls.push(name) }]));
    const run = await runRoutine(old, { tools: { ...tools, bad: broken() } });
    await run.client.tasks.update(run.taskId, { routine: current });
    await run.resume({ routine: 'current' });
    return [run.status, calls.join('')];
  }

  test.each([
    [[a, bad], [a, b, c], 'abc'],
    [[a, bad], [b, c], 'ac'],
    [[a, bad], [a], 'a'],
    [[a, bad], [a, { ...b, if: 'false' }, c], 'ac'],
    [[{ parallel: [a, bad] }], [{ parallel: [a, b] }], 'ab'],
    [[{ ...bad, forEach: '[1]' }], [{ ...b, forEach: '[1, 2]' }], 'bb'],
  ])('goes on from %j with %j', async (old, current, calls) => {
    expect(await resumeAs(old, current)).toEqual(['SUCCESS', calls]);
  });

  test.each([
    [
      [a, bad],
      [c, a, b],
    ],
    [
      [a, bad],
      [b, a],
    ],
    [
      [a, b, bad],
      [b, c],
    ],
    [
      [a, bad],
      [{ sleep: '1s' }, b],
    ],
    [[{ parallel: [a, bad] }], [{ parallel: [b, a] }]],
  ])('is refused from %j to %j, where a step would run twice or never', async (old, current) => {
    await expect(resumeAs(old, current)).rejects.toMatchObject({ code: 'conflict', field: 'routine' });
  });

  test('takes a named routine as the new deploy has it', async () => {
    const fleet = new TestFleet();
    const deploy = (steps) =>
      fleet.start({ id: 'agent:test', tools: { a: unsure(), bad: broken() }, routines: { job: { steps } } });
    const old = await deploy([a, bad]);
    const { id } = await fleet.client.runs.start({ runtime: 'agent:test', routine: 'job' });
    await fleet.advance('1s');
    await old.close();
    await deploy([a, a, a]);
    await fleet.client.runs.resume(id, { routine: 'current' });
    await fleet.advance('1s');
    expect(await fleet.client.runs.get(id)).toMatchObject({ status: 'SUCCESS', totalSteps: 3 });
  });
});

describe.each([
  ['a step', { tool: 'pay' }, undefined],
  ['an item', { tool: 'pay', forEach: '[1]' }, 0],
  ['a branch', { parallel: [{ tool: 'pay' }] }, 0],
  ["a durable tool's call", { tool: 'agent' }, 0],
  ['a child', { call: 'order' }, undefined],
])('the unknown outcome of %s', (_, step, part) => {
  async function start() {
    const pay = { run: vi.fn(() => Promise.reject(new OutcomeUnknownError('no reply'))) };
    const agent = { durable: true, run: (_input, ctx) => ctx.tool('refund', 'pay') };
    const routines = { order: { steps: [{ tool: 'pay' }] } };
    const config = { runtimes: [{ id: 'agent:test', tools: { pay, agent }, routines }] };
    const run = await runRoutine([step], { config });
    const callOf = () => (part === undefined ? run.steps[0] : run.steps[0].parts[part]);
    await run.advance('1s');
    return { run, pay, callOf };
  }

  test('shows the key that the tool had', async () => {
    const { run, pay, callOf } = await start();
    const { childId } = callOf();
    const { idempotencyKey } = childId ? (await run.client.runs.get(childId)).steps[0] : callOf();
    expect(idempotencyKey).toBe(pay.run.mock.calls[0][1].idempotencyKey);
  });

  test.each(['settle', 'resume'])('takes no answer about the attempt before a %s', async (how) => {
    const { run, pay, callOf } = await start();
    const { runs } = run.client;
    const seen = async () => ({
      settle: { step: 0, part, outcome: 'retry', attempts: callOf().attempts },
      resume: { unknownOutcome: 'retry', completedAt: (await runs.get(run.id)).completedAt },
    });
    const stale = await seen();
    await runs[how](run.id, stale[how]);
    await run.advance('1s');

    await expect(runs.settle(run.id, stale.settle)).rejects.toThrow('at attempt 2, not 1');
    await expect(runs.resume(run.id, stale.resume)).rejects.toThrow('failed again since you read it');
    await run.advance('1s');
    expect(pay.run).toHaveBeenCalledTimes(2);
    await runs[how](run.id, (await seen())[how]);
    await run.advance('1s');
    expect(pay.run).toHaveBeenCalledTimes(3);
  });
});

test.each([
  [{ call: 'order' }, undefined],
  [{ call: 'order', forEach: '[1]' }, 0],
  [{ call: 'outer' }, undefined],
])('a parent takes no answer about a call that its descendant has made again: %j', async (step, part) => {
  const pay = { run: vi.fn(() => Promise.reject(new OutcomeUnknownError('no reply'))) };
  const routines = { order: { steps: [{ tool: 'pay' }] }, outer: { steps: [{ call: 'order' }] } };
  const run = await runRoutine([step], {
    config: { runtimes: [{ id: 'agent:test', tools: { pay }, routines }] },
  });
  const { runs } = run.client;
  const { completedAt } = await runs.get(run.id);
  const { id } = (await runs.list()).items.find(({ routine }) => routine === 'order');
  await run.advance('1s');
  await runs.settle(id, { step: 0, outcome: 'retry' });
  await run.advance('1s');

  const refusal = `the child ${id} has gone on`;
  await expect(runs.settle(run.id, { step: 0, part, outcome: 'retry', attempts: 1 })).rejects.toThrow(
    refusal,
  );
  await expect(runs.resume(run.id, { unknownOutcome: 'retry', completedAt })).rejects.toThrow(refusal);
  await runs.settle(id, { step: 0, outcome: 'done', attempts: 2 });
  await run.advance('1s');
  await expect(runs.settle(id, { step: 0, outcome: 'skip', attempts: 2 })).rejects.toThrow(
    'any more: it is done',
  );
  await runs.resume(run.id, { completedAt });
  await run.advance('1s');
  expect([run.status, pay.run.mock.calls.length]).toEqual(['SUCCESS', 2]);
});
