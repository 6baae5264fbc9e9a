import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { runRoutine } from './run-routine.ts';

const output = z.object({ summary: z.string(), words: z.number().default(0) });
const call = (tool, options) =>
  runRoutine([{ tool: 't' }], { tools: { t: { output, ...tool } }, ...options });
const configOf = (runtime, more) => ({ runtimes: [{ id: 'agent:test', ...runtime }], ...more });

test('an output is stored as its schema parses it', async () => {
  const run = await call({ run: () => ({ summary: 'a', token: 'private' }) });
  expect(run.steps[0].output).toEqual({ summary: 'a', words: 0 });
});

const passing = { id: 'passing', event: 'postTool', run: () => ({}) };
const broken = z.unknown().refine(() => Promise.reject(new Error('no network')));

test.each([
  ['a plain tool', {}, {}, 'output.summary: Invalid input: expected string'],
  ['an idempotent tool', { idempotent: true }, {}, 'output.summary'],
  ['a runtime with a postTool hook', { idempotent: true }, { hooks: [passing] }, 'output.summary'],
  ['a schema that throws', { idempotent: true, output: broken }, {}, 'its schema failed: no network'],
])('a wrong output never repeats the call: %s', async (_name, tool, options, error) => {
  const send = vi.fn(() => ({ summary: 1 }));
  const run = await call({ ...tool, run: send }, options);
  await run.advance('1d');
  expect([run.status, run.reason, run.outcomeUnknown]).toEqual(['FAILURE', 'bad_output', true]);
  expect(run.error).toContain(error);
  await expect(run.resume()).rejects.toThrow('unknown');

  await run.settle({ step: 0, outcome: 'done', output: { summary: 'a', words: 1 } });
  expect(run.status).toBe('SUCCESS');
  expect(send).toHaveBeenCalledOnce();
});

test('a wrong output is refused after a credential was used, and its error holds none', async () => {
  const run = async (_input, ctx) => ({ [await ctx.credential('crm')]: 'text' });
  const tools = { t: { output: z.record(z.string(), z.number()), run } };
  const config = configOf({ tools }, { credentials: () => 'Secret-123456' });
  const { reason, error } = await runRoutine([{ tool: 't' }], { config });
  expect(reason).toBe('bad_output');
  expect(error).not.toContain('Secret-123456');
});

test('a wrong output that comes after the timeout does not settle the step', async () => {
  const late = async (value) => {
    let finish;
    const tools = { t: { output, run: () => new Promise((resolve) => (finish = resolve)) } };
    const run = await runRoutine([{ tool: 't', timeout: '1s' }], { tools, waitForTools: false });
    await run.advance('2s');
    finish(value);
    return (await run.advance('1s')).steps[0].status;
  };
  expect(await late({ summary: 'a' })).toBe('done');
  expect(await late({ summary: 1 })).toBe('unknown');
});

test("a mock is held to the real tool's output", async () => {
  const config = configOf({ tools: { t: { output, run: () => ({ summary: 'a' }) } } });
  const run = await runRoutine([{ tool: 't' }], { config, tools: { t: { run: () => ({}) } } });
  expect(run.reason).toBe('bad_output');
});

test('a reference to a field that the output lacks is refused in a task, a start and a named routine', async () => {
  const tools = { t: { output, run: () => ({ summary: 'a' }) } };
  const steps = [{ id: 'a', tool: 't' }, { stop: 'steps.a.sumary == ""' }];
  const refusal = 'steps.a has no "sumary"; did you mean "summary"?';
  await expect(runRoutine(steps, { tools })).rejects.toThrow(refusal);
  const { client } = await runRoutine([{ tool: 't' }], { tools });
  await expect(client.runs.start({ runtime: 'agent:test', routine: steps })).rejects.toThrow(refusal);
  const config = configOf({ tools, routines: { digest: { steps } } });
  await expect(runRoutine('digest', { config })).rejects.toThrow(refusal);
});

test("a called tool's wrong output stops a durable tool, which cannot catch it", async () => {
  const effect = vi.fn(() => ({ summary: 1 }));
  const tools = {
    agent: { durable: true, run: (_input, ctx) => ctx.tool('act', 'plain').catch(() => 'caught') },
    plain: { idempotent: true, output, run: effect },
  };
  const run = await (await runRoutine([{ tool: 'agent' }], { tools })).advance('1d');
  expect([run.status, run.reason]).toEqual(['FAILURE', 'bad_output']);
  await run.settle({ step: 0, part: 'act', outcome: 'done', output: { summary: 'a' } });
  expect(run.steps[0].output).toEqual({ summary: 'a' });
  expect(effect).toHaveBeenCalledOnce();
});

test("a durable tool's own wrong output is mended by a deploy and a resume, with no call repeated", async () => {
  const effect = vi.fn(() => 1);
  const versionWith = (show) => {
    const run = async (_input, ctx) => ({ summary: show(await ctx.step('effect', effect)) });
    return configOf({ tools: { t: { durable: true, output, run } } });
  };
  const run = await (await runRoutine([{ tool: 't' }], { config: versionWith(Number) })).advance('1d');
  expect([run.status, run.reason]).toEqual(['FAILURE', 'bad_output']);
  await run.deploy(versionWith(String));
  await run.resume();
  expect(run.steps[0].output).toEqual({ summary: '1', words: 0 });
  expect(effect).toHaveBeenCalledOnce();
});
