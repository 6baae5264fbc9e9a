import { expect, test } from 'vitest';
import { outline } from '../support/index.ts';
import { createFleet } from './fleet.ts';

test(
  'a tool that crashes its worker every time fails after three takeovers, and its bystanders finish',
  { timeout: 120_000 },
  async () => {
    const fleet = await createFleet({ lease: '1s' });
    let worker = await fleet.spawn();
    const bystanders = await Promise.all(
      [1, 2, 3, 4].map(() => fleet.register([{ tool: 'sync', params: { until: 'crashed' } }])),
    );
    const crasher = await fleet.register([{ tool: 'sync', params: { crash: true } }]);
    await fleet.fire(bystanders);
    await fleet.called(bystanders.length);
    const run = await fleet.engine.tasks.run(crasher.id);

    for (let crashes = 0; crashes < 3; crashes += 1) {
      expect(await worker.exited).toBeNull();
      // The bystanders cannot finish until they have had two chances to be hit.
      if (crashes === 1) fleet.release('crashed');
      worker = await fleet.spawn();
    }
    expect(await fleet.ended(run)).toMatchObject({
      status: 'FAILURE',
      reason: 'too_many_takeovers',
      outcomeUnknown: true,
    });
    expect(fleet.calls().filter(({ taskId }) => taskId === crasher.id)).toHaveLength(3);
    for (const task of bystanders) expect(outline(await fleet.settled(task))).toEqual(['SUCCESS']);
  },
);
