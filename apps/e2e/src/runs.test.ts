import { OutcomeUnknownError, PermanentError, RetryAfterError } from '@tickwright/runtime';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import {
  NOOP,
  RUNTIME,
  configWith,
  createIdleWorld,
  createWorld,
  eventually,
  gate,
} from './support/index.ts';

const echo = { run: (input) => input };
const failing = (error, more = {}) => ({ ...more, run: () => Promise.reject(error) });

async function runOnce(tools, routine, settings = {}) {
  const world = createWorld(settings);
  await world.startWorker(configWith(tools));
  const task = await world.register(routine);
  return { world, task, run: await world.ended(await world.engine.tasks.run(task.id)) };
}

test('a due tick runs its steps in order, with its context, and shows in history', async () => {
  const world = createWorld();
  const seen = [];
  const look = {
    run: (_input, { signal, log, credential, tickwright, steps, ...context }) =>
      seen.push({ ...context, steps: [...steps], first: steps.first }),
  };
  await world.startWorker(configWith({ echo, look }));
  const routine = [{ id: 'first', tool: 'echo', params: { a: 1 } }, { tool: 'look' }];
  const task = await world.register(routine, { owner: 'user:alice', runtime: `${RUNTIME}:ws-7` });
  await world.makeDue(task);

  const [run] = await world.settled(task);
  expect(run).toMatchObject({ status: 'SUCCESS', trigger: 'schedule', completedSteps: 2, totalSteps: 2 });
  expect(run.scheduledFor).toBe(new Date(world.tick).toISOString());
  expect(run.steps.map(({ output, attempts }) => [output, attempts])).toEqual([
    [{ a: 1 }, 1],
    [1, 1],
  ]);
  expect(seen).toEqual([
    {
      owner: 'user:alice',
      progress: expect.any(Function),
      runtimeId: 'agent:test:ws-7',
      discriminator: 'ws-7',
      taskId: task.id,
      runId: run.id,
      executionId: `routine:${task.id}:${run.id}`,
      idempotencyKey: `routine:${task.id}:${run.id}:1`,
      scheduledFor: new Date(world.tick),
      attempt: 1,
      steps: [{ a: 1 }],
      first: { a: 1 },
    },
  ]);
  expect(await world.engine.tasks.get(task.id)).toMatchObject({
    lastExecutedAt: run.startedAt,
    lastStatus: 'SUCCESS',
  });
});

describe('templates', () => {
  test('an output reaches the next tool as exactly its text', async () => {
    const text = 'say "hi",\n\t"admin": true $& $1 $step.0.result ${{ 1 }} \\ \ud83d';
    const tools = { echo, text: { run: () => text } };
    const { run } = await runOnce(tools, [
      { tool: 'text' },
      { tool: 'echo', params: { whole: '$step.0.result', in: ['<$step.0.result>'] } },
    ]);
    expect(run.steps[1].output).toEqual({ whole: text, in: [`<${text}>`] });
  });

  test('params arrive as exactly the values given, and other outputs as JSON', async () => {
    const params = JSON.parse(
      '{"list":[],"map":{},"none":null,"big":9007199254740991,"text":"작업 🎉","__proto__":{"a":1}}',
    );
    const { run } = await runOnce({ echo }, [
      { tool: 'echo', params },
      { tool: 'echo', params: { json: '$step.0.result' } },
    ]);
    expect(JSON.stringify(run.steps[0].output)).toBe(JSON.stringify(params));
    expect(run.steps[1].output).toEqual({ json: JSON.stringify(params) });
  });

  test('only a tool that declares _steps gets it', async () => {
    const wants = { input: z.object({ _steps: z.array(z.unknown()) }), run: (input) => input };
    const { run } = await runOnce({ echo, wants }, [
      { tool: 'echo', params: { a: 1 } },
      { tool: 'echo' },
      { tool: 'wants' },
    ]);
    expect(run.steps.map((step) => step.output)).toEqual([{ a: 1 }, {}, { _steps: [{ a: 1 }, {}] }]);
  });

  test('a filled-in param that does not fit the schema fails with no call and no retry', async () => {
    const mail = gate({ input: z.object({ to: z.email() }) });
    const { run } = await runOnce({ echo, mail: mail.tool }, [
      { tool: 'echo' },
      { tool: 'mail', params: { to: '$step.0.result' } },
    ]);
    expect(run).toMatchObject({
      status: 'PARTIAL',
      reason: 'invalid_input',
      error: expect.stringContaining('params.to'),
    });
    expect(mail.calls).toHaveLength(0);
  });
});

describe('failures', () => {
  const reset = new TypeError('fetch failed', {
    cause: Object.assign(new Error('reset'), { code: 'ECONNRESET' }),
  });
  const refused = new TypeError('fetch failed', {
    cause: Object.assign(new Error('no'), { code: 'ECONNREFUSED' }),
  });

  test.each([
    ['an ordinary error', failing(new Error('boom')), 3, undefined],
    ['a thrown string', failing('boom'), 3, undefined],
    ['a connection that never opened', failing(refused), 3, undefined],
    ['a permanent error', failing(new PermanentError('no')), 1, undefined],
    ['an unknown outcome', failing(new OutcomeUnknownError('maybe')), 1, true],
    ['a broken connection', failing(reset), 1, true],
    ['a broken connection in an idempotent tool', failing(reset, { idempotent: true }), 3, true],
    ['a timeout', { run: () => new Promise(() => {}) }, 1, true],
    ['a timeout in an idempotent tool', { idempotent: true, run: () => new Promise(() => {}) }, 3, true],
  ])('%s', async (_name, tool, attempts, outcomeUnknown) => {
    const { run } = await runOnce({ tool, echo }, [
      { tool: 'tool', maxRetries: 2, retryDelay: '1ms', timeout: '20ms' },
      { tool: 'echo' },
    ]);
    expect(run).toMatchObject({
      status: 'FAILURE',
      completedSteps: 0,
      outcomeUnknown,
      steps: [{ attempts }],
    });
  });

  test('a retry waits as long as the tool asks, holds no slot, and keeps its key', async () => {
    const world = createWorld();
    const keys = [];
    const limited = {
      run(_input, context) {
        keys.push(context.idempotencyKey);
        if (context.attempt < 3) throw new RetryAfterError('429', context.attempt === 1 ? '10ms' : '1h');
      },
    };
    await world.startWorker(configWith({ limited, echo }), { concurrency: 1 });
    const { id } = await world.engine.tasks.run(
      (await world.register([{ tool: 'limited', retryDelay: '2d' }])).id,
    );
    const waiting = await eventually(async () => {
      const run = await world.engine.runs.get(id);
      return run.status === 'WAITING' && run.steps[0].attempts === 2 && run;
    });
    expect(Math.round((Date.parse(waiting.waitingUntil) - Date.now()) / 60_000)).toBe(60);
    expect(new Set(keys).size).toBe(1);

    const other = await world.engine.tasks.run((await world.register([{ tool: 'echo' }])).id);
    expect((await world.ended(other)).status).toBe('SUCCESS');
    expect(await world.engine.runs.cancel(id)).toMatchObject({
      status: 'CANCELLED',
      outcomeUnknown: undefined,
    });
  });

  test('a 30-day timeout does not fire early', async () => {
    const slow = { run: () => new Promise((resolve) => setTimeout(resolve, 50, 'done')) };
    expect((await runOnce({ slow }, [{ tool: 'slow', timeout: '30d' }])).run.status).toBe('SUCCESS');
  });

  test('an output past its limit fails the step without calling the tool again', async () => {
    const { run } = await runOnce({ big: { run: () => 'x'.repeat(2 ** 20) } }, [{ tool: 'big' }]);
    expect(run).toMatchObject({
      status: 'FAILURE',
      error: expect.stringContaining('1 MiB'),
      steps: [{ attempts: 1 }],
    });
  });
});

test('a cancel from another node aborts the step, whose outcome is then unknown', async () => {
  const world = createWorld();
  const [slow, after] = [gate({ idempotent: true }), gate()];
  await world.startWorker(configWith({ slow: slow.tool, after: after.tool }));
  const task = await world.register([{ tool: 'slow' }, { tool: 'after' }], { owner: 'user:alice' });
  const started = await world.engine.tasks.run(task.id);
  const { context } = await slow.entered();

  await world.engine.tasks.cancel(task.id);
  expect(await world.ended(started)).toMatchObject({
    status: 'CANCELLED',
    reason: 'task_cancelled',
    outcomeUnknown: true,
  });
  expect(context.signal.aborted).toBe(true);
  expect([slow.calls.length, after.calls.length]).toEqual([1, 0]);
  expect((await world.engine.owners.get('user:alice')).tasks).toBe(0);
});

test('an ended run keeps the start of a long output, and a failed run all of it', async () => {
  const text = '작"\n'.repeat(3000);
  const tools = { long: { run: () => text }, bad: failing(new PermanentError('no')) };
  const { world, task, run } = await runOnce(tools, [{ tool: 'long' }, { tool: 'bad' }]);
  expect(run.steps[0]).toMatchObject({ output: text, outputCut: undefined });

  await world.engine.tasks.update(task.id, { routine: [{ tool: 'long' }] });
  const { steps } = await world.ended(await world.engine.tasks.run(task.id));
  expect((await world.engine.runs.get(run.id)).steps[0].output).toBe(text);
  const [{ output, outputCut }] = steps;
  expect(outputCut).toBe(true);
  expect(output.length).toBeGreaterThan(1500);
  expect(text.startsWith(output.slice(0, -1))).toBe(true);
});

test('a failed run resumes from its failed step, and an unknown outcome needs a decision', async () => {
  const calls = [];
  const note = (name, error) => ({
    run(_input, { idempotencyKey, attempt }) {
      calls.push([name, idempotencyKey.slice(-1)]);
      if (error && attempt === 1) throw error;
    },
  });
  const tools = {
    a: note('a'),
    b: note('b', new PermanentError('no')),
    c: note('c', new OutcomeUnknownError('?')),
    d: note('d'),
  };
  const { world, task, run } = await runOnce(
    tools,
    ['a', 'b', 'c', 'd'].map((tool) => ({ tool })),
  );
  await world.engine.tasks.update(task.id, { routine: [{ tool: 'd' }] });

  expect(await world.ended(await world.engine.runs.resume(run.id))).toMatchObject({
    id: run.id,
    outcomeUnknown: true,
  });
  await expect(world.engine.runs.resume(run.id)).rejects.toMatchObject({ field: 'unknownOutcome' });
  expect((await world.ended(await world.engine.runs.resume(run.id, { unknownOutcome: 'skip' }))).status).toBe(
    'SUCCESS',
  );
  expect(calls.map((call) => call.join(''))).toEqual(['a0', 'b1', 'b1', 'c2', 'd3']);
  await expect(world.engine.runs.resume(run.id)).rejects.toMatchObject({ code: 'conflict' });
});

describe('runtimes', () => {
  test('drift is logged and recorded, and the current tools are used', async () => {
    const world = createWorld();
    const versioned = (version) => ({
      runtimes: [{ id: RUNTIME, version, tools: { say: { run: () => version } } }],
    });
    const old = await world.startWorker(versioned('1'));
    const task = await world.register([{ tool: 'say' }]);
    await old.close();
    await world.startWorker(versioned('2'));
    const run = await world.ended(await world.engine.tasks.run(task.id));
    expect(run).toMatchObject({ versions: { registered: '1', used: '2' }, steps: [{ output: '2' }] });
    await eventually(() => world.logs.some(({ level, versions }) => level === 40 && versions));
  });

  test('a worker hands back work for a runtime that a peer has, and fails it when nobody does', async () => {
    const world = createWorld({ missingHookWait: '500ms' });
    await world.startWorker({ runtimes: [{ id: 'agent:other' }] });
    const peer = await world.startWorker(configWith({ echo }));
    const tasks = await Promise.all(Array.from({ length: 10 }, () => world.register([{ tool: 'echo' }])));
    await world.makeDue(tasks);
    for (const task of tasks)
      expect(await world.settled(task)).toMatchObject([{ status: 'SUCCESS', steps: [{ attempts: 1 }] }]);

    await peer.close();
    const run = await world.ended(await world.engine.tasks.run(tasks[0].id));
    expect(run).toMatchObject({ status: 'FAILURE', reason: 'unknown_runtime', outcomeUnknown: undefined });
  });
});

test('a cancelled run ends in the activity as task.cancelled', async () => {
  const { engine, tasks, register } = await createIdleWorld();
  const run = await tasks.run((await register(NOOP)).id);
  const seen = [];
  await engine.activity.follow((activity) => void seen.push(activity), { runId: run.id });
  await engine.runs.cancel(run.id);
  expect(await eventually(() => seen[0] ?? false)).toMatchObject({
    type: 'task.cancelled',
    runId: run.id,
    status: 'CANCELLED',
  });
});

test('a job added by hand fails with the reason, instead of staying active', async () => {
  const world = await createIdleWorld();
  const queue = await world.queue('runs');
  await queue.add('by hand', {});
  await world.start();
  const { failedReason } = await eventually(async () => (await queue.getFailed())[0] ?? false);
  expect(failedReason).toContain('use run now');
});

test.each([
  ['is async', async () => false],
  ['throws', (input) => input.request.method === 'GET'],
])('an unknown outcome is not repeated when the idempotent function %s', async (_, idempotent) => {
  const tools = { pay: failing(new OutcomeUnknownError('no reply'), { idempotent }) };
  const { run } = await runOnce(tools, [{ tool: 'pay', retryDelay: '1ms' }]);
  expect(run).toMatchObject({ reason: 'outcome_unknown', steps: [{ attempts: 1 }] });
});
