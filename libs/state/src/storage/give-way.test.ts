import { expect, test, vi } from 'vitest';
import { eraseTasks } from '../tasks/end-task.ts';
import { retire } from '../tasks/task-status.ts';
import { expectTask, saveTask } from '../tasks/task-record.ts';
import { TestPartition } from '../testing/test-partition.ts';

const owner = 'user:kim';

test.each([
  ['give way', (store) => store.makeRoom({ owner, bytes: 63 * 2 ** 20 })],
  ['are erased', (store) => store.commit(eraseTasks, { owner, limit: 100 }).hasMore],
])('large cancelled tasks %s with no read of over 3 MB', (_, drop) => {
  const store = new TestPartition();
  const routine = [{ tool: 'noop', params: { text: 'x'.repeat(250_000) } }];
  for (let count = 0; count < 40; count += 1)
    store.commit((change, id) => {
      const task = expectTask(change, id);
      retire(change, task, 'cancelled');
      saveTask(change, task);
    }, store.register({ routine }));
  const read = vi.spyOn(store.keyspace, 'read');

  expect(drop(store)).toBe(true);
  expect(Math.max(...read.mock.results.map(({ value }) => JSON.stringify(value).length))).toBeLessThan(3e6);
});
