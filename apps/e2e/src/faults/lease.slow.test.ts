import { expect, test } from 'vitest';
import { NOOP, createIdleWorld, eventually, gate, noop, outline } from '../support/index.ts';
import { createFleet } from './fleet.ts';

const wasReplaced = ({ msg }) => msg === 'another worker took this run over';
const stepsBy = (fleet, { pid }) =>
  fleet
    .calls()
    .filter((call) => call.pid === pid)
    .map(({ step }) => step);

test.each([
  ['inside step 1', { until: 'frozen' }, [0, 1]],
  ['just after recording step 1', { freezeAfter: true }, [1]],
])(
  'a worker frozen %s and thawed after a takeover starts nothing and writes nothing',
  async (_name, params, peerSteps) => {
    const fleet = await createFleet({ lease: '1500ms' });
    const frozen = await fleet.spawn();
    const task = await fleet.register([
      { tool: 'sync', params },
      { tool: 'sync', params: { until: 'thawed' } },
    ]);
    await fleet.fire(task);
    await fleet.called();
    if (params.until) frozen.freeze();
    fleet.release('frozen');

    const peer = await fleet.spawn();
    await eventually(() => stepsBy(fleet, peer).includes(1));
    const before = await fleet.history(task);
    frozen.thaw();
    await frozen.waitForLog(wasReplaced);
    expect(await fleet.history(task)).toEqual(before);
    await frozen.stop();

    fleet.release('thawed');
    expect(outline(await fleet.settled(task))).toEqual(['SUCCESS']);
    expect([stepsBy(fleet, frozen), stepsBy(fleet, peer)]).toEqual([[0], peerSteps]);
  },
);

test('on SIGTERM a long step ends once, and a peer runs the rest', async () => {
  const fleet = await createFleet({ lease: '30s' });
  const workers = await Promise.all([1, 2].map(() => fleet.spawn({ env: { TICKWRIGHT_WORKER_PORT: '0' } })));
  const task = await fleet.register([{ tool: 'charge', params: { until: 'draining' } }, { tool: 'charge' }]);
  await fleet.fire(task);
  const { pid } = await fleet.called();
  const [leaving, peer] = workers[0].pid === pid ? workers : workers.reverse();

  const exit = leaving.stop();
  await eventually(async () => (await fetch(`${leaving.probesUrl}/readyz`)).status === 503);
  fleet.release('draining');
  expect(await exit).toBe(0);
  expect(await fleet.settled(task)).toMatchObject([
    { status: 'SUCCESS', steps: [{ attempts: 1 }, { attempts: 1 }] },
  ]);
  expect([stepsBy(fleet, leaving), stepsBy(fleet, peer)]).toEqual([[0], [1]]);
});

test.each([
  [false, { status: 'FAILURE', outcomeUnknown: true }, 1],
  [true, { status: 'SUCCESS' }, 2],
])(
  'a step that outlasts the grace of a shutdown is repeated only if idempotent (%s)',
  async (idempotent, ending, calls) => {
    const hold = gate({ idempotent });
    const world = await createIdleWorld({ hold: hold.tool });
    const worker = await world.start({ settings: { shutdownGrace: '20ms' } });
    const run = await world.tasks.run((await world.register([{ tool: 'hold' }])).id);
    const { context } = await hold.entered();
    await worker.close();
    expect(context.signal.aborted).toBe(true);
    hold.openAll();
    await world.start();
    expect(await world.ended(run)).toMatchObject(ending);
    expect(hold.calls).toHaveLength(calls);
  },
);

test('a tool that never returns times out, and the next tick gets its slot', async () => {
  const stuck = gate();
  const world = await createIdleWorld({ stuck: stuck.tool, noop });
  await world.start({ concurrency: 1 });
  const task = await world.register([{ tool: 'stuck', timeout: '50ms' }]);
  await world.fire(task);
  await world.settled(task);
  await world.tasks.update(task.id, { routine: NOOP });
  await world.fire(task);
  expect(outline(await world.settled(task, 2))).toEqual(['FAILURE timeout', 'SUCCESS']);
});
