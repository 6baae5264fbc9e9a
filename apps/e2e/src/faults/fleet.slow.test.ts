import { isOpen } from '@tickwright/core';
import { expect, test } from 'vitest';
import { RUNTIME, eventually } from '../support/index.ts';
import { createFleet } from './fleet.ts';

const TASKS = 2000;
const TOOLS = ['charge', 'sync'];

// 200 runs stop in their second step and a worker has 80 slots, so each of the three ends up holding at least 40.
const SLOTS = 80;
const isHeld = (index) => index % 20 < 2;

test('2,000 ticks survive one worker killed and one frozen in mid-run', { timeout: 120_000 }, async () => {
  const fleet = await createFleet();
  const [killed, frozen] = await Promise.all([1, 2, 3].map(() => fleet.spawn({ concurrency: SLOTS })));
  const inputs = Array.from({ length: TASKS }, (_, index) => ({
    name: TOOLS[index % 2],
    runtime: RUNTIME,
    schedule: { cron: fleet.cron },
    routine: [{}, isHeld(index) ? { until: 'struck' } : {}, {}].map((params) => ({
      tool: TOOLS[index % 2],
      params,
    })),
  }));
  const tasks = await fleet.registerMany(inputs);
  const toolOf = new Map(tasks.map(({ id, name }) => [id, name]));
  const held = new Set(tasks.filter((_, index) => isHeld(index)).map(({ id }) => id));
  const heldBy = ({ pid }) =>
    fleet.calls().filter((call) => call.pid === pid && call.step === 1 && held.has(call.taskId));
  const holdsBothKinds = (worker) =>
    new Set(heldBy(worker).map(({ taskId }) => toolOf.get(taskId))).size === 2;

  await fleet.fire(tasks);
  await eventually(() => holdsBothKinds(killed) && holdsBothKinds(frozen));
  frozen.freeze();
  await killed.kill();
  const caught = [...heldBy(killed), ...heldBy(frozen)];
  const caughtFrozen = heldBy(frozen);
  fleet.release('struck');

  const everyRun = async () => {
    const runs = [];
    for (let cursor; cursor !== null;) {
      const page = await fleet.engine.runs.list({ limit: 1000, cursor });
      runs.push(...page.items);
      cursor = page.nextCursor;
    }
    return runs;
  };
  for (const { taskId } of caughtFrozen) await fleet.settled({ id: taskId });
  frozen.thaw();
  await frozen.waitForLog(({ msg }) => msg === 'another worker took this run over');
  await eventually(
    async () => {
      const runs = await everyRun();
      return runs.length >= TASKS && !runs.some(({ status }) => isOpen(status));
    },
    { timeout: 60_000, interval: 500 },
  );
  await frozen.stop();

  const runs = await everyRun();
  const runOf = new Map(runs.map((run) => [run.taskId, run]));
  expect([runs.length, runOf.size]).toEqual([TASKS, TASKS]);
  expect(new Set(runs.map(({ scheduledFor }) => Date.parse(scheduledFor)))).toEqual(new Set([fleet.tick]));

  const callsOf = new Map(tasks.map(({ id }) => [id, []]));
  for (const call of fleet.calls()) callsOf.get(call.taskId).push(call);
  for (const [id, calls] of callsOf) {
    const run = runOf.get(id);
    const steps = calls.map(({ step }) => step);
    expect(calls.filter(({ key, step }) => key !== `${run.executionId}:${step}`)).toEqual([]);
    if (toolOf.get(id) === 'sync') expect([run.status, new Set(steps).size]).toEqual(['SUCCESS', 3]);
    else if (run.status === 'SUCCESS') expect(steps).toEqual([0, 1, 2]);
    else {
      expect([run.reason, steps]).toEqual(['worker_lost', [0, 1, 2].slice(0, steps.length)]);
      // Only the worker that thawed can have settled its call with a late result.
      if (!run.outcomeUnknown) {
        const step = (await fleet.engine.runs.get(run.id)).steps[steps.length - 1];
        expect([calls.at(-1).pid, step.status]).toEqual([frozen.pid, 'done']);
      }
    }
  }
  for (const { taskId, pid } of caught) {
    const later = callsOf.get(taskId).slice(2);
    if (toolOf.get(taskId) === 'charge') expect([runOf.get(taskId).status, later]).toEqual(['PARTIAL', []]);
    else expect(later.filter((call) => call.pid !== pid && call.step > 0)).toEqual(later);
  }
});
