import fc from 'fast-check';
import { expect, test } from 'vitest';
import { TestPartition } from '../testing/test-partition.ts';
import { addRow, loadRow, peekRow } from './history.ts';

test('a row keeps its times, before its tick or after it', () => {
  const time = fc.integer({ min: 0, max: 4e12 });
  const keepsTimes = (tick, startedAt, completedAt, stepStart) => {
    const store = new TestPartition();
    const step = { status: 'done', attempts: 1, startedAt: stepStart, completedAt: stepStart + 5 };
    const row = { id: 'a', status: 'SUCCESS', trigger: 'start', tick, totalSteps: 1, startedAt, completedAt };
    store.commit((change) =>
      addRow(change, { owner: 'user:kim' }, { ...row, extra: {}, steps: new Map([['0', step]]) }),
    );
    const loaded = store.commit(loadRow, 'a');
    expect([loaded, loaded.steps.get('0'), store.commit(peekRow, 'a')]).toMatchObject([
      row,
      step,
      { completedAt },
    ]);
  };
  const started = fc.option(time, { nil: undefined });
  fc.assert(fc.property(time, started, time, time, keepsTimes), { seed: 1, examples: [[7, 7, 7, 7]] });
});
