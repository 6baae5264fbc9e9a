import { createClient } from '@tickwright/client';
import { expect, test } from 'vitest';
import { ADMIN_KEY, eventually, spawnApi } from '../support/index.ts';
import { samplesIn } from '../telemetry/scrape.ts';
import { createFleet } from './fleet.ts';

const RUNS = 5000;
const CALLERS = 40;

test('runs of one task that overlap, over two APIs and three workers, seldom conflict, though half fail', async ({
  annotate,
}) => {
  const fleet = await createFleet({ lease: '30s' });
  const [apis, workers] = await Promise.all([
    Promise.all([spawnApi(fleet.process), spawnApi(fleet.process)]),
    Promise.all([1, 2, 3].map(() => fleet.spawn({ env: { TICKWRIGHT_WORKER_PORT: '0' } }))),
  ]);
  const task = await fleet.register(
    [{ tool: 'sync', params: { fails: '${{ input.fails }}' }, maxRetries: 0 }],
    { overlap: 'allow' },
  );
  const clients = apis.map(({ url }) => createClient({ url, key: ADMIN_KEY }));

  let started = 0;
  const keepStarting = async (_, caller) => {
    // At its ceiling of open runs the task refuses, and the caller asks again.
    while (started++ < RUNS) {
      const input = { fails: started % 2 === 0 };
      await eventually(() => clients[caller % 2]!.tasks.run(task.id, { input }));
    }
  };
  await Promise.all(Array.from({ length: CALLERS }, keepStarting));
  const scrape = async (url) =>
    samplesIn(
      await (await fetch(`${url}/metrics`, { headers: { authorization: `Bearer ${ADMIN_KEY}` } })).text(),
    );
  await eventually(async () =>
    expect(await scrape(apis[0].url)).toMatchObject({
      'tickwright_runs_total{status="SUCCESS"}': RUNS / 2,
      'tickwright_runs_total{status="FAILURE"}': RUNS / 2,
    }),
  );
  expect(fleet.calls()).toHaveLength(RUNS);

  const samples = await Promise.all(
    [...apis.map(({ url }) => url), ...workers.map(({ probesUrl }) => probesUrl)].map(scrape),
  );
  const [applied, conflicts] = ['applied', 'conflict'].map((result) =>
    samples.reduce((sum, each) => sum + each[`tickwright_commits_total{result="${result}"}`]!, 0),
  );
  await annotate(`${applied} commits were applied, and ${conflicts} met a conflict`);
  expect((applied + conflicts) / applied).toBeLessThan(1.2);
  await eventually(async () => expect(await fleet.history(task)).toHaveLength(100));
}, 180_000);
