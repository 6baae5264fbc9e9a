import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { launchCluster } from '../support/cluster.ts';
import { cleanUpLater, eventually, tempFolder } from '../support/index.ts';
import { createFleet } from './fleet.ts';

/** Five calls are under way in one worker when a sixth blocks its event loop. A peer stands by. */
async function blockWorker(env, settings) {
  const fleet = await createFleet({ lease: '2s', ...settings });
  await fleet.spawn({ env });
  const start = async (params) => {
    const task = await fleet.register([{ tool: 'charge', params }]);
    return fleet.engine.tasks.run(task.id);
  };
  const runs = await Promise.all(Array.from({ length: 5 }, () => start({ until: 'over' })));
  await fleet.called(5);
  runs.push(await start({ blocksUntil: 'over' }));
  await fleet.called(6);
  await fleet.spawn();
  const read = () => Promise.all(runs.map(({ id }) => fleet.engine.runs.get(id)));
  return { fleet, runs, read };
}

test.each(['one Redis', 'a Cluster'])(
  'on %s, a tool that blocks the event loop for four leases costs no run its lease',
  async (topology) => {
    const cluster = topology === 'a Cluster' ? await launchCluster(await tempFolder()) : undefined;
    if (cluster) cleanUpLater(cluster.kill);
    const { fleet, runs } = await blockWorker({}, cluster && { url: cluster.url, partitions: 3 });
    await sleep(8000);
    fleet.release('over');
    for (const run of runs) expect(await fleet.ended(run)).toMatchObject({ status: 'SUCCESS' });
    expect(fleet.calls()).toHaveLength(6);
  },
);

test('past the bound its runs are taken over, and their late results settle them', async () => {
  const { fleet, read } = await blockWorker({ TICKWRIGHT_MAX_STALL: '1s' });
  await eventually(async () => (await read()).every(({ reason }) => reason === 'worker_lost'));
  fleet.release('over');
  await eventually(async () => (await read()).every(({ steps }) => steps[0].status === 'done'));
  for (const { id } of await read())
    expect(await fleet.ended(await fleet.engine.runs.resume(id))).toMatchObject({ status: 'SUCCESS' });
  expect(fleet.calls()).toHaveLength(6);
});
