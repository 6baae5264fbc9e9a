import { createClient } from '@tickwright/client';
import { toInstant } from '@tickwright/core';
import { describe, expect, test } from 'vitest';
import { RUNTIME, eventually } from '../support/index.ts';
import { onEvent, rewake, rewakeWorld } from './rig.ts';

const OWNER = 'user:alice';
const event = (by) => ({ eventType: 'approval', eventKey: 'deploy-42', payload: { by } });

async function start() {
  const world = rewakeWorld();
  const hooks = [
    {
      id: 'check',
      event: 'preTool',
      matcher: 'deploy',
      run: ({ rewake }) => ({ feedback: rewake.payload.by }),
    },
  ];
  const tools = { approve: { run: (_input, { tickwright }) => tickwright.events.send(event('owner')) } };
  await world.startWorker({ runtimes: [{ id: RUNTIME, hooks, tools }] });
  const service = world.engine.as(OWNER);
  const since = toInstant(Date.now() - 1000);
  return {
    ...world,
    service,
    wait: (more = {}) => service.rewakes.schedule(rewake({ ...onEvent('deploy-42'), ...more }, { since })),
    wokenBy: async (envelope) => (await world.outcome(envelope)).outcome.result.feedback,
  };
}

const senders = {
  async "an owner's key"(world) {
    const { url, admin } = await world.startApi();
    const { key } = await admin.keys.create({ role: 'owner', owner: OWNER, runtimes: [RUNTIME] });
    return createClient({ url, key }).events.send(event('owner'));
  },
  async 'a tool that acts as the owner'(world) {
    const task = await world.register([{ tool: 'approve' }], { owner: OWNER });
    return (await world.ended(await world.engine.tasks.run(task.id))).steps[0].output;
  },
};

describe.each(Object.entries(senders))('an event from %s', (_name, send) => {
  test('wakes only the rewakes that say fromOwner, whether they began before it or after', async () => {
    const world = await start();
    const guarded = [await world.wait(), await world.wait({ fromOwner: false })];
    const open = [await world.wait({ fromOwner: true })];
    expect(await send(world)).toEqual({ matched: 1 });
    guarded.push(await world.wait());
    open.push(await world.wait({ fromOwner: true }));
    expect(await Promise.all(open.map(world.wokenBy))).toEqual(['owner', 'owner']);

    expect(await world.service.events.send(event('service'))).toEqual({ matched: 3 });
    guarded.push(await world.wait());
    expect(await Promise.all(guarded.map(world.wokenBy))).toEqual(Array(4).fill('service'));
  });
});

test("a routine's wait takes its owner's event, early or late", async () => {
  const world = await start();
  const waitFor = { waitFor: { eventType: 'approval', eventKey: 'deploy-42' } };
  const task = await world.register([{ tool: 'approve' }, waitFor, waitFor], { owner: OWNER });
  const run = await world.engine.tasks.run(task.id);
  await eventually(async () => (await world.engine.runs.get(run.id)).completedSteps === 2);
  await senders["an owner's key"](world);
  expect((await world.ended(run)).status).toBe('SUCCESS');
});

test('fromOwner goes only with an event', async () => {
  const world = await start();
  await expect(world.service.rewakes.schedule(rewake({ delay: '1m', fromOwner: true }))).rejects.toThrow(
    'goes only with event',
  );
});
