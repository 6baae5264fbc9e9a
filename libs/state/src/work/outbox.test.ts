import { expect, test } from 'vitest';
import { startRun } from '../runs/start-run.ts';
import { ALL, TestPartition } from '../testing/test-partition.ts';

test.each([
  [undefined, 10],
  [100, 10],
  [1000, 1],
])('a hundred starts of a batch of %s make %i jobs', (batchSize, jobs) => {
  const store = new TestPartition();
  const run = { runtime: 'agent:test', pool: 'default', body: {}, batchSize };
  store.commit((change) => {
    for (let index = 0; index < 100; index += 1)
      startRun(change, { ...run, owner: `user:u${index}`, definition: { routine: [], version: '1' } });
  });
  expect(store.commit((change) => change.scored(`${store.keys.outbox}default`, ALL))).toHaveLength(jobs);
});
