import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Activity, TaskInput } from '@tickwright/core';
import { type Hook, type Tool, defineTool } from '@tickwright/runtime';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { RUNTIME, createWorld, eventually, gate, spawnWorker, tempFolder } from '../support/index.ts';
import { startHooks } from './support.ts';

const SECRET = 'card 4242';
const quick = { retryDelay: '1ms', maxRetries: 1 };
const later = { trigger: { delay: '1h' }, reason: 'later' };

async function withHooks(hooks: Omit<Hook, 'id'>[], tools: Record<string, Tool> = {}, lease?: string) {
  const inputs: unknown[] = [];
  const pay = defineTool({
    input: z.object({
      env: z.enum(['prod', 'test']).default('prod'),
      amount: z.number().transform((euros) => euros * 100),
    }),
    run: (input) => (inputs.push(input), SECRET),
  });
  const world = await startHooks(
    {
      tools: { pay, ...tools },
      hooks: hooks.map((hook, id) => ({ ...hook, id: `h${id}` })),
    },
    lease,
  );
  const { engine } = world;
  const start = async (routine: TaskInput['routine'], owner = 'user:alice') => {
    const task = await engine
      .as(owner)
      .tasks.register({ name: 't', runtime: RUNTIME, schedule: { cron: world.cron }, routine });
    return engine.tasks.run(task.id);
  };
  const runPay = async (owner?: string) =>
    world.ended(await start([{ tool: 'pay', params: { amount: 2 }, ...quick }], owner));
  return { ...world, inputs, start, runPay };
}

test('hooks see the defaults, and change the input and the output', async () => {
  const { runPay, inputs } = await withHooks([
    {
      event: 'preTool',
      matcher: 'pay(prod)',
      run: ({ toolInput }) => ({ updatedInput: { ...toolInput, env: 'test' } }),
    },
    { event: 'postTool', run: ({ toolInput }) => ({ updatedOutput: `paid in ${toolInput!.env}` }) },
  ]);
  expect(await runPay()).toMatchObject({
    status: 'SUCCESS',
    steps: [{ output: 'paid in test', attempts: 1 }],
  });
  expect(inputs).toEqual([{ env: 'test', amount: 200 }]);
});

test('each item of a forEach passes through the hooks', async () => {
  const { start, ended, inputs } = await withHooks([
    {
      event: 'preTool',
      run: ({ toolInput }) =>
        toolInput!.amount === 200 ? { decision: 'deny' } : { updatedInput: { ...toolInput, env: 'test' } },
    },
    { event: 'postTool', run: () => ({ updatedOutput: 'hidden' }) },
  ]);
  const step = {
    tool: 'pay',
    forEach: '[1, 2, 3]',
    onItemError: 'continue',
    params: { amount: '${{ item }}' },
  } as const;
  const run = await ended(await start([step]));
  expect(inputs).toEqual([100, 300].map((amount) => ({ env: 'test', amount })));
  expect(run.status).toBe('SUCCESS');
  expect(JSON.stringify(run)).not.toContain(SECRET);
});

test("outputs count against the run's limit while hooks hold them, and no longer once they are cut", async () => {
  const large = { run: () => 'x'.repeat(1e6) };
  const { start, ended } = await withHooks(
    [
      { event: 'postTool', matcher: 'cut', run: () => ({ updatedOutput: 'x' }) },
      { event: 'postTool', matcher: 'stuck', run: () => Promise.reject(new Error('down')) },
    ],
    { cut: large, stuck: large },
  );
  const forEach = '[1, 2, 3, 4, 5]';
  expect((await ended(await start([{ tool: 'cut', forEach }]))).status).toBe('SUCCESS');
  const stuck = await ended(await start([{ tool: 'stuck', forEach, concurrency: 5, ...quick }]));
  expect(JSON.stringify(stuck.steps)).toContain('would pass the limit of 4 MiB');
});

test('an updated input that breaks the schema fails the step', async () => {
  const { runPay, inputs } = await withHooks([
    { event: 'preTool', run: () => ({ updatedInput: { amount: 'all' } }) },
  ]);
  expect(await runPay()).toMatchObject({
    reason: 'invalid_input',
    error: expect.stringContaining('updatedInput.amount'),
  });
  expect(inputs).toEqual([]);
});

test("a denial is not retried, and its rewake belongs to the task's owner", async () => {
  const { runPay, inputs, engine } = await withHooks([
    { event: 'preTool', run: () => ({ decision: 'deny', feedback: 'frozen', rewakes: [later] }) },
  ]);
  const run = await runPay();
  expect(run).toMatchObject({ status: 'FAILURE', reason: 'denied', error: 'a hook denied "pay": frozen' });
  expect([inputs, run.outcomeUnknown]).toEqual([[], undefined]);
  expect((await engine.rewakes.list()).items).toMatchObject([
    { owner: 'user:alice', correlation: { runId: run.id } },
  ]);
});

test('ask passes only with a standing approval for that tool and owner', async () => {
  const { runPay, engine } = await withHooks([{ event: 'preTool', run: () => ({ decision: 'ask' }) }], {
    other: { run() {} },
  });
  const { grant, revoke, list } = engine.standingApprovals;
  const reasons = async () =>
    (await Promise.all([runPay('user:alice'), runPay('user:bob')])).map(({ reason }) => reason);
  await grant(RUNTIME, { tool: 'other', owner: '*' });
  await grant(`${RUNTIME}:elsewhere`, { tool: 'pay', owner: '*' });
  const first = await grant(RUNTIME, { tool: 'pay', owner: 'USER:alice' });
  expect(await grant(RUNTIME, { tool: 'pay', owner: 'user:alice' })).toEqual(first);
  expect(await reasons()).toEqual([undefined, 'approval_required']);
  await grant(RUNTIME, { tool: 'pay', owner: '*' });
  expect(await reasons()).toEqual([undefined, undefined]);
  for (const owner of ['*', 'user:alice'])
    expect(await revoke(RUNTIME, { tool: 'pay', owner })).toEqual({ revoked: true });
  expect(await revoke(RUNTIME, { tool: 'pay', owner: '*' })).toEqual({ revoked: false });
  expect(await reasons()).toEqual(['approval_required', 'approval_required']);
  await expect(grant(RUNTIME, { tool: 'pai', owner: '*' })).rejects.toThrow('did you mean "pay"');
  await expect(grant(RUNTIME, { tool: 'pay', owner: 'alice' })).rejects.toThrow('user:alice');
  expect((await list(RUNTIME)).items).toMatchObject([{ tool: 'other', owner: '*', grantedBy: 'admin' }]);
});

test('a failing preTool hook blocks the attempt, which is retried', async () => {
  let calls = 0;
  const { runPay, inputs } = await withHooks([
    { event: 'preTool', run: () => (++calls < 4 ? Promise.reject(new Error('down')) : undefined) },
  ]);
  const failed = await runPay();
  expect(failed).toMatchObject({ reason: 'hook_failed', steps: [{ status: 'failed', attempts: 2 }] });
  expect(inputs).toEqual([]);
  expect(await runPay()).toMatchObject({ status: 'SUCCESS', steps: [{ attempts: 2 }] });
  expect(inputs).toHaveLength(1);
});

test('a failing postTool hook is retried alone, and nobody is shown the output meanwhile', async () => {
  let calls = 0;
  const shown: unknown[] = [];
  const world = await withHooks([
    { event: 'postTool', run: () => ({ rewakes: [later] }) },
    {
      event: 'postTool',
      async run({ runId, toolOutput }) {
        shown.push(await world.engine.runs.get(runId!));
        if (++calls < 4) throw new Error(`cannot redact ${toolOutput}`);
        return { updatedOutput: 'card ****' };
      },
    },
    { event: 'postTool', run: ({ toolOutput }) => void shown.push(toolOutput) },
  ]);
  const { engine, inputs } = world;
  const activity: Activity[] = [];
  await engine.activity.follow((each) => void activity.push(each));
  const failed = await world.runPay();
  expect(failed).toMatchObject({ status: 'FAILURE', reason: 'hook_failed' });
  await expect(engine.runs.resume(failed.id)).rejects.toThrow('may have taken effect');
  expect(inputs).toHaveLength(1);
  expect(await world.runPay()).toMatchObject({
    status: 'SUCCESS',
    steps: [{ output: 'card ****', attempts: 1 }],
  });
  expect(inputs).toHaveLength(2);

  await eventually(() => activity.some(({ type }) => type === 'task.completed'));
  const { items: envelopes } = await engine.rewakes.list();
  expect(envelopes.map(({ toolOutput }) => toolOutput)).toEqual([
    'card ****',
    undefined,
    undefined,
    undefined,
  ]);
  expect(JSON.stringify([shown, failed, activity, envelopes])).not.toContain(SECRET);
});

test('an output still held when its run is cancelled is not kept in history', async () => {
  const world = await withHooks([{ event: 'postTool', run: () => Promise.reject(new Error('down')) }]);
  const { id } = await world.start([{ tool: 'pay', params: { amount: 2 }, retryDelay: '1h' }]);
  await eventually(async () => (await world.engine.runs.get(id)).status === 'WAITING');
  expect(await world.engine.runs.cancel(id)).toMatchObject({ status: 'CANCELLED', outcomeUnknown: true });
  const row = await world.redis.get(world.keyOf(id, `row:${id}`));
  expect(row).toContain('withheld');
  expect(row).not.toContain(SECRET);
});

test('a denied output reaches neither the run nor an envelope', async () => {
  const { runPay, engine } = await withHooks([
    { event: 'postTool', run: () => ({ decision: 'deny', rewakes: [later] }) },
  ]);
  const run = await runPay();
  expect(run.reason).toBe('denied');
  expect(JSON.stringify([run, await engine.rewakes.list()])).not.toContain(SECRET);
});

test('while preTool hooks run, earlier steps are stored and theirs is not started; a cancel aborts them', async () => {
  const signals: AbortSignal[] = [];
  const slow = gate();
  const { start, engine, ended } = await withHooks(
    [{ event: 'preTool', matcher: 'slow', run: ({ signal }) => new Promise(() => signals.push(signal)) }],
    { slow: slow.tool },
  );
  const run = await start([{ tool: 'pay', params: { amount: 1 } }, { tool: 'slow' }]);
  await eventually(() => signals.length === 1);
  expect((await engine.runs.get(run.id)).steps).toMatchObject([{ status: 'done' }]);
  await engine.runs.cancel(run.id);
  expect(await ended(run)).toMatchObject({ status: 'CANCELLED', outcomeUnknown: undefined });
  expect([signals[0]!.aborted, slow.calls]).toEqual([true, []]);
});

test('a call that a hook made unsafe to repeat is not repeated after a takeover', async () => {
  const request = gate({ idempotent: (input: any) => input.method === 'GET' });
  const world = await withHooks(
    [{ event: 'preTool', run: () => ({ updatedInput: { method: 'POST' } }) }],
    {
      request: request.tool,
    },
    '900ms',
  );
  const run = await world.start([{ tool: 'request', params: { method: 'GET' } }]);
  await request.entered();
  await world.editWork(run.id, () => ({ holder: 'a dead worker' }));
  await world.redis.del(world.keyOf(run.id, `lease:${run.taskId}`));
  await world.redis.zadd(world.keyOf(run.id, 'deadlines'), 0, run.id);
  expect(await world.ended(run)).toMatchObject({ reason: 'worker_lost', outcomeUnknown: true });
  expect(request.calls).toHaveLength(1);
});

test('workers killed in a preTool and in a postTool hook cause neither doubt nor a second call', async () => {
  const folder = await tempFolder();
  const [config, journal] = [join(folder, 'config.mjs'), join(folder, 'journal')];
  await writeFile(journal, '');
  await writeFile(
    config,
    `import { appendFileSync, readFileSync } from 'node:fs';
    const journal = ${JSON.stringify(journal)};
    const note = (word) => appendFileSync(journal, word + ' ');
    const dieOnce = (event) => ({ id: event, event, run({ toolOutput }) {
      const isFirst = !readFileSync(journal, 'utf8').includes(event);
      note(event);
      if (isFirst) process.kill(process.pid, 'SIGKILL');
      return { updatedOutput: 'checked ' + toolOutput };
    } });
    const pay = { run: () => (note('pay'), 'receipt') };
    export default { runtimes: [{ id: '${RUNTIME}', tools: { pay }, hooks: [dieOnce('preTool'), dieOnce('postTool')] }] };`,
  );
  const world = createWorld({ lease: '2s' });
  await Promise.all([1, 2, 3].map(() => spawnWorker({ ...world.process, config })));
  const task = await world.register([{ tool: 'pay' }]);
  await world.makeDue(task);
  const [run] = await world.settled(task);
  expect(run).toMatchObject({ status: 'SUCCESS', steps: [{ output: 'checked receipt', attempts: 1 }] });
  expect(await readFile(journal, 'utf8')).toMatch(/^(preTool ){2,}pay (postTool ){2,}$/);
});
