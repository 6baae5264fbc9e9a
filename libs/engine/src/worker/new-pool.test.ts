import { expect, test, vi } from 'vitest';
import { TestFleet } from '../testing/test-fleet.ts';

const runtime = 'agent:test';
const event = { eventType: 'paid', eventKey: 'a' };

test.each([1, 2])(
  'tasks, open runs and rewakes follow their runtime to a new pool (%i partitions)',
  async (partitions) => {
    const fleet = new TestFleet({ partitions });
    const { client } = fleet;
    const look = vi.fn();
    const config = {
      id: runtime,
      tools: { work: { run: () => 1 } },
      hooks: [{ id: 'look', event: 'postTool', matcher: 'other', run: look }],
    };
    const old = await fleet.start(config);
    const register = async (schedule, ...before) =>
      (
        await client.tasks.register({
          name: 'test',
          runtime,
          schedule,
          routine: [...before, { tool: 'work' }],
        })
      ).id;
    const ids = [
      await register({ at: '50s' }),
      await register({ at: '1s' }, { sleep: '40s' }),
      await register({ at: '1s' }, { waitFor: event }),
    ];
    for (let count = 0; count < 120; count += 1) ids.push(await register({ cron: '* * * * *' }));
    for (const trigger of [{ delay: '40s' }, { event: { type: 'paid', key: 'a' } }])
      await client.rewakes.schedule({
        runtime,
        hookId: 'look',
        hookEvent: 'postTool',
        trigger,
        reason: 'test',
      });
    const idle = await register({ at: '1d' });
    await fleet.advance('6s');
    await old.close();
    await client.tasks.run(idle);

    await fleet.start({ ...config, pool: 'heavy' });
    await fleet.advance('10s');
    await client.events.send(event);
    await fleet.advance('50s');
    for (const id of [...ids, idle])
      expect((await client.tasks.history(id)).items).toMatchObject([{ status: 'SUCCESS' }]);
    expect(look).toHaveBeenCalledTimes(2);
    await fleet.advance('1m');
    const { items } = await client.doctor.check();
    expect(items.filter(({ check }) => check === 'overdue')).toMatchObject([{ status: 'ok' }]);
  },
);

test('a tick that came between the two pools still runs', async () => {
  const fleet = new TestFleet();
  const config = { id: runtime, tools: { work: { run: () => 1 } } };
  const old = await fleet.start(config);
  const task = { name: 'test', runtime, schedule: { cron: '1 * * * *' }, routine: [{ tool: 'work' }] };
  const { id } = await fleet.client.tasks.register(task);
  await old.close();
  await fleet.advance('70s');
  await fleet.start({ ...config, pool: 'heavy' });
  await fleet.advance('10s');
  expect((await fleet.client.tasks.history(id)).items).toMatchObject([{ status: 'SUCCESS' }]);
});
