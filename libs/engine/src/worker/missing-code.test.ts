import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { TestFleet } from '../testing/test-fleet.ts';

const id = 'agent:test';
const tool = { run: () => 1 };

async function register({ client }, routine) {
  const task = { name: 'test', runtime: id, schedule: { at: '1d' }, overlap: 'allow', routine };
  return (await client.tasks.register(task)).id;
}

async function runTwenty(fleet, taskId, wait = '10s') {
  for (let count = 0; count < 20; count += 1) await fleet.client.tasks.run(taskId);
  await fleet.advance(wait);
  return endings(fleet, taskId);
}

async function endings({ client }, taskId) {
  const { items } = await client.tasks.history(taskId);
  return [...new Set(items.map(({ status, reason }) => [status, reason].join(' ').trim()))];
}

test.each([
  ['a step', [{ tool: 'added' }], undefined],
  ['a loop', [{ tool: 'kept' }, { tool: 'added', forEach: '[1, 2, 3]', concurrency: 2 }], undefined],
  ['a branch, under one stated version', [{ parallel: [{ tool: 'kept' }, { tool: 'added' }] }], '1'],
])('an older worker that starts after a newer one leaves it %s', async (_, routine, version) => {
  const fleet = new TestFleet({ missingHookWait: '1ms' });
  await fleet.start({ id, version, tools: { kept: tool, added: tool } });
  const taskId = await register(fleet, routine);
  await fleet.start({ id, version, tools: { kept: tool } });
  expect(await runTwenty(fleet, taskId)).toEqual(['SUCCESS']);
});

test('params that only the newer tool takes go to its worker', async () => {
  const fleet = new TestFleet();
  const taking = (shape) => ({ id, tools: { send: { ...tool, input: z.object(shape) } } });
  const newer = await fleet.start(taking({ to: z.string() }));
  const taskId = await register(fleet, [{ tool: 'send', params: { to: 'kim' } }]);
  await fleet.start(taking({}));
  expect(await runTwenty(fleet, taskId)).toEqual(['SUCCESS']);
  await newer.close();
  expect(await runTwenty(fleet, taskId, '1s')).toEqual(['FAILURE invalid_input', 'SUCCESS']);
});

test('runs wait through a restart of the one worker that has their runtime', async () => {
  const fleet = new TestFleet();
  await fleet.start({ id: 'agent:other' });
  const worker = await fleet.start({ id, tools: { tool } });
  const taskId = await register(fleet, [{ tool: 'tool' }]);
  await worker.close();
  expect(await runTwenty(fleet, taskId)).toEqual(['WAITING missing_code']);
  await fleet.start({ id, tools: { tool } });
  await fleet.advance('20s');
  expect(await endings(fleet, taskId)).toEqual(['SUCCESS']);
});

test('a tool that is gone fails its step after the wait, and holds up no run that does not call it', async () => {
  const fleet = new TestFleet({ missingHookWait: '20s' });
  const kept = { run: vi.fn() };
  const worker = await fleet.start({ id, tools: { kept, gone: tool } });
  const calls = await register(fleet, [{ tool: 'kept' }, { tool: 'gone' }]);
  const skips = await register(fleet, [{ tool: 'gone', if: 'false' }]);
  await worker.close();
  await fleet.start({ id, tools: { kept } });
  expect(await runTwenty(fleet, skips, '1ms')).toEqual(['SUCCESS']);
  expect(await runTwenty(fleet, calls, '19s')).toEqual(['WAITING missing_code']);
  await fleet.advance('7s');
  expect(await endings(fleet, calls)).toEqual(['PARTIAL unknown_tool']);
  expect(kept.run).toHaveBeenCalledTimes(20);
});
