import { expect, test, vi } from 'vitest';
import { retire } from '../tasks/task-status.ts';
import { expectTask, saveTask } from '../tasks/task-record.ts';
import { TestPartition } from '../testing/test-partition.ts';

test('large cancelled tasks give way with no read of over 3 MB', () => {
  const store = new TestPartition();
  const routine = [{ tool: 'noop', params: { text: 'x'.repeat(250_000) } }];
  for (let count = 0; count < 40; count += 1)
    store.commit((change, id) => {
      const task = expectTask(change, id);
      retire(change, task, 'cancelled');
      saveTask(change, task);
    }, store.register({ routine }));
  const read = vi.spyOn(store.keyspace, 'read');

  expect(store.makeRoom({ owner: 'user:kim', bytes: 63 * 2 ** 20 })).toBe(true);
  expect(Math.max(...read.mock.results.map(({ value }) => JSON.stringify(value).length))).toBeLessThan(3e6);
});
