import { runRoutine } from '@tickwright/engine';
import fc from 'fast-check';
import { expect, test } from 'vitest';

const call = { tool: 'work' };
const stepArbitrary = fc.oneof(
  fc.constant({ step: call, calls: 1 }),
  fc.constant({ step: { ...call, if: 'false' }, calls: 0 }),
  fc.constant({ step: { sleep: '1s' }, calls: 0 }),
  fc.tuple(fc.nat(5), fc.integer({ min: 1, max: 3 })).map(([calls, concurrency]) => ({
    step: { ...call, forEach: JSON.stringify(Array(calls).fill(0)), concurrency },
    calls,
  })),
  fc.integer({ min: 1, max: 3 }).map((calls) => ({ step: { parallel: Array(calls).fill(call) }, calls })),
);
const moveArbitrary = fc.tuple(fc.constantFrom('return', 'return', 'throw', 'crash', 'wait'), fc.nat(2));

/** Plays the moves against a run whose calls end only when told, then lets it finish. */
async function play(steps, moves, idempotent, isNested = false) {
  let open = [];
  const calls = new Map();
  const repeats = [];
  const work = {
    idempotent,
    run: (_input, { idempotencyKey: key, signal }) =>
      new Promise((resolve, reject) => {
        const last = calls.get(key);
        if (last === 'returned' || (last === 'open' && !idempotent)) repeats.push(key);
        calls.set(key, 'open');
        const end = (move) => {
          calls.set(key, move === 'throw' ? 'threw' : 'returned');
          if (move === 'throw') reject(new Error('again'));
          else resolve(key);
        };
        open.push(end);
        signal.addEventListener('abort', () => (open = open.filter((each) => each !== end)));
      }),
  };
  const routine = steps.map(({ step }) => step);
  const routines = { inner: { steps: routine }, outer: { steps: [{ call: 'inner' }] } };
  const config = { runtimes: [{ id: 'agent:test', tools: { work }, routines }] };
  const run = await runRoutine(isNested ? [{ call: 'outer' }] : routine, {
    config,
    waitForTools: false,
    runTimeout: isNested ? '12s' : undefined,
  });
  const cancelChild = async (pick) => {
    const { items } = await run.client.runs.list();
    const child = items.filter(({ parentId }) => parentId)[pick];
    if (child) await run.client.runs.cancel(child.id);
    return run.advance('0s');
  };
  const resumeIfFailed = () =>
    (run.status === 'PARTIAL' || run.status === 'FAILURE') &&
    run.resume({ unknownOutcome: idempotent ? 'retry' : 'skip' });
  const make = async ([move, pick]) => {
    const { concurrency = 3 } = (isNested ? undefined : steps[run.completedSteps]?.step) ?? {};
    expect(open.length).toBeLessThanOrEqual(concurrency);
    if (move === 'crash') return run.crash();
    if (move === 'cancel') return cancelChild(pick);
    if (move === 'resume') return resumeIfFailed();
    if (move === 'wait' || open.length === 0) return run.advance('5s');
    open.splice(pick % open.length, 1)[0](move);
    return run.advance('0s');
  };
  for (const move of moves) await make(move);
  for (let turn = 0; turn < 200 && run.status !== 'SUCCESS'; turn += 1) {
    await resumeIfFailed();
    await make(['return', 0]);
  }
  return { run, calls, repeats };
}

// Each case starts an engine, so the cases are spread over seeds to keep each test short.
const SEEDS = [5, 6, 7, 8];

test.each(SEEDS)(
  'no order of crashes, errors and resumes repeats or omits a call (seed %i)',
  async (seed) => {
    const steps = fc.array(stepArbitrary, { minLength: 1, maxLength: 5 });
    await fc.assert(
      fc.asyncProperty(
        steps,
        fc.array(moveArbitrary, { maxLength: 30, size: 'max' }),
        fc.boolean(),
        async (steps, moves, idempotent) => {
          const { run, calls, repeats } = await play(steps, moves, idempotent);
          expect([run.status, repeats]).toEqual(['SUCCESS', []]);
          expect(calls.size).toBe(steps.reduce((sum, step) => sum + step.calls, 0));
          if (idempotent) expect([...calls.values()].filter((last) => last !== 'returned')).toEqual([]);
        },
      ),
      { seed, numRuns: 50 },
    );
  },
);

test.each(SEEDS)('nor does any order of timeouts and cancels among descendants (seed %i)', async (seed) => {
  const steps = fc.array(stepArbitrary, { minLength: 1, maxLength: 4 });
  const move = fc.oneof(
    moveArbitrary,
    moveArbitrary,
    fc.tuple(fc.constantFrom('cancel', 'resume'), fc.nat(1)),
  );
  await fc.assert(
    fc.asyncProperty(steps, fc.array(move, { maxLength: 20, size: 'max' }), async (steps, moves) => {
      const { run, calls, repeats } = await play(steps, moves, true, true);
      expect([run.status, repeats]).toEqual(['SUCCESS', []]);
      expect([...calls.values()]).toEqual(steps.flatMap((step) => Array(step.calls).fill('returned')));
      expect((await run.client.runs.list()).items.map(({ status }) => status)).toEqual(
        Array(3).fill('SUCCESS'),
      );
    }),
    { seed, numRuns: 15 },
  );
});
