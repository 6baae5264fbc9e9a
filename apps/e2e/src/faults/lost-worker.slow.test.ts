import { expect, test } from 'vitest';
import { createIdleWorld, eventually, gate, startProxy } from '../support/index.ts';

test('a run whose worker is cut off has no worker once its lease has passed, until another takes it over', async () => {
  const hold = gate({ idempotent: true });
  const world = await createIdleWorld({ hold: hold.tool }, { lease: '1s' });
  const proxy = await startProxy(world.url);
  const task = await world.register([{ tool: 'hold' }]);
  const becomes = (why) => eventually(async () => expect(await world.tasks.why(task.id)).toMatchObject(why));
  await world.makeDue(task);
  await world.start({ redis: proxy.url });
  const { runId } = (await hold.entered()).context;
  expect((await world.engine.runs.get(runId)).workerLost).toBeUndefined();

  proxy.refuse();
  await becomes({ cause: 'no_worker', runId });
  expect(await world.engine.runs.get(runId)).toMatchObject({ status: 'RUNNING', workerLost: true });
  expect((await world.engine.overview.attention()).pools).toMatchObject([
    { cause: 'no_worker', hasWork: true },
  ]);
  await world.start();
  await becomes({ cause: 'running', runId });
  hold.openAll();
});
