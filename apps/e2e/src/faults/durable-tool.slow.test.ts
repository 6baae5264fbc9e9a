import { expect, test } from 'vitest';
import { RUNTIME, configWith, createWorld, eventually } from '../support/index.ts';
import { createFleet } from './fleet.ts';

const NAMES = ['think 0', 'act 0', 'think 1', 'act 1'];

test(
  'a durable tool repeats no finished call after kill -9 at each point of its loop',
  { timeout: 180_000 },
  async () => {
    const fleet = await createFleet({ lease: '1s' });
    const { runs } = fleet.engine;
    let worker = await fleet.spawn();
    for (const name of NAMES)
      for (const diesAt of [`in ${name}`, `after ${name}`]) {
        const run = await runs.start({ runtime: RUNTIME, tool: 'agent', input: { diesAt } });
        expect(await worker.exited).toBeNull();
        worker = await fleet.spawn();
        if (diesAt.startsWith('in act')) {
          expect(await fleet.ended(run)).toMatchObject({ status: 'FAILURE', outcomeUnknown: true });
          await runs.settle(run.id, { step: 0, part: name, outcome: 'done', output: name });
        }
        expect(await fleet.ended(run)).toMatchObject({ status: 'SUCCESS', output: NAMES });
        const made = fleet.calls().flatMap((call) => (call.runId === run.id ? call.name : []));
        // Only a model call that was cut short is made again.
        expect(made).toEqual(
          NAMES.flatMap((each) => (each === name && diesAt.startsWith('in think') ? [each, each] : each)),
        );
      }
  },
);

test('a durable tool keeps its waits and its calls through a rolling deploy that adds a step', async () => {
  const world = createWorld({ lease: '5m' });
  const { runs, approvals, events } = world.engine.as('user:kim');
  const calls = [];
  let endSlowCall;
  const agent = (version) => ({
    durable: true,
    async run(_, ctx) {
      const step = (name, work = () => name) =>
        ctx.step(name, () => (calls.push(`${version} ${name}`), work()));
      if (version === 'new') await step('added');
      ctx.progress({ version });
      const results = await Promise.all([
        step('slow', () => new Promise((resolve) => (endSlowCall = resolve))).then(() => step('next')),
        ctx.approval('ask', { prompt: 'May I?' }).then(({ decision }) => decision),
        ctx.waitFor('paid', { eventType: 'paid', eventKey: 7 }),
      ]);
      ctx.progress({ version, isDone: true });
      return results;
    },
  });
  const old = await world.startWorker(configWith({ agent: agent('old') }), {
    settings: { shutdownGrace: '1m' },
  });
  const run = await runs.start({ runtime: RUNTIME, tool: 'agent' });
  const approvalId = await eventually(
    async () => (endSlowCall && (await runs.get(run.id)).approvalId) ?? false,
  );
  await events.send({ eventType: 'paid', eventKey: '7', payload: { n: 1 } });
  await world.startWorker(configWith({ agent: agent('new') }));
  const closed = old.close();
  endSlowCall();
  await closed;
  await approvals.approve(approvalId, {});
  expect(await world.ended(run)).toMatchObject({
    output: ['next', 'approved', { n: 1 }],
    steps: [{ progress: { version: 'new', isDone: true } }],
  });
  expect(calls).toEqual(['old slow', 'new added', 'new next']);
});
