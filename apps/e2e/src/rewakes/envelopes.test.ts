import { createClient } from '@tickwright/client';
import { createEngine } from '@tickwright/engine';
import { describe, expect, test } from 'vitest';
import { RUNTIME, cleanUpLater, eventually, startProxy } from '../support/index.ts';
import { OTHER_RUNTIME, onEvent, rewake, withHook } from './rig.ts';

const LATER = { delay: '1h' };
const idsOf = ({ items }) => items.map(({ id }) => id);

describe('ids', () => {
  test('any text works over HTTP and stays distinct, with several partitions', async () => {
    const world = await withHook(undefined, { partitions: 3 });
    const { admin } = await world.startApi();
    const ids = ['a:b', 'a-b', 'a', '123', 'meta', '{x}', '__proto__', '작업', 'a/b?c#d%20', ' *~'];
    for (const [index, id] of ids.entries())
      await admin.rewakes.schedule(rewake(onEvent(id), { id, reason: id, runtime: `${RUNTIME}:${index}` }));
    expect(idsOf(await admin.rewakes.list()).sort()).toEqual(ids.toSorted());

    for (const id of ids) {
      expect(await admin.rewakes.get(id)).toMatchObject({ id, reason: id, status: 'pending' });
      expect(await world.send(id)).toEqual({ matched: 1 });
      expect(await world.outcome({ id })).toMatchObject({ id, status: 'fired' });
    }
    expect(world.calls.map(({ rewake }) => rewake!.envelopeId)).toEqual(ids);
    for (const [index, id] of ids.entries()) {
      await admin.rewakes.schedule(rewake(LATER, { id, runtime: `${RUNTIME}:${index}` }));
      expect(await admin.rewakes.cancel(id)).toMatchObject({ id, status: 'cancelled' });
    }
    await expect(admin.rewakes.get('a\tsystem:system')).rejects.toMatchObject({ code: 'not_found' });
  });

  test.each(['given', undefined])('the id %s fires again when it is scheduled again', async (given) => {
    const world = await withHook();
    const { id } = await world.schedule(LATER, { id: given });
    for (const count of [1, 2]) {
      await world.schedule({ delay: '1ms' }, { id });
      await world.outcome({ id });
      expect(world.calls).toHaveLength(count);
    }
    expect(idsOf(await world.engine.rewakes.list({ status: 'all' }))).toEqual([id]);
  });

  test('twenty concurrent replacements leave one envelope and one delayed job', async () => {
    const world = await withHook();
    const reads = Array.from({ length: 20 }, async () => {
      await world.schedule(LATER, { id: 'one' });
      return world.engine.rewakes.get('one');
    });
    for (const read of await Promise.all(reads)) expect(read.status).toBe('pending');
    expect(idsOf(await world.engine.rewakes.list({ status: 'all' }))).toEqual(['one']);
    const [, ticks] = await world.engine.queues();
    expect(await ticks!.getDelayedCount()).toBe(1);
  });

  test('filter a list, within what its caller may see', async () => {
    const { engine } = await withHook(undefined, { partitions: 2 });
    const schedule = (owner, id) => engine.as(owner).rewakes.schedule(rewake(LATER, { id }));
    const ownersOf = ({ items }) => items.map(({ owner }) => owner);
    for (const owner of ['user:a', 'user:b']) await schedule(owner, 'same');
    const { id } = await schedule('user:c', undefined);
    await engine.rewakes.cancel(id);

    const first = await engine.rewakes.list({ id: 'same', limit: 1 });
    const second = await engine.rewakes.list({ id: 'same', limit: 1, cursor: first.nextCursor! });
    expect([ownersOf(first), ownersOf(second), second.nextCursor]).toEqual([['user:b'], ['user:a'], null]);
    expect(ownersOf(await engine.as('user:a').rewakes.list({ id: 'same' }))).toEqual(['user:a']);
    expect(ownersOf(await engine.rewakes.list({ id, status: 'all' }))).toEqual(['user:c']);
    expect(ownersOf(await engine.as('user:a').rewakes.list({ id, status: 'all' }))).toEqual([]);
    expect(ownersOf(await engine.rewakes.list({ id }))).toEqual(['user:c']);
    expect(ownersOf(await engine.as('user:a').rewakes.list({ id }))).toEqual([]);
    for (const filter of [{ id, status: 'pending' }, { id: 'sam' }, { id: 'same', runtime: OTHER_RUNTIME }])
      expect(ownersOf(await engine.rewakes.list(filter))).toEqual([]);
  });

  test("never replace another owner's or runtime's envelope", async () => {
    const { engine, schedule } = await withHook(undefined, { partitions: 2 });
    await engine.as('user:alice').rewakes.schedule(rewake(LATER, { id: 'x' }));
    await engine.as('user:bob').rewakes.schedule(rewake(LATER, { id: 'x' }));
    await schedule(LATER, { id: 'x', runtime: OTHER_RUNTIME });
    await expect(engine.rewakes.cancel('x')).rejects.toMatchObject({ code: 'conflict' });
    await engine.rewakes.cancel('x', { runtime: OTHER_RUNTIME });
    await engine.as('user:bob').rewakes.cancel('x');
    expect(await engine.rewakes.get('x')).toMatchObject({ owner: 'user:alice', status: 'pending' });
  });

  test('a lost reply makes no second envelope and no second event', async () => {
    const world = await withHook();
    const proxy = await startProxy();
    const engine = createEngine({ redis: proxy.url, settings: world.settings, logger: world.logger });
    cleanUpLater(() => engine.close());
    const dropReply = (text: string) =>
      proxy.dropNextReply((words) => words.some((word) => word.includes(text)));
    const repeat = <T>(call: () => Promise<T>) => eventually(call);

    const dropped = [dropReply('"key":"lossy"')];
    const envelope = await repeat(() =>
      engine.rewakes.schedule(rewake(onEvent('lossy')), { idempotencyKey: 'a' }),
    );
    dropped.push(dropReply('"key":"lossy"'));
    const event = { eventType: 'approval', eventKey: 'lossy' };
    expect(await repeat(() => engine.events.send(event, { idempotencyKey: 'b' }))).toEqual({ matched: 1 });
    await Promise.all(dropped);
    await world.outcome(envelope);
    expect(idsOf(await world.engine.rewakes.list({ status: 'all' }))).toEqual([envelope.id]);
    expect(await world.redis.zcard(`${world.bases[0]}event-expiries`)).toBe(1);
  });
});

test('the list filters and pages, and cancelling by hook takes only what it names', async () => {
  const { engine, schedule } = await withHook(undefined, { partitions: 2 });
  const many = await Promise.all(
    Array.from({ length: 230 }, (_, index) => schedule(LATER, { runtime: `${RUNTIME}:${index % 2}` })),
  );
  const kept = [
    await schedule(LATER, { hookId: 'other' }),
    await schedule(LATER, { runtime: OTHER_RUNTIME }),
  ];
  const first = await engine.rewakes.list({ runtime: RUNTIME, hookId: 'check', limit: 200 });
  const second = await engine.rewakes.list({ runtime: RUNTIME, hookId: 'check', cursor: first.nextCursor! });
  expect([...idsOf(first), ...idsOf(second)]).toEqual(idsOf({ items: many }).sort().reverse());
  expect((await engine.rewakes.list({ runtime: `${RUNTIME}:1`, limit: 1000 })).items).toHaveLength(115);

  const hook = { runtime: RUNTIME, hookId: 'check' };
  expect(await engine.as('user:alice').rewakes.cancelByHook(hook)).toEqual({ cancelled: 0 });
  expect(await engine.rewakes.cancelByHook({ ...hook, runtime: `${RUNTIME}:0` })).toEqual({ cancelled: 115 });
  expect(await engine.rewakes.cancelByHook(hook)).toEqual({ cancelled: 115 });
  expect(idsOf(await engine.rewakes.list()).sort()).toEqual(idsOf({ items: kept }).sort());
  expect((await engine.rewakes.list({ status: 'cancelled', limit: 1000 })).items).toHaveLength(230);
});

describe('the quota', () => {
  test('is 64 when on, holds under a rush, and lets a replacement through', async () => {
    const { engine, schedule } = await withHook(undefined, { rewakeQuota: 'on' });
    const tries = await Promise.allSettled(
      Array.from({ length: 70 }, (_, id) => schedule(LATER, { id: `${id}` })),
    );
    expect(tries.filter(({ status }) => status === 'fulfilled')).toHaveLength(64);
    await expect(schedule(LATER)).rejects.toMatchObject({
      code: 'quota_exceeded',
      message: expect.stringMatching(/64/),
    });
    await schedule(LATER, { id: '0' });
    await schedule(LATER, { runtime: `${RUNTIME}:own-count` });
    await engine.rewakes.cancel('1');
    await engine.rewakes.cancel('1');
    expect(await engine.rewakes.getQuota(RUNTIME)).toEqual({ runtime: RUNTIME, pending: 63, quota: 64 });
  });

  test('is off by default, and an override is inherited by the longer ids', async () => {
    const world = await withHook(undefined, { partitions: 3 });
    const { rewakes } = (await world.startApi()).admin;
    expect(await rewakes.getQuota(RUNTIME)).toMatchObject({ quota: null });
    await rewakes.setQuota(RUNTIME, { quota: 0 });
    await rewakes.setQuota(`${RUNTIME}:vip`, { quota: 1 });
    for (const runtime of [RUNTIME, `${RUNTIME}:a`, `${RUNTIME}:b`, `${RUNTIME}:c`])
      await expect(world.schedule(LATER, { runtime })).rejects.toMatchObject({ status: 409 });
    await world.schedule(LATER, { runtime: `${RUNTIME}:vip` });
    expect(await rewakes.setQuota(RUNTIME, { quota: null })).toMatchObject({ quota: null });
    await world.schedule(LATER);
  });
});

test('a key reaches only its own owner and runtimes', async () => {
  const world = await withHook();
  const { url, admin } = await world.startApi();
  const clientWith = async (input) => createClient({ url, key: (await admin.keys.create(input)).key });
  const service = await clientWith({ role: 'service', runtimes: [RUNTIME] });
  const alice = await clientWith({ role: 'owner', owner: 'user:alice', runtimes: [RUNTIME] });
  const mine = await service.as('user:alice').rewakes.schedule(rewake(LATER));
  const bobs = await service.as('user:bob').rewakes.schedule(rewake(LATER, { id: 'bobs' }));
  const elsewhere = await admin.as('user:alice').rewakes.schedule(rewake(LATER, { runtime: OTHER_RUNTIME }));

  const refused = [
    [403, () => alice.rewakes.schedule(rewake(LATER))],
    [403, () => service.rewakes.schedule(rewake(LATER, { runtime: OTHER_RUNTIME }))],
    [403, () => service.rewakes.cancelByHook({ runtime: OTHER_RUNTIME, hookId: 'check' })],
    [403, () => service.rewakes.setQuota(RUNTIME, { quota: 1 })],
    [403, () => service.rewakes.getQuota(OTHER_RUNTIME)],
    [404, () => alice.rewakes.get(bobs.id)],
    [404, () => alice.rewakes.cancel(bobs.id)],
    [404, () => alice.rewakes.get(elsewhere.id)],
    [404, () => service.rewakes.cancel(elsewhere.id)],
  ] as const;
  for (const [status, call] of refused) await expect(call(), String(call)).rejects.toMatchObject({ status });
  expect(idsOf(await alice.rewakes.list())).toEqual([mine.id]);
  expect(idsOf(await alice.rewakes.list({ owner: 'user:bob' }))).toEqual([]);
  expect(idsOf(await service.rewakes.list())).toEqual([bobs.id, mine.id]);
});

test('a bad spec gets its answer, and neither stores nor replaces anything', async () => {
  const world = await withHook();
  const { admin } = await world.startApi();
  const kept = await world.schedule(LATER, { id: 'kept' });
  const before = await world.storedKeys();
  const big = { text: 'x'.repeat(2 ** 20) };
  const cases = [
    [{ trigger: {} }, 'invalid_request', 'trigger', /exactly one of/],
    [{ trigger: { delay: '1m', cron: '* * * * *' } }, 'invalid_request', 'trigger', /exactly one of/],
    [{ trigger: { delay: 300 } }, 'invalid_request', 'trigger.delay', /ambiguous/],
    [{ trigger: { dely: '1m' } }, 'invalid_request', 'trigger.dely', /delay/],
    [{ trigger: { delay: '1m', zone: 'UTC' } }, 'invalid_request', 'trigger.zone', /only with cron/],
    [{ trigger: { event: { type: 'a' } } }, 'invalid_request', 'trigger.event.key', /required/],
    [{ trigger: onEvent('a\tb') }, 'invalid_request', 'trigger.event.key', /control/],
    [{ trigger: { cron: '0 0 9 * * *' } }, 'invalid_cron', 'trigger.cron', /6 fields/],
    [{ trigger: { cron: '* * * * *', zone: 'Mars/Base' } }, 'invalid_cron', 'trigger.zone', /Mars/],
    [{ trigger: { cron: world.cron } }, 'invalid_request', 'timeout', /before the cron's first fire/],
    [{ hookEvent: 'onStop' }, 'invalid_request', 'hookEvent', /cannot be called again/],
    [{ maxAttempts: 0 }, 'invalid_request', 'maxAttempts', /1/],
    [{ timeout: '0s' }, 'invalid_request', 'timeout', /longer than/],
    [{ payload: [] }, 'invalid_request', 'payload', /JSON object/],
    [{ id: '..' }, 'invalid_request', 'id', /URL/],
    [{ runtime: 'agent:tset' }, 'unknown_runtime', 'runtime', /agent:test/],
    [{ payload: big }, 'too_large', 'payload', /256 KiB/],
    [{ toolInput: big }, 'too_large', 'toolInput', /1 MiB/],
    [{ correlation: big }, 'too_large', 'correlation', /16 KiB/],
  ] as const;
  for (const [change, code, field, message] of cases) {
    const error = await admin.rewakes
      .schedule(rewake(LATER, { id: 'kept', ...change }))
      .catch((thrown) => thrown);
    expect([error.code, error.field, error.message]).toEqual([code, field, expect.stringMatching(message)]);
  }
  expect(await world.storedKeys()).toEqual(before);
  expect(await admin.rewakes.get('kept')).toEqual(kept);
});
