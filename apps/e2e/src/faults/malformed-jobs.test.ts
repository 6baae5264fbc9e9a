import { expect, test } from 'vitest';
import { NOOP, createIdleWorld, eventually, noop } from '../support/index.ts';

const ID = 'task_6bc1f0a3d2e41_0';
const malformed = {
  runs: [
    ...[
      ['foo'],
      [''],
      [],
      [1],
      'foo',
      [ID, 'foo'],
      ['run_x_NaN'],
      ['limit__-1'],
      [`${ID}7`],
      ['task_6bc1f0a3d2e41_9'],
      ['key_6bc1f0a3d2e41_0'],
    ].map((subjects) => ({ subjects })),
    { subjects: [ID], turn: 'first' },
    'text',
    [],
  ],
  ticks: [{ due: 'soon' }, { due: 1e300 }, { timetable: {} }, 'text'],
};

test.each(Object.keys(malformed))('a malformed job on the %s queue fails, and work goes on', async (kind) => {
  const world = await createIdleWorld({ noop }, { partitions: 1 });
  await world.start();
  const queue = await world.queue(kind);
  for (const data of malformed[kind]) await queue.add('by hand', data);
  await eventually(async () => expect(await queue.getFailedCount()).toBe(malformed[kind].length));
  for (const { failedReason } of await queue.getFailed())
    expect(failedReason).toContain('did not add this job');
  const task = await world.register(NOOP, { schedule: { at: '50ms' } });
  expect(await world.settled(task)).toMatchObject([{ status: 'SUCCESS' }]);
});
