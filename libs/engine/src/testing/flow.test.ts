import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { runRoutine } from './run-routine.ts';
import { OutcomeUnknownError, PermanentError, RetryAfterError } from '@tickwright/runtime';

const echo = { run: (input) => input };
const give = (id, value) => ({ id, tool: 'echo', params: value });
const outputsOf = (run) => run.steps.map(({ output }) => output);
const statusesOf = (step) => step.parts.map(({ status }) => status);

/** A tool that notes each `n` that it is given, and throws what `faults` holds for it, once. */
function noting(faults = {}) {
  const seen = [];
  const run = ({ n }) => {
    seen.push(n);
    const fault = faults[n];
    delete faults[n];
    if (fault) throw fault;
    return n * 10;
  };
  return { seen, tools: { echo, note: { run } } };
}
const loop = (more = {}) => ({
  id: 'loop',
  tool: 'note',
  forEach: '[1, 2, 3, 4]',
  params: { n: '${{ item }}' },
  ...more,
});

describe('expressions', () => {
  test('read the outputs, the state, the run and the task', async () => {
    const params = {
      next: '${{ steps.a.n + 1 }}',
      run: '${{ run }}',
      says: '${{ task.owner }} $step.0.result ${{ state.seen }}',
    };
    const run = await runRoutine([give('a', { n: 1 }), give('b', params)], {
      tools: { echo },
      state: { seen: [7] },
      now: '2030-01-02T07:00:00Z',
      schedule: { cron: '0 7 * * *' },
      settings: { publicUrl: 'https://example.com/' },
    });
    expect(run.steps[1].output).toEqual({
      next: 2,
      says: 'user:test {"n":1} [7]',
      run: {
        id: run.id,
        tick: '2030-01-02T07:00:00.000Z',
        previousTick: '2030-01-01T07:00:00.000Z',
        trigger: 'manual',
        url: `https://example.com/console/runs/${run.id}`,
      },
    });
  });

  test("give a value that the tool's schema still checks", async () => {
    const count = { input: z.object({ n: z.number() }), run: ({ n }) => n };
    const routine = (n) => [give('a', { n }), { tool: 'count', params: { n: '${{ steps.a.n }}' } }];
    expect((await runRoutine(routine(2), { tools: { echo, count } })).steps[1].output).toBe(2);
    expect((await runRoutine(routine('2'), { tools: { echo, count } })).reason).toBe('invalid_input');
  });

  test.each([
    { tool: 'echo', if: 'steps.a.n' },
    { stop: 'steps.a.none' },
    { tool: 'echo', forEach: 'steps.a' },
    { sleep: '${{ steps.a.n }}' },
  ])('that fail in %j stop the run, also after a resume', async (step) => {
    const run = await runRoutine([give('a', { n: 1 }), step], { tools: { echo } });
    expect([run.status, run.reason]).toEqual(['PARTIAL', 'invalid_expression']);
    await run.resume();
    expect([run.status, run.reason]).toEqual(['PARTIAL', 'invalid_expression']);
  });
});

test('a false `if` skips its step, and a true `stop` ends the run as a success', async () => {
  const { seen, tools } = noting();
  const note = (n, more) => ({ tool: 'note', params: { n }, ...more });
  const run = await runRoutine(
    [
      note(1, { id: 'no', if: 'false' }),
      { stop: 'false' },
      note(2, { if: 'steps.no == null' }),
      { stop: 'true' },
      note(3),
    ],
    { tools },
  );
  expect([run.status, run.completedSteps, run.steps[0].status, seen]).toEqual(['SUCCESS', 4, 'skipped', [2]]);
  expect(run.reason).toBe('stopped');
});

test('a retry is put off by the longest duration at most', async () => {
  const { tools } = noting({ 1: new RetryAfterError('busy', new Date(8.64e15)) });
  const run = await runRoutine([{ tool: 'note', params: { n: 1 } }], { tools, now: '2030-01-01T00:00:00Z' });
  expect(run.steps[0].waitingUntil).toBe('2039-12-30T00:00:00.000Z');
});

describe('state', () => {
  const counting = [{ setState: { n: '${{ state.?n.orValue(0) + 1 }}', was: '${{ state.n }}', old: null } }];

  test('is empty at first, and merges by name', async () => {
    const first = await runRoutine(counting, {});
    expect(first.state).toEqual({ n: 1 });
    const second = await runRoutine(counting, { state: { ...first.state, old: 1, other: [] } });
    expect(second.state).toEqual({ n: 2, was: 1, other: [] });
  });

  test('is saved only when the run succeeds', async () => {
    const { tools } = noting({ 1: new PermanentError('no') });
    const run = await runRoutine([...counting, { tool: 'note', params: { n: 1 } }], { tools });
    expect([run.status, run.state]).toEqual(['PARTIAL', {}]);
    expect((await run.resume()).state).toEqual({ n: 1 });
  });

  test('has a limit for all its values together', async () => {
    const run = await runRoutine([{ setState: { copy: '${{ state.big }}' } }], {
      state: { big: 'x'.repeat(40_000) },
    });
    expect(run.error).toContain('over the limit of 64 KiB');
  });
});

describe('forEach', () => {
  test('lists the outcome of each item, and an `if` on `item` picks items', async () => {
    const { tools } = noting({ 2: new PermanentError('no') });
    const after = give('after', {
      failed: '${{ size(steps.loop.filter(x, x.status == "failed")) }}',
      all: '${{ steps.loop }}',
    });
    const run = await runRoutine([loop({ if: 'item != 3', onItemError: 'continue' }), after], { tools });
    const all = [
      { status: 'done', output: 10 },
      { status: 'failed', error: 'no' },
      { status: 'skipped' },
      { status: 'done', output: 40 },
    ];
    expect([run.status, ...outputsOf(run)]).toEqual(['SUCCESS', all, { failed: 1, all }]);
  });

  test('over nothing is done, and over too much calls nothing', async () => {
    const { seen, tools } = noting();
    expect(outputsOf(await runRoutine([loop({ forEach: '[]' })], { tools }))).toEqual([[]]);
    const run = await runRoutine([loop()], { tools, settings: { maxItems: 3 } });
    expect([run.error, seen]).toEqual([expect.stringContaining('4 items, over the limit of 3'), []]);
  });

  test('stops at a failed item, and resumes there', async () => {
    const { seen, tools } = noting({ 2: new PermanentError('no') });
    const run = await runRoutine([loop()], { tools });
    expect([run.status, run.error, statusesOf(run.steps[0])]).toEqual([
      'FAILURE',
      'item 1: no',
      ['done', 'failed'],
    ]);
    expect([(await run.resume()).status, seen]).toEqual(['SUCCESS', [1, 2, 2, 3, 4]]);
  });

  test('resumes past an unknown item only as the caller says', async () => {
    const { seen, tools } = noting({ 2: new OutcomeUnknownError('maybe') });
    const run = await runRoutine([loop()], { tools });
    expect(run.outcomeUnknown).toBe(true);
    await expect(run.resume()).rejects.toThrow('step 0.1 may have taken effect');
    await run.resume({ unknownOutcome: 'skip' });
    expect([statusesOf(run.steps[0]), seen]).toEqual([
      ['done', 'skipped', 'done', 'done'],
      [1, 2, 3, 4],
    ]);
  });

  test('that went on past a failed item is left alone by a resume', async () => {
    const { seen, tools } = noting({ 2: new OutcomeUnknownError('maybe'), 9: new PermanentError('no') });
    const run = await runRoutine([loop({ onItemError: 'continue' }), { tool: 'note', params: { n: 9 } }], {
      tools,
    });
    await run.resume();
    expect([run.status, run.outcomeUnknown, seen]).toEqual(['SUCCESS', true, [1, 2, 3, 4, 9, 9]]);
  });

  test('parks for a retry, and keeps its order', async () => {
    const { seen, tools } = noting({ 2: new RetryAfterError('busy', '1h') });
    const run = await runRoutine([loop()], { tools });
    await run.advance('59m');
    expect([run.status, run.reason, seen]).toEqual(['WAITING', 'retry', [1, 2]]);
    expect([(await run.advance('1m')).status, seen]).toEqual(['SUCCESS', [1, 2, 2, 3, 4]]);
  });

  test('parses no more per item in a long loop than in a short one', async () => {
    async function parsedPerItem(count) {
      const list = { run: () => ({ batch: 'b', rows: Array(count).fill({ id: 1 }) }) };
      const params = { id: '${{ item.id }}', batch: '${{ steps.list.batch }}' };
      const parse = vi.spyOn(JSON, 'parse');
      const run = await runRoutine(
        [
          { id: 'list', tool: 'list' },
          { tool: 'echo', forEach: 'steps.list.rows', params },
        ],
        { tools: { list, echo } },
      );
      const characters = parse.mock.calls.reduce((sum, [text]) => sum + text.length, 0);
      parse.mockRestore();
      expect(run.steps[1].parts).toHaveLength(count);
      return characters / count;
    }
    expect(await parsedPerItem(1000)).toBeLessThanOrEqual(await parsedPerItem(100));
  });
});

describe('parallel', () => {
  const branch = (n, more = {}) => ({ tool: 'note', params: { n }, ...more });

  test('lists its outputs, and a branch has an id of its own', async () => {
    const { tools } = noting();
    const group = { id: 'all', parallel: [branch(1, { id: 'one' }), branch(2, { if: 'false' })] };
    const run = await runRoutine([group, give('after', { v: '${{ [steps.one, steps.all] }}' })], { tools });
    expect(outputsOf(run)).toEqual([[10, null], { v: [10, [10, null]] }]);
  });

  test('after a failure starts no branch, and lets a started one use its retries', async () => {
    const { seen, tools } = noting({ 1: new Error('again'), 2: new PermanentError('no') });
    const run = await runRoutine([{ parallel: [1, 2, 3].map((n) => branch(n)), concurrency: 2 }], { tools });
    expect(run.status).toBe('WAITING');
    await run.advance('5s');
    expect([run.status, run.error, seen]).toEqual(['FAILURE', 'branch 1: no', [1, 2, 1]]);
    expect([(await run.resume()).status, seen]).toEqual(['SUCCESS', [1, 2, 1, 2, 3]]);
  });

  test("a branch's retry does not wait for a slow one, whose timeout is on the same clock", async () => {
    const { seen, tools } = noting({ 1: new Error('again') });
    const hang = { run: () => new Promise(() => {}) };
    const run = await runRoutine([{ parallel: [branch(1), { tool: 'hang' }] }], {
      tools: { ...tools, hang },
      waitForTools: false,
    });
    await run.advance('5s');
    expect([run.status, seen, statusesOf(run.steps[0])]).toEqual(['RUNNING', [1, 1], ['done', 'running']]);
    await run.advance('5m');
    expect([run.status, run.reason, run.outcomeUnknown]).toEqual(['FAILURE', 'timeout', true]);
  });
});

test.each([
  ['invalid_input', { n: '${{ item == 1 ? steps.none.n : item }}' }, 'failed'],
  ['bad_output', { n: '${{ item }}' }, 'unknown'],
])(
  "a loop that waits for one item's retry keeps the reason %s of another",
  async (reason, params, status) => {
    const { note } = noting({ 2: new Error('busy') }).tools;
    const run = await runRoutine([give('none', {}), loop({ concurrency: 2, params })], {
      tools: { echo, note: { run: (input) => (input.n === 1 ? 'x'.repeat(2 ** 21) : note.run(input)) } },
    });
    await run.advance('5s');
    expect([run.reason, ...statusesOf(run.steps[1])]).toEqual([reason, status, 'done']);
  },
);
