import { expect, test } from 'vitest';
import { RUNTIME, eventually, readAll } from '../support/index.ts';
import { createFleet } from './fleet.ts';

const TASKS = 600;
const STEPS = [0, 1, 2, 3];

test('a rolling restart of all workers in mid-storm repeats nothing and leaves no unknown outcome', async () => {
  // No lease can run out in this test, so every run that moves was handed back.
  const fleet = await createFleet({ lease: '5m' });
  const spawn = () => fleet.spawn({ concurrency: 40, env: { TICKWRIGHT_WORKER_PORT: '0' } });
  const old = await Promise.all([1, 2, 3].map(spawn));
  // Step N lasts until worker N is stopping, so the storm cannot end before the last restart.
  const routine = STEPS.map((step) => ({
    tool: 'charge',
    params: step < old.length ? { until: `stopping-${step}` } : {},
  }));
  const input = { name: 'storm', runtime: RUNTIME, schedule: { cron: fleet.cron }, routine };
  const { items: tasks } = await eventually(() =>
    fleet.engine.tasks.registerBatch({ tasks: Array(TASKS).fill(input) }, { idempotencyKey: 'storm' }),
  );
  await fleet.fire(tasks);

  const caught = [];
  for (const [step, worker] of old.entries()) {
    const isInStep = (call) => call.pid === worker.pid && call.step === step;
    caught.push(await eventually(() => fleet.calls().find(isInStep) ?? false));
    const exit = worker.stop();
    await eventually(async () => (await fetch(`${worker.probesUrl}/readyz`)).status === 503);
    fleet.release(`stopping-${step}`);
    expect(await exit).toBe(0);
    await spawn();
  }

  await eventually(() => fleet.calls().length >= TASKS * STEPS.length, { interval: 200 });
  await eventually(async () => (await fleet.engine.runs.list({ status: 'RUNNING' })).items.length === 0);
  const runs = await readAll(fleet.engine.runs.list);
  expect(runs.map(({ status, outcomeUnknown }) => [status, outcomeUnknown])).toEqual(
    Array(TASKS).fill(['SUCCESS', undefined]),
  );
  const calls = fleet.calls();
  const callsOf = (id) => calls.filter(({ taskId }) => taskId === id);
  expect(tasks.map(({ id }) => callsOf(id).map(({ step }) => step))).toEqual(Array(TASKS).fill(STEPS));
  for (const { taskId, step, pid } of caught) expect(callsOf(taskId)[step + 1].pid).not.toBe(pid);
});
