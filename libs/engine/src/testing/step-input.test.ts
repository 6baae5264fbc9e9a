import { setImmediate } from 'node:timers/promises';
import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { runRoutine } from './run-routine.ts';
import { PermanentError } from '@tickwright/runtime';

const never = () => new Promise(() => undefined);
const step = { tool: 'greet', params: { name: 'kim' }, timeout: '10s', maxRetries: 1 };

function start(name, { run = vi.fn((input) => input.name), idempotent, ...options } = {}, routine = [step]) {
  const greet = { input: z.object({ name }), run, idempotent };
  return runRoutine(routine, { tools: { greet, first: { run: options.first ?? (() => 1) } }, ...options });
}

/** Answers its calls in turn, and passes every later one. */
function checking(...answers) {
  return z.string().refine(() => (answers.shift() ?? (async () => true))());
}

describe('a schema that is asynchronous', () => {
  const upper = async (text) => (await setImmediate(), text.toUpperCase());

  test.each([
    ['refinement', z.string().refine(upper), 'kim'],
    ['superRefine', z.string().superRefine(async (text) => void (await upper(text))), 'kim'],
    ['transform', z.string().transform((text) => upper(text)), 'KIM'],
    ['preprocess', z.preprocess(upper, z.string()), 'KIM'],
    ['codec', z.codec(z.string(), z.string(), { decode: upper, encode: String }), 'KIM'],
  ])('in a %s gives the tool its input', async (_kind, name, output) => {
    expect((await start(name)).steps).toMatchObject([{ status: 'done', attempts: 1, output }]);
  });

  test('is asked once, and its refusal names the field and is not retried', async () => {
    const isKnown = vi.fn(async () => false);
    const run = await start(z.string().refine(isKnown, 'is not a member'));
    expect([run.status, run.reason]).toEqual(['FAILURE', 'invalid_input']);
    expect(run.steps).toMatchObject([{ attempts: 0, error: 'params.name: is not a member' }]);
    expect(isKnown).toHaveBeenCalledOnce();
  });

  test("also checks a hook's updated input", async () => {
    const hooks = (name) => [{ id: 'h', event: 'preTool', run: () => ({ updatedInput: { name } }) }];
    const name = z.string().refine(async (text) => text !== 'eve', 'is banned');
    expect((await start(name.transform(upper), { hooks: hooks('lee') })).steps[0].output).toBe('LEE');
    expect((await start(name, { hooks: hooks('eve') })).error).toContain('updatedInput.name: is banned');
  });

  test('is retried when it throws, with no doubt about the tool, unless the error is permanent', async () => {
    const reset = () => Promise.reject(Object.assign(new Error('reset'), { code: 'ECONNRESET' }));
    const run = await start(checking(reset));
    expect(run.steps).toMatchObject([{ status: 'waiting', error: "the tool's input schema failed: reset" }]);
    expect((await run.advance('5s')).steps).toMatchObject([{ status: 'done', attempts: 2 }]);

    const refused = await start(checking(() => Promise.reject(new PermanentError('no'))));
    expect(refused.steps).toMatchObject([{ status: 'failed', attempts: 1 }]);
  });

  test("ends at the step's timeout", async () => {
    const run = await start(checking(never, never), { waitForTools: false });
    await run.advance('25s');
    expect([run.status, run.reason]).toEqual(['FAILURE', 'timeout']);
    expect(run.steps).toMatchObject([
      { status: 'failed', attempts: 2, error: "the tool's input schema failed: timed out after 10s" },
    ]);
  });

  test.each([[[step]], [[{ tool: 'first' }, step]]])(
    'leaves no doubt and repeats no step when the worker dies meanwhile',
    async (routine) => {
      const first = vi.fn();
      const run = await start(checking(never), { waitForTools: false, first }, routine);
      await run.crash();
      expect(run.status).toBe('SUCCESS');
      expect(first).toHaveBeenCalledTimes(routine.length - 1);
    },
  );

  test.each([
    [false, 'unknown', 1],
    [true, 'done', 2],
  ])(
    'failing after a crash in the tool, with idempotent %s, ends as %s',
    async (idempotent, status, calls) => {
      const tool = vi.fn().mockImplementationOnce(never);
      const name = checking(undefined, () => Promise.reject(new Error('down')));
      const run = await start(name, { run: tool, idempotent, waitForTools: false });
      await run.crash();
      expect((await run.advance('1m')).steps).toMatchObject([{ status }]);
      expect(tool).toHaveBeenCalledTimes(calls);
    },
  );
});
