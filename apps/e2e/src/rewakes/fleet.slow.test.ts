import { setTimeout as sleep } from 'node:timers/promises';
import { createClient } from '@tickwright/client';
import { DAY } from '@tickwright/core';
import { expect, test } from 'vitest';
import { RUNTIME, eventually, spawnApi, spawnWorker } from '../support/index.ts';
import { SECRET, isEnding, onEvent, postSigned, rewake, rewakeWorld } from './rig.ts';

const ROUNDS = 100;
const config = new URL('fleet.config.mjs', import.meta.url);

/** Real processes on one store. */
function fleetOf(settings: Parameters<typeof rewakeWorld>[0] = {}) {
  const world = rewakeWorld(settings);
  const env = {
    ...world.process.env,
    TICKWRIGHT_WEBHOOK_SECRET: SECRET,
  };
  const workers: Awaited<ReturnType<typeof spawnWorker>>[] = [];
  return {
    ...world,
    async addApi() {
      const api = await spawnApi({ ...world.process, env });
      return { ...api, client: createClient({ url: api.url, key: api.adminKey }) };
    },
    async addWorker() {
      const worker = await spawnWorker({ ...world.process, env, config });
      workers.push(worker);
      return worker;
    },
    calls: (id: string) =>
      workers
        .flatMap(({ logs }) => logs.map(({ call }) => call as any))
        .filter((call) => call?.envelopeId === id),
  };
}

test('a delay, a cron and an event rewake fire after every process was killed', async () => {
  const fleet = fleetOf();
  const [api, worker] = await Promise.all([fleet.addApi(), fleet.addWorker()]);
  const { rewakes } = api.client;
  await rewakes.schedule(rewake({ delay: '1h' }, { id: 'delay' }));
  await rewakes.schedule(rewake({ cron: fleet.cron }, { id: 'cron', timeout: '30d' }));
  await rewakes.schedule(rewake(onEvent('k'), { id: 'event', timeout: '30d' }));
  await Promise.all([api.kill(), worker.kill()]);
  await fleet.pass(3 * DAY);

  const [next] = await Promise.all([fleet.addApi(), fleet.addWorker()]);
  const reply = await postSigned(next.url, { eventType: 'approval', eventKey: 'k', payload: { ok: true } });
  expect(reply.body.matched).toBe(1);
  await eventually(async () => {
    const { items } = await next.client.rewakes.list();
    expect(items).toMatchObject([{ id: 'cron', status: 'pending', attempt: 2 }]);
    expect(Date.parse(items[0]!.dueAt!)).toBe(fleet.tick + DAY);
    expect(fleet.calls('delay')).toMatchObject([{ cause: 'delay', attempt: 1 }]);
    expect(fleet.calls('cron')).toMatchObject([{ cause: 'cron', attempt: 1 }]);
    expect(fleet.calls('event')).toMatchObject([{ cause: 'event', payload: { ok: true } }]);
  });
});

test.each(['kill', 'freeze'] as const)(
  'after a %s, only an idempotent hook is called again',
  async (fault) => {
    const fleet = fleetOf();
    const doomed = await fleet.addWorker();
    const ids = ['check', 'repeatable'];
    for (const id of ids)
      await fleet.engine.rewakes.schedule(
        rewake({ delay: '0s' }, { id, hookId: id, payload: { hangIn: doomed.pid } }),
      );
    await eventually(() => ids.every((id) => fleet.calls(id).length === 1));
    await Promise.all([doomed[fault](), fleet.addWorker()]);

    expect(await fleet.outcome({ id: 'check' })).toMatchObject({
      status: 'failed',
      outcome: { outcomeUnknown: true },
    });
    expect(await fleet.outcome({ id: 'repeatable' })).toMatchObject({ status: 'fired', attempt: 1 });
    await eventually(() => expect(ids.map((id) => fleet.calls(id).length)).toEqual([1, 2]));
    expect(await fleet.engine.rewakes.getQuota(RUNTIME)).toMatchObject({ pending: 0 });
    if (fault === 'kill') return;

    const before = await fleet.engine.rewakes.list({ status: 'all' });
    doomed.thaw();
    await eventually(
      () => doomed.logs.filter(({ msg }) => msg?.includes('took this rewake over')).length === 2,
    );
    expect(await fleet.engine.rewakes.list({ status: 'all' })).toEqual(before);
  },
);

test('races over two APIs and two workers end each envelope once', async () => {
  const fleet = fleetOf({ partitions: 2 });
  const [one, two, ...workers] = await Promise.all([
    fleet.addApi(),
    fleet.addApi(),
    fleet.addWorker(),
    fleet.addWorker(),
  ]);
  const activity = await fleet.follow();
  const expectedCalls = new Map<string, number>();
  const wait = (id: string, round: number, more = {}) =>
    one.client.rewakes.schedule(rewake(onEvent(id), { id, runtime: `${RUNTIME}:${round % 4}`, ...more }));
  const send = (eventKey: string) => two.client.events.send({ eventType: 'approval', eventKey });

  // The pauses only shift who comes first; every order must give the same answer.
  async function eventAgainstSchedule(id: string, round: number) {
    const since = new Date(Date.now() - 1000).toISOString();
    await Promise.all([
      sleep(round % 3).then(() => wait(id, round, { since })),
      sleep(round % 5).then(() => send(id)),
    ]);
    expect(await fleet.outcome({ id })).toMatchObject({ status: 'fired', outcome: { cause: 'event' } });
    expectedCalls.set(id, 1);
  }

  async function eventAgainstTimeoutAndCancel(id: string, round: number) {
    await wait(id, round, { timeout: '20ms' });
    const [{ matched }, cancelled] = await Promise.all([
      sleep((round * 7) % 40).then(() => send(id)),
      sleep((round * 11) % 70).then(() => one.client.rewakes.cancel(id)),
    ]);
    const { status, outcome } = await fleet.outcome({ id });
    expect(status).toBe(cancelled.status === 'cancelled' ? 'cancelled' : 'fired');
    if (outcome) expect(outcome.cause).toBe(matched ? 'event' : 'timeout');
    expectedCalls.set(id, outcome ? 1 : 0);
  }

  async function oneKeyAtTwoApis(id: string, round: number) {
    await wait(id, round);
    const event = { eventType: 'approval', eventKey: id };
    const replies = await Promise.all(
      [one, two].map(({ url }) => postSigned(url, event, { 'x-rewake-idempotency-key': id })),
    );
    expect(replies.map(({ body }) => body.idempotentReplay).sort()).toEqual([false, true]);
    expect(replies.map(({ body }) => body.matched)).toEqual([1, 1]);
    await fleet.outcome({ id });
    expectedCalls.set(id, 1);
  }

  const races = [eventAgainstSchedule, eventAgainstTimeoutAndCancel, oneKeyAtTwoApis];
  const lanes = [0, 1].flatMap((first) =>
    races.map(async (race) => {
      for (let round = first; round < ROUNDS; round += 2) await race(`${race.name}-${round}`, round);
    }),
  );
  await Promise.all(lanes);

  await Promise.all(workers.map((worker) => worker.stop()));
  for (const [id, count] of expectedCalls) expect(fleet.calls(id), id).toHaveLength(count);
  await eventually(() =>
    expect(
      activity
        .filter(isEnding)
        .map(({ envelopeId }) => envelopeId)
        .sort(),
    ).toEqual([...expectedCalls.keys()].sort()),
  );
  expect((await fleet.storedKeys()).filter((key) => /:(pending|waits|listeners)\b/.test(key))).toEqual([]);
  for (const base of fleet.bases)
    expect(await fleet.redis.zcard(`${base}event-expiries`)).toBe(races.length * ROUNDS);
});
