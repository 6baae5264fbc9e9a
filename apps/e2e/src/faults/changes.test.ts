import { readFileSync } from 'node:fs';
import { createClient } from '@tickwright/client';
import { DAY, MINUTE, toInstant } from '@tickwright/core';
import { describe, expect, test } from 'vitest';
import { NOOP, createIdleWorld, eventually, gate, noop, outline, spawnApi } from '../support/index.ts';

describe('changes', () => {
  test('a daily task that becomes minutely owes no minute from before', async () => {
    const world = await createIdleWorld({ noop }, { partitions: 1 });
    const task = await world.register(NOOP);
    await world.passDays(0.5);
    const { nextRunAt, updatedAt } = await world.tasks.update(task.id, { schedule: { cron: '* * * * *' } });
    expect(Date.parse(nextRunAt)).toBe((Math.floor(Date.parse(updatedAt) / MINUTE) + 1) * MINUTE);
    // The daily tick that was due and unanswered is on record.
    expect(await world.history(task)).toMatchObject([
      { status: 'SKIPPED', reason: 'schedule_changed', count: 1, scheduledFor: toInstant(world.tick) },
    ]);
    await eventually(async () =>
      expect(await (await world.queue('ticks')).getJobSchedulers()).toMatchObject([{ key: '* * * * * UTC' }]),
    );
  });

  test('a task that is resumed after a week runs nothing from it', async () => {
    const world = await createIdleWorld();
    const task = await world.register(NOOP, { catchUp: 'all' });
    await world.tasks.pause(task.id);
    await world.passDays(7);
    expect((await world.tasks.resume(task.id)).nextRunAt).toBe(toInstant(world.tick + DAY));
    await world.passDays(1);
    await world.start();
    expect(outline(await world.settled(task, 2))).toEqual(['SKIPPED paused x7', 'SUCCESS']);
  });

  test.each([
    ['skip', ['SUCCESS', 'SKIPPED overlap']],
    ['queue', ['SUCCESS', 'SUCCESS']],
  ])(
    'a tick that is still in the queue at a run-now gets its own answer under overlap %s',
    async (overlap, rows) => {
      const hold = gate();
      const world = await createIdleWorld({ hold: hold.tool }, { partitions: 1 });
      const task = await world.register([{ tool: 'hold' }], { overlap });
      const runs = await world.queue('runs');
      await runs.pause();
      await world.passDays(1);
      await world.start();
      await eventually(async () => (await runs.count()) === 1);
      await world.tasks.run(task.id);
      await runs.resume();
      await eventually(async () => (await world.history(task)).length === 2);
      hold.openAll();
      const history = await world.settled(task, 2);
      expect(outline(history)).toEqual(rows);
      expect(history).toMatchObject([
        { trigger: 'manual' },
        { trigger: 'schedule', scheduledFor: toInstant(world.tick) },
      ]);
    },
  );
});

test('three ticks of downtime give one late run that sees its tick, and one row for two missed', async () => {
  const world = await createIdleWorld({ when: { run: (_input, { scheduledFor }) => scheduledFor } });
  const task = await world.register([{ tool: 'when' }]);
  await world.passDays(3);
  await world.start();
  expect(await world.settled(task, 2)).toMatchObject([
    {
      status: 'MISSED',
      count: 2,
      firstScheduledFor: toInstant(world.tick - 2 * DAY),
      scheduledFor: toInstant(world.tick - DAY),
    },
    { status: 'SUCCESS', steps: [{ output: toInstant(world.tick) }] },
  ]);
});

test("an API in Sydney gives every cron case's answers, and next year's date for a day whose tick has passed", async () => {
  const world = await createIdleWorld();
  const api = await spawnApi({ ...world.process, env: { TZ: 'Australia/Sydney' } });
  const client = createClient({ url: api.url, key: api.adminKey });
  const cases = JSON.parse(
    readFileSync(new URL('../../../../libs/core/src/cron/cases.json', import.meta.url), 'utf8'),
  );
  for (const { why, fires, ...input } of cases.next)
    expect((await client.cron.preview({ ...input, count: 5 })).fires, why).toEqual(fires);

  const passed = new Date(world.tick);
  const cron = `${passed.getUTCMinutes()} ${passed.getUTCHours()} ${passed.getUTCDate()} ${passed.getUTCMonth() + 1} *`;
  const { nextRunAt, schedule } = await client.tasks.register({
    name: 'Yearly',
    runtime: 'agent:test',
    schedule: { cron },
    routine: NOOP,
  });
  expect(schedule.timezone).toBe('UTC');
  expect(nextRunAt.slice(4)).toBe(passed.toISOString().slice(4));
  expect(parseInt(nextRunAt)).toBeGreaterThan(passed.getUTCFullYear());
});
