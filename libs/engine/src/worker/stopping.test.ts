import { readFileSync } from 'node:fs';
import { resolveSettings, toMillis } from '@tickwright/core';
import { expect, test, vi } from 'vitest';
import { parse } from 'yaml';
import { TestFleet } from '../testing/test-fleet.ts';

async function deployDuring(fleet, call, step, count) {
  const runtime = { id: 'agent:test', tools: { call, next: { run: () => 2 } } };
  const old = await fleet.start(runtime);
  const routine = [{ tool: 'call', ...step }, { tool: 'next' }];
  const task = { name: 'test', runtime: runtime.id, schedule: { at: '1d' }, overlap: 'allow', routine };
  const { id } = await fleet.client.tasks.register(task);
  for (let started = 0; started < count; started += 1) await fleet.client.tasks.run(id);
  await fleet.start(runtime);
  const closed = vi.fn();
  void old.close().then(closed);
  return { closed, runs: async () => (await fleet.client.tasks.history(id)).items };
}

test.each([false, true])('a deploy lets 40 s calls end, once each (idempotent: %s)', async (idempotent) => {
  const fleet = new TestFleet();
  const call = { idempotent, run: vi.fn(() => fleet.sleep('40s')) };
  const { closed, runs } = await deployDuring(fleet, call, {}, 20);
  await fleet.advance('39s');
  expect(closed).not.toHaveBeenCalled();
  await fleet.advance('2s');
  expect(closed).toHaveBeenCalled();
  expect((await runs()).map(({ status }) => status)).toEqual(Array(20).fill('SUCCESS'));
  expect(call.run).toHaveBeenCalledTimes(20);
});

test.each([
  ['its own timeout', {}, '299s', 'timeout'],
  ['the grace', { shutdownGrace: '1m' }, '59s', 'worker_lost'],
])('a call that hangs holds a stopping worker until %s', async (_, settings, almost, reason) => {
  const fleet = new TestFleet(settings);
  const { closed, runs } = await deployDuring(fleet, { run: () => new Promise(() => undefined) }, {}, 1);
  await fleet.advance(almost);
  expect(closed).not.toHaveBeenCalled();
  await fleet.advance('2s');
  expect(closed).toHaveBeenCalled();
  expect(await runs()).toMatchObject([{ reason }]);
});

test('a worker is listed as stopping for as long as its call lasts, and counts for no pool', async () => {
  const fleet = new TestFleet();
  const runtime = { id: 'agent:test', tools: { call: { run: () => fleet.sleep('2m') } } };
  const worker = await fleet.start(runtime);
  const start = () => fleet.client.runs.start({ runtime: runtime.id, tool: 'call' });
  const listed = async () => (await fleet.client.workers.list()).items;
  await start();
  await fleet.advance('1s');
  void worker.close();
  await fleet.advance('100s');
  expect(await listed()).toMatchObject([{ id: worker.id, stopping: true, running: 1 }]);
  expect(await fleet.client.runs.why((await start()).id)).toMatchObject({ cause: 'no_worker' });
  await fleet.advance('20s');
  expect(await listed()).toEqual([]);
});

test('an older worker takes the catalogue from a newer one that is stopping', async () => {
  const fleet = new TestFleet();
  const tools = { call: { run: () => fleet.sleep('2m') } };
  await fleet.startWith({
    config: { runtimes: [{ id: 'agent:test', version: 'old', tools }] },
    pools: ['other'],
  });
  await fleet.advance('1s');
  const newer = await fleet.start({ id: 'agent:test', version: 'new', tools });
  await fleet.client.runs.start({ runtime: 'agent:test', tool: 'call' });
  await fleet.advance('1s');
  void newer.close();
  await fleet.advance('15s');
  expect((await fleet.client.runtimes.list()).items).toMatchObject([{ version: 'old' }]);
});

test('the shipped files outwait the grace, and a blocked event loop', () => {
  const read = (path) => readFileSync(new URL(`../../../../${path}`, import.meta.url), 'utf8');
  const { shutdownGrace, maxStall } = resolveSettings();
  const pod = parse(read('infra/kubernetes/worker.yaml').split('\n---')[0]).spec.template.spec;
  const [, stated] = /SHUTDOWN_GRACE=(\w+)/.exec(read('infra/kubernetes/kustomization.yaml'));
  const { worker } = parse(read('docker-compose.yml'), { merge: true }).services;
  expect(toMillis(stated)).toBe(shutdownGrace);
  expect(pod.terminationGracePeriodSeconds * 1000).toBeGreaterThan(shutdownGrace + 10_000);
  expect(toMillis(worker.stop_grace_period)).toBeGreaterThan(shutdownGrace + 10_000);
  expect(pod.containers[0].livenessProbe.failureThreshold * 10_000).toBeGreaterThan(maxStall);
});
