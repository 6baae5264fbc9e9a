import { DAY, toInstant } from '@tickwright/core';
import { PermanentError } from '@tickwright/runtime';
import { createSchedulingTools } from '@tickwright/mcp/tools';
import { describe, expect, test } from 'vitest';
import { cliFor, fileWith } from '../cli/support.ts';
import { NOOP, RUNTIME, createIdleWorld, eventually, noop, outline, recentDaily } from '../support/index.ts';

const OWNER = 'user:alice';
const echo = { run: ({ text }) => text };
const say = (text) => [{ tool: 'echo', params: { text } }];
const outputsOf = (runs) => runs.map(({ steps }) => steps.at(-1).output);

describe('an update keeps what it does not name', () => {
  const endAt = '2100-01-01T00:00:00.000Z';
  const schedule = { cron: '0 7 29 2 *', timezone: 'Asia/Seoul', endAt, maxRuns: 10, jitter: '5m' };
  const cron = '0 8 29 2 *';
  const timezone = 'Europe/Paris';

  const interfaces = {
    engine: async ({ tasks }, id) => [
      () => tasks.update(id, { schedule: { cron }, retention: { runs: 7 } }),
      () => tasks.update(id, { schedule: { timezone, endAt: null }, retention: { age: null } }),
    ],
    async 'command line and API'(world, id) {
      const { text } = await cliFor(world);
      const file = await fileWith('change.json', '{"schedule": {"endAt": null}}');
      return [
        () => text(`tasks update ${id} --retention {"runs":7} --cron`, cron),
        () => text(`tasks update ${id} --timezone ${timezone} --unset retention.age --file`, file),
      ];
    },
    async 'tools for models'({ engine }, id) {
      const tools = await createSchedulingTools(engine, { owner: OWNER, runtime: RUNTIME });
      const update = (input) =>
        tools.find(({ name }) => name === 'update_scheduled_task').execute({ task_id: id, ...input });
      return [
        () =>
          update({ schedule: { type: 'cron', cron_expression: cron, endAt: null }, retention: { runs: 7 } }),
        () => update({ schedule: { timezone }, clear: ['schedule.endAt', 'retention.age'] }),
      ];
    },
  };

  test.each(Object.keys(interfaces))('through the %s', async (name) => {
    const world = await createIdleWorld();
    const { id } = await world.register(NOOP, { owner: OWNER, schedule, retention: { runs: 5, age: '1d' } });
    const [change, clear] = await interfaces[name](world, id);
    const stored = async () => world.tasks.get(id).then((task) => [task.schedule, task.retention]);
    await change();
    expect(await stored()).toEqual([
      { ...schedule, cron },
      { runs: 7, age: '1d' },
    ]);
    await clear();
    expect(await stored()).toEqual([{ cron, timezone, maxRuns: 10, jitter: '5m' }, { runs: 7 }]);
  });

  test('such as the runs made against maxRuns', async () => {
    const world = await createIdleWorld();
    await world.start();
    const task = await world.register(NOOP, { schedule: { cron: world.cron, maxRuns: 2 } });
    await world.fire(task);
    await world.settled(task);
    await world.tasks.update(task.id, { schedule: { cron: recentDaily(3).cron } });
    await world.fire(task);
    await world.settled(task, 2);
    expect((await world.tasks.get(task.id)).status).toBe('finished');
  });

  test('also where a deploy has added a default since', async () => {
    const world = await createIdleWorld();
    const task = await world.register(NOOP);
    const taskDefaults = { overlap: 'allow', jitter: '1h' };
    await world.startWorker({ runtimes: [{ id: 'agent:next', tools: { noop }, taskDefaults }] });
    const updated = await world.tasks.update(task.id, { runtime: 'agent:next' });
    expect([updated.overlap, updated.schedule]).toEqual(['skip', task.schedule]);
  });
});

describe('a key whose schedule has run out', () => {
  test('refuses another routine, and the way that it names runs it', async () => {
    const world = await createIdleWorld({ echo });
    await world.start();
    const once = { key: 'once', schedule: { at: '10ms' } };
    const task = await world.register(say('first'), once);
    await world.settled(task);
    expect(await world.register(say('first'), once)).toMatchObject({ change: 'unchanged' });
    expect(await world.register(say('first'), { ...once, name: 'Renamed' })).toMatchObject({
      change: 'updated',
    });
    for (const dryRun of [true, false]) {
      await expect(world.register(say('second'), { ...once, dryRun })).rejects.toMatchObject({
        status: 409,
        message: expect.stringMatching(/would never run; .* run it now/),
      });
    }
    expect((await world.tasks.get(task.id)).routine).toEqual(say('first'));

    await world.register(say('second'), { ...once, schedule: { at: 'now' } });
    await world.settled(task, 2);
    await world.tasks.update(task.id, { routine: say('third') });
    await world.tasks.run(task.id);
    const runs = await world.settled(task, 3);
    expect(outputsOf(runs)).toEqual(['first', 'second', 'third']);
  });

  test('refuses it as well when the time passed in a pause', async () => {
    const world = await createIdleWorld({ echo });
    const once = { key: 'once', schedule: { at: 'now' } };
    await world.tasks.pause((await world.register(say('first'), once)).id);
    await expect(world.register(say('second'), once)).rejects.toMatchObject({ status: 409 });
  });
});

describe('a run keeps the definition that it was accepted with', () => {
  test('when it is queued or backfilled', async () => {
    const world = await createIdleWorld({ echo });
    const task = await world.register(say('none'), { overlap: 'queue-all' });
    for (const text of ['m0', 'm1', 'm2', 'm3']) {
      await world.tasks.update(task.id, { routine: say(text) });
      await world.tasks.run(task.id);
    }
    await world.tasks.backfill(task.id, { from: toInstant(world.tick - DAY), to: toInstant(world.tick) });
    await world.tasks.update(task.id, { routine: [...say('later'), ...say('still later')] });
    await world.start();
    const runs = await world.settled(task, 6);
    expect(outputsOf(runs)).toEqual(['m0', 'm1', 'm2', 'm3', 'm3', 'm3']);
    expect(runs.map(({ totalSteps }) => totalSteps)).toEqual([1, 1, 1, 1, 1, 1]);
  });

  test('when it is queued or resumed, and the task has moved to another pool', async () => {
    let isBroken = true;
    const here = { run: () => (isBroken ? Promise.reject(new PermanentError('down')) : 'old pool') };
    const world = await createIdleWorld({ here });
    const task = await world.register([{ tool: 'here' }], { overlap: 'queue-all' });
    const worker = await world.start();
    const failed = await world.ended(await world.tasks.run(task.id));
    await worker.close();
    isBroken = false;
    await world.tasks.run(task.id);
    await world.tasks.run(task.id);
    await world.startWorker({ runtimes: [{ id: 'agent:gpu', pool: 'gpu', tools: { echo } }] });
    await world.tasks.update(task.id, { runtime: 'agent:gpu', routine: say('new pool') });
    await world.engine.runs.resume(failed.id);
    await world.tasks.run(task.id);
    await world.start();
    expect(outputsOf(await world.settled(task, 4))).toEqual(['old pool', 'old pool', 'old pool', 'new pool']);
  });
});

describe('a tick that passes in a pause is skipped, and says so', () => {
  const passed = ({ schedule }) => eventually(() => Date.now() > Date.parse(schedule.at) + 50);

  test.each(['now', '100ms'])('for a paused one-off at %s', async (at) => {
    const world = await createIdleWorld();
    const task = await world.register(NOOP, { schedule: { at: '1h' } });
    await world.tasks.pause(task.id);
    await passed(await world.tasks.update(task.id, { schedule: { at } }));
    expect((await world.tasks.resume(task.id)).status).toBe('finished');
    expect(outline(await world.history(task))).toEqual(['SKIPPED paused']);
    expect(await world.tasks.why(task.id)).toMatchObject({
      cause: 'skipped',
      explanation: expect.stringContaining('paused'),
    });
  });

  test("for an owner's pause that ended before a worker looked", async () => {
    const world = await createIdleWorld();
    await world.engine.owners.pause(OWNER);
    const during = await world.register(NOOP, { owner: OWNER, schedule: { at: '50ms' } });
    await passed(during);
    await world.engine.owners.resume(OWNER);
    const after = await world.register(NOOP, { owner: OWNER, schedule: { at: '50ms' } });
    await world.start();
    expect(outline(await world.settled(during))).toEqual(['SKIPPED owner_paused']);
    expect(outline(await world.settled(after))).toEqual(['SUCCESS']);
  });
});
