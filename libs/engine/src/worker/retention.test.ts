import { expect, test, vi } from 'vitest';
import { TestFleet } from '../testing/test-fleet.ts';
import { applyRetention } from './maintenance.ts';

test('retention deletes hundreds of one-offs in a few round trips, so that it keeps up with a busy fleet', async () => {
  const fleet = new TestFleet({ historyAge: '1h' });
  const worker = await fleet.start({ id: 'agent:test', tools: { greet: { run: () => 'hi' } } });
  const task = { name: 'Once', runtime: 'agent:test', schedule: { at: '1s' }, routine: [{ tool: 'greet' }] };
  await Promise.all(Array.from({ length: 400 }, () => fleet.client.tasks.register(task)));
  await fleet.advance('2s');
  await worker.close();
  await fleet.advance('2h');

  const store = fleet.open('patient');
  await store.ready();
  const read = vi.spyOn(fleet.server.keyspace, 'read');
  await applyRetention(store, 0);
  expect(read.mock.calls.length).toBeLessThan(50);
  expect(fleet.server.keyspace.keys().filter((key) => /row:|history:|tasks/.test(key))).toEqual([]);
});
