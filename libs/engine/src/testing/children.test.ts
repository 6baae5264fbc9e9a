import { OutcomeUnknownError, PermanentError } from '@tickwright/runtime';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { startTestEngine } from './stage.ts';

const runtime = 'agent:test';

async function setUp(settings = {}, options = {}) {
  const calls = [];
  const keys = [];
  const broken = new Map();
  const tools = {
    note: { run: ({ n }) => (calls.push(n), n) },
    double: {
      run: ({ n }) => {
        if (broken.has(n)) throw new (broken.get(n))(`${n} is broken`);
        return 2 * n;
      },
    },
    hang: {
      run: (_, { idempotencyKey }) => (
        keys.push(idempotencyKey),
        broken.has('hang') ? new Promise(() => {}) : 'paid'
      ),
    },
    restart: {
      run: ({ at }, { tickwright }) => (
        calls.push(at),
        tickwright.runs.start({ runtime, tool: 'restart', input: { at }, at })
      ),
    },
    reschedule: {
      run: (_, { tickwright }) =>
        calls.push('task') &&
        tickwright.tasks.register({
          name: 'again',
          runtime,
          schedule: { at: '1s' },
          routine: [{ tool: 'reschedule', maxRetries: 0 }],
        }),
    },
  };
  const n = { n: '${{ input.n }}' };
  const routines = {
    double: {
      input: z.object({ n: z.number() }),
      steps: [
        { tool: 'note', params: n },
        { tool: 'double', params: n },
      ],
    },
    doubleFirst: {
      steps: [
        { tool: 'double', params: n },
        { tool: 'note', params: n },
      ],
    },
    outer: { steps: [{ call: 'doubleFirst', input: n }] },
    nap: { steps: [{ tool: 'note', params: n }, { sleep: '1m' }] },
    naps: { steps: [{ call: 'nap', forEach: '[1, 2, 3]', input: { n: '${{ item }}' }, concurrency: 2 }] },
    hurried: { runTimeout: '10s', steps: [{ call: 'naps' }] },
    echo: { steps: [{ tool: 'note', params: { n: 'x'.repeat(8000) } }] },
    slowDouble: { steps: [{ tool: 'double', params: n }, { sleep: '1m' }, { tool: 'double', params: n }] },
    longDouble: {
      steps: [
        { tool: 'double', params: n },
        { tool: 'note', params: { n: 'x'.repeat(8000) } },
      ],
    },
    pay: {
      steps: [{ tool: 'note', params: { n: 1 } }, { tool: 'hang' }, { tool: 'note', params: { n: 3 } }],
    },
    outerPay: { steps: [{ tool: 'note', params: { n: 0 } }, { call: 'pay' }] },
    hurriedPay: { runTimeout: '10s', steps: [{ call: 'outerPay' }] },
    forever: { steps: [{ call: 'forever' }] },
  };
  const engine = await startTestEngine({
    config: { runtimes: [{ id: runtime, tools, routines }] },
    settings,
    ...options,
  });
  const kim = engine.client.as('user:kim');
  const read = async ({ id }, after = '0s') => (await engine.advance(after), kim.runs.get(id));
  const run = async (routine, input) => read(await kim.runs.start({ runtime, routine, input }));
  const all = async () => (await kim.runs.list({ limit: 1000 })).items.reverse();
  return { engine, kim, calls, keys, broken, read, run, all };
}

const loop = (more) => [{ call: 'double', forEach: 'input', input: { n: '${{ item }}' }, ...more }];

describe('a call', () => {
  test("gives its child's output, and the two name each other", async () => {
    const { kim, run } = await setUp();
    const parent = await run(
      [
        { id: 'a', call: 'double', input: '${{ input }}' },
        { call: 'double', input: { n: '${{ steps.a }}' } },
      ],
      { n: 3 },
    );

    expect(parent).toMatchObject({ status: 'SUCCESS', output: 12 });
    expect(await kim.runs.get(parent.steps[0].childId)).toMatchObject({
      parentId: parent.id,
      taskId: null,
      trigger: 'parent',
      routine: 'double',
      input: { n: 3 },
      output: 6,
    });
  });

  test.each([
    [{ call: 'duble' }, 'routine[0].call'],
    [{ call: 'double', input: { n: 'one' } }, 'routine[0].input.n'],
    [{ call: 'double', params: { n: 1 } }, 'routine[0].params'],
    [{ call: 'nap', concurrency: 2 }, 'routine[0].concurrency'],
    [{ tool: 'note', input: {} }, 'routine[0].input'],
  ])('%j is refused', async (step, field) => {
    const { run } = await setUp();
    await expect(run([step])).rejects.toMatchObject({ errors: [{ field }] });
  });

  test("fails with its child's error, or goes on past it, and a resume repeats nothing", async () => {
    const { kim, calls, broken, read, run, all } = await setUp();
    broken.set(1, PermanentError);
    const parent = await run([{ call: 'double', input: { n: 1 } }]);
    expect(parent).toMatchObject({ status: 'FAILURE', reason: 'child_failed', error: '1 is broken' });

    broken.clear();
    expect(await read(await kim.runs.resume(parent.id))).toMatchObject({ status: 'SUCCESS', output: 2 });
    expect([calls, (await all()).length]).toEqual([[1], 2]);

    broken.set(1, PermanentError);
    expect(await run([{ call: 'double', input: { n: 1 }, onError: 'continue' }])).toMatchObject({
      status: 'SUCCESS',
      output: null,
    });
  });

  test("a child's unknown outcome stops the parent until someone settles it", async () => {
    const { kim, calls, broken, read, run } = await setUp();
    broken.set(1, OutcomeUnknownError);
    const parent = await run([{ call: 'double', input: { n: 1 }, onError: 'continue' }]);

    expect(parent).toMatchObject({ status: 'FAILURE', outcomeUnknown: true });
    await expect(kim.runs.resume(parent.id)).rejects.toMatchObject({ errors: [{ field: 'unknownOutcome' }] });
    expect((await read(await kim.runs.resume(parent.id, { unknownOutcome: 'skip' }))).status).toBe('SUCCESS');
    expect(calls).toEqual([1]);
  });

  test.each([
    ['done', 'done'],
    ['skip', 'skipped'],
  ])(
    "the answer %s for a parent's call goes to its child, which runs its later steps",
    async (outcome, status) => {
      const { kim, calls, broken, read, run } = await setUp();
      broken.set(1, OutcomeUnknownError);
      const parent = await run([{ call: 'outer', input: { n: 1 } }]);
      expect((await kim.runs.list({ outcomeUnknown: true })).items).toHaveLength(3);

      const settled = await read(await kim.runs.settle(parent.id, { step: 0, outcome }));
      expect(settled).toMatchObject({ status: 'SUCCESS', output: 1 });
      const child = await kim.runs.get(settled.steps[0].childId);
      const grandchild = await kim.runs.get(child.steps[0].childId);
      expect([grandchild.status, grandchild.steps[0].status, calls]).toEqual(['SUCCESS', status, [1]]);
      expect((await kim.runs.list({ outcomeUnknown: true })).items).toEqual([]);
    },
  );

  test.each(
    ['done', 'skip', 'retry'].flatMap((outcome) =>
      ['stop', 'continue'].map((onItemError) => [outcome, onItemError]),
    ),
  )(
    'the answer %s, under onItemError %s, keeps the output of each child, whether or not that was settled first',
    async (outcome, onItemError) => {
      const { kim, calls, broken, read, run } = await setUp();
      for (const n of [1, 2, 3]) broken.set(n, OutcomeUnknownError);
      const { id, steps } = await run(loop({ call: 'doubleFirst', concurrency: 3, onItemError }), [1, 2, 3]);
      broken.clear();
      await read(await kim.runs.settle(steps[0].parts[1].childId, { step: 0, outcome: 'done', output: 4 }));
      for (const part of [0, 1, 2]) await read(await kim.runs.settle(id, { step: 0, part, outcome }));

      const { status, output } = await kim.runs.get(id);
      expect([status, output.map((each) => each.output), calls.toSorted()]).toEqual([
        'SUCCESS',
        [1, 2, 3],
        [1, 2, 3],
      ]);
      expect((await kim.runs.list({ outcomeUnknown: true })).items).toEqual([]);
    },
  );

  test("an output is refused for a parent's call, since it would stand for the whole child", async () => {
    const { kim, broken, run } = await setUp();
    broken.set(1, OutcomeUnknownError);
    const { id, steps } = await run([{ call: 'doubleFirst', input: { n: 1 } }]);
    await expect(kim.runs.settle(id, { step: 0, outcome: 'done', output: 2 })).rejects.toThrow(
      `comes from the child ${steps[0].childId}`,
    );
  });

  test("the answer for a cancelled parent's call settles its child, which stays ended", async () => {
    const { kim, calls, broken, read, run } = await setUp();
    broken.set(1, OutcomeUnknownError);
    const parent = await run(
      [...loop({ call: 'doubleFirst', onItemError: 'continue' }), { sleep: '1h' }],
      [1],
    );
    await read(await kim.runs.cancel(parent.id));
    await read(await kim.runs.settle(parent.id, { step: 0, part: 0, outcome: 'done' }));

    const child = await kim.runs.get(parent.steps[0].parts[0].childId);
    expect([child.status, child.steps[0].status, calls]).toEqual(['FAILURE', 'done', []]);
    expect((await kim.runs.list({ outcomeUnknown: true })).items).toEqual([]);
  });

  test('a child that was resumed by itself gives its parent its output', async () => {
    const { kim, calls, broken, read, run } = await setUp();
    broken.set(1, PermanentError);
    const parent = await run([{ call: 'double', input: { n: 1 } }]);
    broken.clear();
    await read(await kim.runs.resume(parent.steps[0].childId));

    expect(await read(await kim.runs.resume(parent.id))).toMatchObject({ status: 'SUCCESS', output: 2 });
    expect(calls).toEqual([1]);
  });

  test('a retry of the parent takes the outputs of children that were settled, and repeats nothing', async () => {
    const { kim, calls, broken, read, run } = await setUp();
    for (const n of [1, 2]) broken.set(n, OutcomeUnknownError);
    const parent = await run(loop({ concurrency: 2 }), [1, 2, 3]);
    for (const { childId, index } of parent.steps[0].parts.slice(0, 2))
      await read(await kim.runs.settle(childId, { step: 1, outcome: 'done', output: -index - 1 }));

    const { output } = await read(await kim.runs.resume(parent.id, { unknownOutcome: 'retry' }));
    expect([output.map((each) => each.output), calls.toSorted()]).toEqual([
      [-1, -2, 6],
      [1, 2, 3],
    ]);
  });

  test('a resumed parent waits for a child that is open again, and never takes a cut output', async () => {
    const { kim, broken, read, run } = await setUp();
    for (const [call, end] of [
      ['slowDouble', { status: 'SUCCESS', output: 2 }],
      ['longDouble', { status: 'FAILURE', reason: 'child_gone', outcomeUnknown: true }],
    ]) {
      broken.set(1, PermanentError);
      const parent = await run([{ call, input: { n: 1 } }]);
      broken.clear();
      await read(await kim.runs.resume(parent.steps[0].childId));
      expect(await read(await kim.runs.resume(parent.id), '2m')).toMatchObject(end);
    }
  });
});

test('a child that has since met an unknown outcome by itself asks for a decision again', async () => {
  const { kim, broken, read, run } = await setUp();
  broken.set(1, PermanentError);
  const parent = await run([{ call: 'double', input: { n: 1 } }]);
  broken.set(1, OutcomeUnknownError);
  await read(await kim.runs.resume(parent.steps[0].childId));
  broken.clear();

  expect((await read(await kim.runs.resume(parent.id))).reason).toBe('outcome_unknown');
  expect((await read(await kim.runs.resume(parent.id, { unknownOutcome: 'retry' }))).output).toBe(2);
});

describe('a loop of calls', () => {
  test('reports each item, under an owner concurrency of 1', async () => {
    const { engine, calls, broken, run } = await setUp();
    await engine.client.owners.update('user:kim', { concurrency: 1 });
    broken.set(2, PermanentError);
    const items = Array.from({ length: 60 }, (_, index) => index);
    const { status, output } = await run(
      loop({ if: 'item != 1', concurrency: 7, onItemError: 'continue' }),
      items,
    );

    expect(status).toBe('SUCCESS');
    expect(output.slice(0, 4)).toEqual([
      { status: 'done', output: 0 },
      { status: 'skipped' },
      { status: 'failed', error: '2 is broken' },
      { status: 'done', output: 6 },
    ]);
    expect(calls.toSorted((a, b) => a - b)).toEqual(items.toSpliced(1, 1));
  });

  test('stops at a failure, and a resume goes on from there', async () => {
    const { kim, calls, broken, read, run } = await setUp();
    broken.set(2, PermanentError);
    const parent = await run(loop(), [1, 2, 3]);
    expect([parent.error, calls]).toEqual(['item 1: 2 is broken', [1, 2]]);

    broken.clear();
    const { output } = await read(await kim.runs.resume(parent.id));
    expect([output.map((each) => each.output), calls]).toEqual([
      [2, 4, 6],
      [1, 2, 3],
    ]);
  });

  test('keeps to its concurrency, and takes an empty list', async () => {
    const { calls, read, run } = await setUp();
    const parent = await run('naps');

    expect([parent.reason, calls.toSorted()]).toEqual(['child', [1, 2]]);
    expect((await read(parent, '2m')).status).toBe('SUCCESS');
    expect((await run(loop(), [])).output).toEqual([]);
  });

  test("fails the item whose output would pass the parent's limit", async () => {
    const { run } = await setUp({ maxRunBytes: 20_000 });
    const big = [{ call: 'echo', forEach: '[1, 2, 3]' }];
    expect(await run(big)).toMatchObject({ reason: 'bad_output', error: expect.stringMatching(/^item 2: /) });
  });

  test("stops when its open children fill the owner's quota", async () => {
    const { run, all, read } = await setUp({ storageQuota: 40_000 });
    const items = Array.from({ length: 100 }, (_, index) => index);
    const parent = await run(
      [{ call: 'nap', forEach: 'input', input: { n: 1 }, concurrency: 100, onItemError: 'continue' }],
      items,
    );

    expect((await all()).length).toBeLessThan(60);
    await expect(read(parent, '59s')).resolves.toMatchObject({ status: 'WAITING' });
    expect(parent.steps[0].parts.at(-1).error).toContain('no room');
  });
});

describe('the end of a parent', () => {
  test('by a cancel or a timeout leaves no descendant open, and starts no other', async () => {
    const { engine, kim, calls, run, all } = await setUp();
    await kim.runs.cancel((await run([{ call: 'naps' }])).id);
    await run('hurried');
    await engine.advance('5m');

    const descendants = ['parent_ended', 'parent_ended', 'parent_ended'];
    expect((await all()).map(({ reason }) => reason)).toEqual([
      'cancelled',
      ...descendants,
      'run_timeout',
      ...descendants,
    ]);
    expect(calls.toSorted()).toEqual([1, 1, 2, 2]);
  });

  test('by an erasure leaves no run and no byte', async () => {
    const { engine, run, all } = await setUp();
    await run([{ call: 'naps' }]);
    await engine.client.owners.erase('user:kim');
    await engine.advance('5m');

    expect(await all()).toEqual([]);
    expect(
      await engine.store.view(0, (reader) => reader.scored(reader.keys.storedBytes, { limit: 9 })),
    ).toEqual([]);
  });
});

describe('a cancelled child', () => {
  async function inMidCall(routine) {
    const world = await setUp({}, { waitForTools: false });
    world.broken.set('hang');
    const { id } = await world.run(routine);
    await world.engine.advance('1s');
    world.broken.clear();
    return { ...world, id };
  }

  test.each([
    ['resume', 'retry', 2],
    ['resume', 'skip', 1],
    ['settle', 'retry', 2],
    ['settle', 'done', 1],
  ])('goes on when its parent timed out and gets a %s with %s', async (how, outcome, payments) => {
    const { engine, kim, id, calls, keys, read, all } = await inMidCall('hurriedPay');
    await engine.advance('1m');
    await expect(kim.runs.resume(id)).rejects.toMatchObject({ errors: [{ field: 'unknownOutcome' }] });
    await (how === 'resume'
      ? kim.runs.resume(id, { unknownOutcome: outcome })
      : kim.runs.settle(id, { step: 0, outcome }));

    expect(await read({ id }, '1s')).toMatchObject({ status: 'SUCCESS', output: 3 });
    expect([calls, keys]).toEqual([[0, 1, 3], Array(payments).fill(keys[0])]);
    expect((await all()).map(({ status }) => status)).toEqual(Array(3).fill('SUCCESS'));
    expect((await kim.runs.list({ outcomeUnknown: true })).items).toEqual([]);
  });

  test('that only slept goes on with no question asked', async () => {
    const { engine, kim, calls, read, run, all } = await setUp();
    const parent = await run('hurried');
    await engine.advance('11s');
    expect((await kim.runs.why(parent.id)).needsResume).toBe(true);

    expect(await read(await kim.runs.resume(parent.id))).toMatchObject({
      status: 'WAITING',
      reason: 'child',
    });
    expect([calls.toSorted(), (await all()).map(({ status }) => status)]).toEqual([
      [1, 2],
      Array(4).fill('WAITING'),
    ]);
  });

  test.each([
    ['retry', 'SUCCESS', [0, 1, 3], 2],
    ['skip', 'CANCELLED', [0, 1], 1],
  ])(
    'that was cancelled by itself takes a %s from its parent, and is then %s',
    async (unknownOutcome, status, notes, payments) => {
      const { engine, kim, id, calls, keys, read, all } = await inMidCall([{ call: 'outerPay' }]);
      const { childId } = (await kim.runs.get(id)).steps[0];
      await kim.runs.cancel(childId);
      await engine.advance('1m');
      await expect(kim.runs.settle(childId, { step: 1, outcome: 'retry' })).rejects.toThrow(
        'run was cancelled',
      );

      expect((await read(await kim.runs.resume(id, { unknownOutcome }), '1s')).status).toBe('SUCCESS');
      expect([calls, keys]).toEqual([notes, Array(payments).fill(keys[0])]);
      expect((await all()).map((run) => run.status)).toEqual(['SUCCESS', status, status]);
      expect((await kim.runs.list({ outcomeUnknown: true })).items).toEqual([]);
    },
  );

  test('repeats nothing when its parent is resumed', async () => {
    const { kim, calls, read, run } = await setUp();
    const parent = await run([{ call: 'nap', input: { n: 1 } }]);
    await kim.runs.cancel(parent.steps[0].childId);
    expect(await read(parent)).toMatchObject({ reason: 'child_cancelled', error: 'the child was cancelled' });

    expect((await read(await kim.runs.resume(parent.id), '2m')).status).toBe('SUCCESS');
    expect(calls).toEqual([1]);
  });
});

test("the answer for one item reaches its child while another item's is unknown", async () => {
  const { kim, calls, broken, read, run } = await setUp();
  for (const n of [1, 2]) broken.set(n, OutcomeUnknownError);
  const parent = await run(loop({ call: 'doubleFirst', concurrency: 2 }), [1, 2, 3]);
  const { steps } = await read(await kim.runs.settle(parent.id, { step: 0, part: 0, outcome: 'done' }));

  expect([steps[0].parts.map(({ status }) => status), calls]).toEqual([['done', 'unknown'], [1]]);
  expect((await kim.runs.get(steps[0].parts[0].childId)).status).toBe('SUCCESS');
});

test('a run resumes with no question asked once its grandchild has had the answer', async () => {
  const { kim, calls, broken, read, run, all } = await setUp();
  broken.set(1, OutcomeUnknownError);
  const top = await run([{ call: 'outer', input: { n: 1 } }]);
  await read(await kim.runs.settle((await all()).at(-1).id, { step: 0, outcome: 'done', output: 2 }));

  expect((await kim.runs.why(top.id)).needsResume).toBe(true);
  expect([(await read(await kim.runs.resume(top.id))).status, calls]).toEqual(['SUCCESS', [1]]);
});

describe('work that causes itself', () => {
  const settings = { maxGenerations: 5 };

  test('through children is stopped, with its chain named', async () => {
    const { run, all } = await setUp(settings);
    expect((await run('forever')).error).toMatch(/5 generations .* forever \(run_\w+\) → forever/);
    expect((await all()).map(({ reason }) => reason)).toEqual([
      ...Array(5).fill('child_failed'),
      'too_many_generations',
    ]);
  });

  test.each([
    ['now', 6],
    ['2m', 11],
  ])('through runs that start %s makes %i in 20 minutes', async (at, count) => {
    const { engine, kim, all } = await setUp(settings);
    await kim.runs.start({ runtime, tool: 'restart', input: { at } });
    await engine.advance('20m');
    expect((await all()).filter(({ startedAt }) => startedAt)).toHaveLength(count);
  });

  test('through one-off tasks is stopped', async () => {
    const { engine, kim, calls, all } = await setUp(settings);
    await kim.runs.start({ runtime, tool: 'reschedule' });
    await engine.advance('1m');
    expect([calls.length, (await all()).at(-1).error]).toEqual([
      6,
      expect.stringContaining('keeps causing itself'),
    ]);
  });
});
