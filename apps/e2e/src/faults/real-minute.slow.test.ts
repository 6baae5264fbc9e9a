import { createClient } from '@tickwright/client';
import { MINUTE, SECOND } from '@tickwright/core';
import { expect, test } from 'vitest';
import { RUNTIME, eventually, spawnApi } from '../support/index.ts';
import { createFleet } from './fleet.ts';

test(
  'a task registered over HTTP is rung by its repeatable job at the minute, and runs once',
  { timeout: 150_000 },
  async () => {
    const fleet = await createFleet({ partitions: 1, lease: '30s' });
    const [api, ...workers] = await Promise.all([
      spawnApi(fleet.process),
      fleet.spawn(),
      fleet.spawn(),
      fleet.spawn(),
    ]);
    const client = createClient({ url: api.url, key: api.adminKey }).as('user:alice');
    // A tick that passes during the registration is rung by a bell of its own.
    await eventually(() => Date.now() % MINUTE < 55 * SECOND);
    const task = await client.tasks.register({
      name: 'Every minute',
      runtime: RUNTIME,
      schedule: { cron: '* * * * *' },
      routine: [{ tool: 'charge' }],
    });
    const tick = Date.parse(task.nextRunAt);
    const ticks = await fleet.queue('ticks');

    await eventually(() => fleet.calls().length > 0, { timeout: MINUTE + 30 * SECOND, interval: 200 });
    const [run] = await fleet.settled(task);
    expect(run).toMatchObject({ status: 'SUCCESS', trigger: 'schedule', scheduledFor: task.nextRunAt });
    expect(Date.parse(run.startedAt)).toBeGreaterThanOrEqual(tick);

    // Only a worker that processed the repeatable job leaves this event, and makes the next minute's job.
    await eventually(async () => {
      const events = await fleet.redis.xrange(ticks.toKey('events'), '-', '+');
      return events.some(
        ([, fields]) => fields.includes('completed') && fields.includes(`repeat:* * * * * UTC:${tick}`),
      );
    });
    expect(await ticks.getJobSchedulers()).toMatchObject([{ key: '* * * * * UTC', next: tick + MINUTE }]);

    await Promise.all(workers.map((worker) => worker.stop()));
    expect(fleet.calls()).toMatchObject([{ taskId: task.id, tick }]);
    expect((await client.tasks.history(task.id)).items).toMatchObject([{ id: run.id }]);
  },
);
