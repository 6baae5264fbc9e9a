import { expect, test } from 'vitest';
import { eventually, outline } from '../support/index.ts';
import { createFleet } from './fleet.ts';

test('a takeover that was offered by a worker whose clock is ahead does not wait for that clock', async () => {
  const fleet = await createFleet({ partitions: 1, lease: '1s' });
  const holder = await fleet.spawn();
  const task = await fleet.register([{ tool: 'sync', params: { until: 'killed' } }]);
  await fleet.fire(task);
  await fleet.called();
  const runs = await fleet.queue('runs');
  await runs.pause();
  await holder.kill();
  fleet.release('killed');

  const offering = await fleet.spawn();
  const offer = await eventually(
    async () => (await runs.getJobs()).find((job) => job?.data.subjects[0].startsWith('run_')) ?? false,
  );
  await offering.kill();
  // The same job as a clock an hour ahead would have stamped it.
  await runs.remove(offer.id);
  await runs.add(offer.name, offer.data, { jobId: offer.id, delay: 50, timestamp: Date.now() + 3_600_000 });
  await runs.resume();

  await fleet.spawn();
  expect(outline(await fleet.settled(task))).toEqual(['SUCCESS']);
});
