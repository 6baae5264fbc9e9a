import { createClient } from '@tickwright/client';
import { HOUR } from '@tickwright/core';
import { createEngine } from '@tickwright/engine';
import { expect, test } from 'vitest';
import { RUNTIME, cleanUpLater, eventually, startProxy } from '../support/index.ts';
import { OTHER_RUNTIME, onEvent, rewake, withHook } from './rig.ts';

const EARLIER = () => new Date(Date.now() - HOUR).toISOString();

test('an event wakes each exact match once, with its payload over theirs', async () => {
  const world = await withHook(undefined, { partitions: 3 });
  const more = { payload: { own: 1, shared: 'own' }, correlation: { chat: 1 } };
  const matches = await Promise.all(
    [1, 2, 3, 4].map((index) => world.schedule(onEvent('k'), { ...more, runtime: `${RUNTIME}:${index}` })),
  );
  for (const trigger of [onEvent('K'), onEvent('k2'), onEvent('k', 'approval2'), onEvent('*')])
    await world.schedule(trigger);

  expect(await world.send('k', { shared: 'event', correlation: 'forged' })).toEqual({ matched: 4 });
  expect(await world.send('k')).toEqual({ matched: 0 });
  await Promise.all(matches.map(world.outcome));
  const payload = { own: 1, shared: 'event', correlation: 'forged' };
  expect(world.calls).toMatchObject(
    Array(4).fill({ correlation: { chat: 1 }, rewake: { cause: 'event', payload } }),
  );
  expect((await world.engine.rewakes.list()).items).toHaveLength(4);
});

test('a stored event counts from `since`, oldest first', async () => {
  const world = await withHook();
  await world.send('k', { n: 1 });
  await world.send('k', { n: 2 });
  const deaf = await world.schedule(onEvent('k'), { timeout: '50ms', payload: { n: 0 } });
  expect(await world.outcome(deaf)).toMatchObject({ status: 'fired', outcome: { cause: 'timeout' } });
  await world.outcome(await world.schedule(onEvent('k'), { since: EARLIER() }));
  expect(world.calls.map(({ rewake }) => rewake!.payload)).toEqual([{ n: 0 }, { n: 1 }]);
});

test('while no worker runs, an event before the timeout wins and one after it does not', async () => {
  const world = await withHook();
  await world.worker.close();
  const [early, late] = [await world.schedule(onEvent('early')), await world.schedule(onEvent('late'))];
  await world.send('early');
  await world.pass(2 * HOUR);
  expect(await world.send('late')).toEqual({ matched: 0 });
  await world.startWorker(world.config);
  expect((await world.outcome(early)).outcome!.cause).toBe('event');
  expect((await world.outcome(late)).outcome!.cause).toBe('timeout');
});

test.each(['before', 'after'])(
  "an event sent %s the wait reaches only its sender's rewakes",
  async (when) => {
    const world = await withHook(undefined, { partitions: 2 });
    const { url, admin } = await world.startApi();
    const clientWith = async (input) => createClient({ url, key: (await admin.keys.create(input)).key });
    const service = await clientWith({ role: 'service', runtimes: [RUNTIME] });
    const alice = await clientWith({ role: 'owner', owner: 'user:alice', runtimes: [RUNTIME] });
    const system = await clientWith({ role: 'owner', owner: 'system:system', runtimes: [RUNTIME] });
    const waiters = {
      alice: ['user:alice', `${RUNTIME}:ws`],
      aliceElsewhere: ['user:alice', OTHER_RUNTIME],
      bob: ['user:bob', RUNTIME],
      system: ['system:system', RUNTIME],
    };
    const senders = [
      [alice, ['alice']],
      [system, ['system']],
      [service.as('user:bob'), ['bob']],
      [service, ['alice', 'bob', 'system']],
      [admin.as('user:alice'), ['alice', 'aliceElsewhere']],
      [admin, ['alice', 'aliceElsewhere', 'bob', 'system']],
    ] as const;

    for (const [index, [sender, reached]] of senders.entries()) {
      const event = { eventType: 'approval', eventKey: `${index}` };
      if (when === 'before') await sender.events.send(event);
      const envelopes = await Promise.all(
        Object.entries(waiters).map(([reason, [owner, runtime]]) =>
          admin
            .as(owner!)
            .rewakes.schedule(
              rewake({ ...onEvent(event.eventKey), fromOwner: true }, { runtime, reason, since: EARLIER() }),
            ),
        ),
      );
      if (when === 'after') expect(await sender.events.send(event)).toEqual({ matched: reached.length });
      await world.pass(2 * HOUR);
      const ended = await Promise.all(envelopes.map(world.outcome));
      expect(ended.filter(({ outcome }) => outcome!.cause === 'event').map(({ reason }) => reason)).toEqual(
        reached,
      );
    }
    for (const sender of [alice, service]) {
      const broadcast = sender.events.send({ eventType: 'a', eventKey: 'b', broadcast: true });
      await expect(broadcast).rejects.toMatchObject({ status: 403, field: 'broadcast' });
    }
  },
);

test('an event with many matches is handed out in pages, also when its sender dies after the first', async () => {
  const world = await withHook(undefined, { partitions: 1 });
  const arm = (key: string) => Promise.all(Array.from({ length: 600 }, () => world.schedule(onEvent(key))));
  await Promise.all([arm('whole'), arm('cut')]);
  expect(await world.send('whole')).toEqual({ matched: 600 });

  const proxy = await startProxy();
  const sender = createEngine({ redis: proxy.url, settings: world.settings, logger: world.logger });
  cleanUpLater(() => sender.close());
  await sender.start();
  void proxy.dropNextReply((words) => words.some((word) => word.includes('"key":"cut"'))).then(proxy.refuse);
  await expect(sender.events.send({ eventType: 'approval', eventKey: 'cut' })).rejects.toMatchObject({
    status: 503,
  });

  await eventually(async () => (await world.engine.rewakes.getQuota(RUNTIME)).pending === 0);
  expect(new Set(world.calls.map(({ rewake }) => rewake!.envelopeId)).size).toBe(1200);
  expect(world.calls).toHaveLength(1200);
});

test("an owner's stored events are capped, and the room comes back with no worker", async () => {
  const world = await withHook(undefined, { ownerEventBytes: 4096, partitions: 2 });
  await world.worker.close();
  const event = { eventType: 'a', eventKey: 'b', payload: { text: 'x'.repeat(1200) } };
  const send = (owner: string) => world.engine.as(owner).events.send(event);
  await Promise.all([send('user:alice'), send('user:alice')]);
  await expect(send('user:alice')).rejects.toMatchObject({
    code: 'quota_exceeded',
    message: expect.stringMatching(/4 KiB/),
  });
  await send('user:bob');
  const tooBig = world.send('k', { text: 'x'.repeat(256 * 1024) });
  await expect(tooBig).rejects.toMatchObject({ code: 'too_large', field: 'payload' });

  for (const key of world.bases.map((base) => `${base}event-expiries`))
    for (const id of await world.redis.zrange(key, '0', '-1')) await world.redis.zadd(key, 0, id);
  await send('user:alice');
});

test('everything expires, except a payload that a fire still needs', async () => {
  const world = await withHook(undefined, { partitions: 2, eventAge: '100ms', rewakeHistoryAge: '100ms' });
  await world.worker.close();
  await world.schedule(onEvent('k'), { id: 'named' });
  await world.schedule({ delay: '0s' }, { runtime: OTHER_RUNTIME });
  await world.engine.rewakes.cancel((await world.schedule(onEvent('other'))).id);
  await world.engine.acceptWebhook({ eventType: 'approval', eventKey: 'k', payload: { kept: true } }, 'key');

  // It serves another pool, so it expires the event and fires nothing.
  await world.startWorker({ runtimes: [{ id: 'agent:idle', pool: 'idle' }] });
  await eventually(async () => !(await world.storedKeys()).some((key) => key.endsWith('event-bytes')));
  await world.startWorker(world.config);
  await world.called(2);
  expect(world.calls.map(({ rewake }) => rewake!.payload)).toContainEqual({ kept: true });
  await eventually(async () => expect(await world.storedKeys()).toEqual([]));
});
