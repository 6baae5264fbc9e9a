import { OutcomeUnknownError, PermanentError } from '@tickwright/runtime';
import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { runRoutine } from './run-routine.ts';
import { TestFleet } from './test-fleet.ts';

const ok = { run: () => 'ok' };
const broken = { run: () => Promise.reject(new PermanentError('no')) };
const namesOf = async (client, id) =>
  (await client.runs.outline(id)).steps.map(({ name, kind }) => name ?? kind);

describe("a run's outline", () => {
  test('has the names that it ran with, whatever is edited, trimmed or left open', async () => {
    const routines = [['a'], ['b'], ['a', 'b'], ['b', 'wait']];
    const stepsOf = (names) => names.map((tool) => (tool === 'wait' ? { sleep: '1m' } : { tool }));
    const moves = fc.array(fc.constantFrom('run', 'run', 'pass', ...routines), {
      minLength: 8,
      maxLength: 25,
    });
    const check = fc.asyncProperty(moves, async (list) => {
      const fleet = new TestFleet();
      const { client } = fleet;
      await fleet.start({ id: 'agent:test', tools: { a: ok, b: ok } });
      const task = { name: 'job', runtime: 'agent:test', overlap: 'allow', retention: { runs: 4 } };
      const { id: taskId } = await client.tasks.register({ ...task, routine: stepsOf(['a']) });
      const expected = {};
      let current = ['a'];
      for (const move of list) {
        if (move === 'run') expected[(await client.tasks.run(taskId)).id] = current;
        else if (move === 'pass') await fleet.advance('1m');
        else await client.tasks.update(taskId, { routine: stepsOf((current = move)) });
      }
      for (const { id } of (await client.tasks.history(taskId)).items)
        expect(await namesOf(client, id)).toEqual(expected[id].map((name) => name.replace('wait', 'sleep')));
    });
    await fc.assert(check, { seed: 18, numRuns: 15 });
  });

  test('is given up for the oldest runs of a task that is edited very often, and is never wrong', async () => {
    const idsOf = (edit) => Array.from({ length: 50 }, (_, index) => `step_${edit}_${index}`);
    const routineOf = (edit) => idsOf(edit).map((id) => ({ id, stop: 'true' }));
    const run = await runRoutine(routineOf(0), {});
    const ids = [run.id];
    for (let edit = 1; edit <= 25; edit += 1) {
      await run.client.tasks.update(run.taskId, { routine: routineOf(edit) });
      ids.push((await run.client.tasks.run(run.taskId)).id);
      await run.advance('1s');
    }
    const found = await Promise.all(
      ids.map(async (id) => (await run.client.runs.outline(id)).steps.map((step) => step.id)),
    );
    const first = found.findIndex((names) => names.length > 0);
    expect([first > 0, first < 15]).toEqual([true, true]);
    expect(found.slice(first)).toEqual(ids.map((_, edit) => idsOf(edit)).slice(first));
  });

  test('follows a resume with the current routine, and has ids, loops, branches and onFailure', async () => {
    const run = await runRoutine([{ tool: 'broken' }], { tools: { ok, broken } });
    const { client, id, taskId } = run;
    const routine = [{ id: 'each', tool: 'ok', forEach: '[1]' }, { parallel: [{ tool: 'ok' }] }];
    await client.tasks.update(taskId, { routine, onFailure: [{ tool: 'broken' }] });
    expect(await namesOf(client, id)).toEqual(['broken']);
    await client.runs.resume(id, { routine: 'current' });
    await run.advance('1s');
    await client.tasks.update(taskId, { routine: [{ sleep: '1s' }] });
    expect((await client.runs.outline(id)).steps).toEqual([
      { kind: 'tool', name: 'ok', id: 'each', isLoop: true },
      { kind: 'parallel', branches: [{ kind: 'tool', name: 'ok' }] },
      { kind: 'tool', name: 'broken' },
    ]);
  });

  test('outlasts a named routine that a deploy has changed, and is there for a run with no task', async () => {
    const fleet = new TestFleet();
    const { client } = fleet;
    const runtime = 'agent:test';
    const deploy = (steps) =>
      fleet.start({ id: runtime, tools: { a: ok, b: ok }, routines: { job: { steps } } });
    const old = await deploy([{ tool: 'a' }, { sleep: '1m' }]);
    const task = await client.tasks.register({ name: 'job', runtime, routine: 'job' });
    const runs = [
      await client.tasks.run(task.id),
      await client.runs.start({ runtime, routine: 'job' }),
      await client.runs.start({ runtime, routine: [{ tool: 'b' }] }),
      await client.runs.start({ runtime, tool: 'a' }),
    ];
    await fleet.advance('1s');
    await client.runs.cancel(runs[1].id);
    await Promise.all([old.close(), fleet.advance('1s')]);
    await deploy([{ tool: 'b' }]);
    await fleet.advance('2m');
    const names = await Promise.all(runs.map(({ id }) => namesOf(client, id)));
    expect(names).toEqual([['a', 'sleep'], ['a', 'sleep'], ['b'], ['a']]);
  });
});

describe('a step', () => {
  const failingWith = (...errors) => ({
    run: vi.fn(() => (errors.length > 0 ? Promise.reject(new Error(errors.shift())) : 'ok')),
  });
  const stepsNow = async ({ client, id }) => (await client.runs.get(id)).steps;

  test("keeps each attempt's error, and the resume", async () => {
    const routine = [{ tool: 'fetch', maxRetries: 2, retryDelay: '1s' }];
    const run = await runRoutine(routine, { tools: { fetch: failingWith('401', '503', '429') } });
    await run.advance('1m');
    await run.client.runs.resume(run.id);
    await run.advance('1s');
    const { steps, resumedAt } = await run.client.runs.get(run.id);
    expect(steps[0]).toMatchObject({ status: 'done', attempts: 4, error: undefined });
    expect(steps[0].earlierAttempts).toMatchObject([
      { attempt: 1, error: '401', followedBy: 'retry' },
      { attempt: 2, error: '503', followedBy: 'retry' },
      { attempt: 3, error: '429', followedBy: 'resume', at: resumedAt },
    ]);
  });

  test("of a durable tool keeps its calls' errors and waits, and takes no re-entry for a failure", async () => {
    const flaky = failingWith('429');
    const run = async (_, ctx) => {
      await ctx.step('think', flaky.run, { retryDelay: '1s' });
      await ctx.approval('allow', { prompt: 'Go?' });
    };
    const agent = await runRoutine([{ tool: 'agent' }], { tools: { agent: { durable: true, run } } });
    await agent.advance('1m');
    await agent.client.approvals.approve((await agent.client.runs.get(agent.id)).approvalId);
    await agent.advance('1s');
    expect(await stepsNow(agent)).toMatchObject([
      {
        status: 'done',
        earlierAttempts: undefined,
        parts: [{ earlierAttempts: [{ error: '429' }] }, { prompt: 'Go?' }],
      },
    ]);
  });

  test('marks the errors that it cuts, and keeps the last ten attempts', async () => {
    const fetch = failingWith(...Array(20).fill('x'.repeat(3000)));
    const run = await runRoutine([{ tool: 'fetch', maxRetries: 0 }], { tools: { fetch } });
    for (let count = 0; count < 12; count += 1) {
      await run.client.runs.resume(run.id);
      await run.advance('1s');
    }
    const [{ error, earlierAttempts }] = await stepsNow(run);
    expect(error).toBe(`${'x'.repeat(1999)}…`);
    expect(earlierAttempts.map(({ attempt }) => attempt)).toEqual([3, 4, 5, 6, 7, 8, 9, 10, 11, 12]);
    expect(earlierAttempts[0].error).toBe(`${'x'.repeat(300)}…`);
  });

  test('says what it waits for, also once the wait is over', async () => {
    const waitFor = { eventType: 'paid', eventKey: '${{ 6 * 7 }}' };
    const run = await runRoutine([{ waitFor }, { approval: { prompt: 'Ship ${{ 1 + 2 }}?' } }], {});
    const event = { type: 'paid', key: '42' };
    expect(await stepsNow(run)).toMatchObject([{ status: 'waiting', event }]);
    await run.client.as('user:test').events.send({ eventType: 'paid', eventKey: '42' });
    await run.advance('1s');
    await run.client.approvals.deny((await run.client.runs.get(run.id)).approvalId);
    expect(await stepsNow(run)).toMatchObject([
      { status: 'done', event },
      { prompt: 'Ship 3?', output: { decision: 'denied' } },
    ]);
  });

  test.each([
    { sleep: '1h' },
    { waitFor: { eventType: 'a', eventKey: 'b' } },
    { tool: 'fetch', retryDelay: '1h', maxRetries: 1 },
    { tool: 'fetch', retryDelay: '1h', maxRetries: 1, forEach: '[1, 2]' },
  ])('is cancelled with its run: %j', async (step) => {
    const fleet = new TestFleet();
    await fleet.start({ id: 'agent:test', tools: { fetch: failingWith('503', '503') } });
    const { id } = await fleet.client.runs.start({ runtime: 'agent:test', routine: [step] });
    await fleet.advance('1s');
    const { steps } = await fleet.client.runs.cancel(id);
    const marks = [steps[0], ...(steps[0].parts ?? [])].map(({ cancelled }) => cancelled);
    expect(new Set(marks)).toEqual(new Set([true]));
  });
});

describe("a loop's items", () => {
  const list = Array.from({ length: 400 }, (_, n) => ({ n, note: n === 398 ? 'é'.repeat(500) : 'short' }));
  const loopWith = (fault, more) =>
    runRoutine(
      [
        { id: 'list', tool: 'list' },
        { tool: 'send', forEach: 'steps.list', params: { n: '${{ item.n }}' }, ...more },
      ],
      {
        tools: {
          list: { run: () => list },
          send: { run: ({ n }) => (n >= 398 ? Promise.reject(fault) : n) },
        },
      },
    );

  test('keep their values in history if they failed, however long the list', async () => {
    const run = await loopWith(new PermanentError('no'), { onItemError: 'continue' });
    const { totalItems, parts } = run.steps[1];
    expect([run.status, totalItems, parts[399].item]).toEqual(['SUCCESS', 400, list[399]]);
    expect(parts[398]).toMatchObject({
      item: expect.stringMatching(/^{"n":398,"note":"é+…$/),
      itemCut: true,
    });
    expect(parts[397].item).toBeUndefined();
  });

  test('all have their values while the run can go on, and count those that it did not reach', async () => {
    const { totalItems, parts } = (await loopWith(new OutcomeUnknownError('no reply'))).steps[1];
    expect([totalItems, parts.map(({ item }) => item)]).toEqual([400, list.slice(0, 399)]);
  });
});
