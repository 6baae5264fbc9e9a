import { DAY, HOUR, MINUTE } from '@tickwright/core';
import { type HookResult, PermanentError, RetryAfterError } from '@tickwright/runtime';
import { describe, expect, test } from 'vitest';
import { RUNTIME, eventually, recentDaily, startProxy } from '../support/index.ts';
import { isEnding, onEvent, withHook } from './rig.ts';

const daily = () => ({ cron: recentDaily().cron });
const again = (trigger, more = {}): HookResult => ({ rewakes: [{ trigger, reason: 'again', ...more }] });

/** A hook that returns when the test lets it. */
function heldHook() {
  const answers: ((result: HookResult) => void)[] = [];
  return { answers, run: () => new Promise<HookResult>((resolve) => answers.push(resolve)) };
}

describe('a delay', () => {
  test('calls its hook with what was frozen, not early, and publishes the result', async () => {
    const world = await withHook(() => ({ decision: 'allow', feedback: 'tab\there' }));
    const odd = JSON.parse('{"__proto__":[],"n":9007199254740991,"e":{},"s":"작업\\t\\n🙂\\ud800"}');
    const envelope = await world.engine.as('user:alice').rewakes.schedule({
      runtime: `${RUNTIME}:ws-7`,
      hookId: 'check',
      hookEvent: 'preTool',
      toolName: 'deploy',
      toolInput: odd,
      payload: odd,
      correlation: odd,
      trigger: { delay: '150ms' },
      timeout: '1ms',
      reason: 'ask again',
    });
    expect(envelope).toMatchObject({ status: 'pending', attempt: 1, maxAttempts: 3, owner: 'user:alice' });

    const ended = await world.outcome(envelope);
    const [{ rewake, toolInput, correlation, ...context }] = world.calls;
    expect(context).toMatchObject({ owner: 'user:alice', runtimeId: `${RUNTIME}:ws-7`, toolName: 'deploy' });
    expect(rewake).toMatchObject({
      envelopeId: envelope.id,
      attempt: 1,
      cause: 'delay',
      reason: 'ask again',
    });
    const fired = await eventually(() => world.activity.find(isEnding) ?? false);
    for (const value of [toolInput, correlation, rewake!.payload, fired.correlation])
      expect(JSON.stringify(value)).toBe(JSON.stringify(odd));
    expect(Date.parse(ended.endedAt!)).toBeGreaterThanOrEqual(Date.parse(envelope.dueAt!));
    const result = { decision: 'allow', feedback: 'tab\there' };
    expect(ended).toMatchObject({ status: 'fired', outcome: { cause: 'delay', result } });
    expect(fired).toMatchObject({
      type: 'rewake.fired',
      envelopeId: envelope.id,
      owner: 'user:alice',
      result,
    });
  });

  test("gives a postTool hook the tool's result again", async () => {
    const world = await withHook(undefined, { hook: { event: 'postTool' } });
    await world.schedule({ delay: '0s' }, { hookEvent: 'postTool', toolOutput: [null, 'done'] });
    expect(await world.called()).toMatchObject({ event: 'postTool', toolOutput: [null, 'done'] });
  });

  test('far times fire nothing early, also when their jobs are promoted', async () => {
    const world = await withHook();
    const far = await world.schedule({ delay: '60d' });
    const leap = await world.schedule({ cron: '0 0 29 2 *' }, { timeout: '3000d' });
    await world.schedule(onEvent('never'), { timeout: '30d' });
    expect(Date.parse(far.dueAt!) - Date.parse(far.scheduledAt)).toBeCloseTo(60 * DAY, -1);
    expect(leap.dueAt).toMatch(/-02-29T00:00:00/);

    for (const queue of await world.engine.queues()) await queue.promoteJobs();
    await world.outcome(await world.schedule({ delay: '50ms' }));
    expect(world.calls).toHaveLength(1);
    expect((await world.engine.rewakes.list()).items).toHaveLength(3);
  });

  test('a thousand that are due together are read, claimed and settled in groups', async () => {
    const world = await withHook();
    await world.worker.close();
    await Promise.all(Array.from({ length: 1000 }, () => world.schedule({ delay: '1h' })));
    await world.pass(HOUR);
    const proxy = await startProxy();
    let commands = 0;
    void proxy.dropNextReply((words) => {
      if (words.some((word) => /:envelope:rewake_/.test(word))) commands += 1;
      return false;
    });
    await world.startWorker(world.config, { redis: proxy.url });
    await eventually(async () => (await world.engine.rewakes.getQuota(RUNTIME)).pending === 0);
    expect(world.calls).toHaveLength(1000);
    expect(commands).toBeGreaterThanOrEqual(30);
    expect(commands).toBeLessThan(300);
  });

  test('fires although its delayed job was deleted', async () => {
    const world = await withHook();
    await world.worker.close();
    const envelope = await world.schedule({ delay: '200ms' });
    for (const queue of await world.engine.queues()) await queue.drain(true);
    await world.startWorker(world.config);
    expect(await world.outcome(envelope)).toMatchObject({ status: 'fired' });
  });
});

describe('a cron', () => {
  const fires = (world, count) =>
    eventually(() => world.activity.filter(({ type }) => type === 'rewake.fired').length === count);

  test.each([
    ['after maxAttempts fires', { maxAttempts: 2, timeout: '30d' }, {}, 2],
    ['when its hook is done', { maxAttempts: 9, timeout: '30d' }, { done: true }, 1],
    ['at its timeout', { maxAttempts: 9, timeout: '2d12h' }, {}, 2],
  ])('ends %s, and chains nothing', async (_, bounds, result, count) => {
    const world = await withHook(() => ({ ...result, ...again({ delay: '1ms' }) }));
    const envelope = await world.schedule(daily(), bounds);
    for (let fire = 1; fire <= count; fire += 1) {
      await world.pass(DAY);
      await fires(world, fire);
    }
    expect(await world.outcome(envelope)).toMatchObject({
      status: 'fired',
      attempt: count,
      outcome: { cause: 'cron', dropped: [{ reason: 'cron_fire' }] },
    });
    expect(world.calls.map(({ rewake }) => rewake!.attempt)).toEqual([1, 2].slice(0, count));
    expect((await world.engine.rewakes.list()).items).toEqual([]);
  });

  test.each(['cancel', 'replace', 'cancel by hook'])(
    'never returns after a %s during its fire',
    async (how) => {
      const held = heldHook();
      const world = await withHook(held.run);
      await world.schedule(daily(), { id: 'poll', timeout: '30d' });
      await world.pass(DAY);
      await world.called();
      const { rewakes } = world.engine;
      if (how === 'cancel') expect(await rewakes.cancel('poll')).toMatchObject({ status: 'cancelled' });
      else if (how === 'replace') await world.schedule({ delay: '60d' }, { id: 'poll' });
      else await rewakes.cancelByHook({ runtime: RUNTIME, hookId: 'check' });
      const left = how === 'replace' ? [{ id: 'poll', trigger: { delay: '60d' } }] : [];
      expect(await rewakes.getQuota(RUNTIME)).toMatchObject({ pending: left.length });

      held.answers[0]!({});
      const ending = await eventually(() => world.activity.find(isEnding) ?? false);
      expect(ending.type).toBe(how === 'replace' ? 'rewake.replaced' : 'rewake.cancelled');
      expect((await rewakes.list()).items).toMatchObject(left);
      expect(await world.redis.zcard(`${world.bases[0]}timers:default`)).toBe(left.length);
    },
  );
});

describe('a chain', () => {
  test('counts attempts from one start, keeps its slot, and is dropped past maxAttempts with a record', async () => {
    const world = await withHook(
      ({ rewake }) => again({ delay: '1ms' }, { payload: { after: rewake!.attempt } }),
      {
        rewakeQuota: 1,
      },
    );
    const first = await world.schedule({ delay: '0s' }, { correlation: 'chat-1', payload: { first: true } });
    const dropped = await eventually(
      () => world.activity.find(({ type }) => type === 'rewake.dropped') ?? false,
    );
    expect(dropped).toMatchObject({ reason: 'max_attempts', correlation: 'chat-1' });

    const seen = world.calls.map(({ rewake }) => rewake!);
    expect(seen.map(({ attempt, payload }) => [attempt, payload])).toEqual([
      [1, { first: true }],
      [2, { after: 1 }],
      [3, { after: 2 }],
    ]);
    expect(new Set(seen.map(({ envelopeId }) => envelopeId)).size).toBe(3);
    expect(seen.map((each) => each.firstScheduledAt.toISOString())).toEqual(
      Array(3).fill(first.firstScheduledAt),
    );
    expect(await world.outcome(first)).toMatchObject({ chainedId: seen[1]!.envelopeId });
    expect(await world.engine.rewakes.getQuota(RUNTIME)).toMatchObject({ pending: 0 });
  });

  test.each([
    ['one_per_fire', [{ delay: '1h' }, { delay: '2h' }], 1],
    ['chained_cron', [{ cron: '* * * * *' }], 0],
    ['invalid_spec', [{ delay: 5 }], 0],
  ])('records %s', async (reason, triggers: any[], pending) => {
    const world = await withHook(() => ({ rewakes: triggers.map((trigger) => ({ trigger, reason: 'r' })) }));
    const ended = await world.outcome(await world.schedule({ delay: '0s' }));
    expect(ended).toMatchObject({ status: 'fired', outcome: { dropped: [{ reason }] } });
    expect((await world.engine.rewakes.list()).items).toHaveLength(pending);
  });

  test('is cut by a cancel during its fire', async () => {
    const held = heldHook();
    const world = await withHook(held.run);
    const envelope = await world.schedule({ delay: '0s' });
    await world.called();
    expect(await world.engine.rewakes.cancel(envelope.id)).toMatchObject({ status: 'firing' });
    held.answers[0]!(again({ delay: '1h' }));
    expect(await world.outcome(envelope)).toMatchObject({ status: 'fired' });
    expect((await world.engine.rewakes.list()).items).toEqual([]);
  });

  test('never takes an event twice, and loses none that came between two fires', async () => {
    const world = await withHook(() => again(onEvent('k'), { maxAttempts: 9 }));
    await world.worker.close();
    await world.schedule(onEvent('k'));
    expect(await world.send('k', { state: 'pending' })).toEqual({ matched: 1 });
    expect(await world.send('k', { state: 'reviewed' })).toEqual({ matched: 0 });
    await world.startWorker(world.config);
    await eventually(async () => (await world.engine.rewakes.list()).items[0]?.attempt === 3);
    expect(await world.send('k', { state: 'approved' })).toEqual({ matched: 1 });
    await eventually(async () => (await world.engine.rewakes.list()).items[0]?.attempt === 4);
    expect(world.calls.map(({ rewake }) => rewake!.payload.state)).toEqual([
      'pending',
      'reviewed',
      'approved',
    ]);
  });
});

describe('a hook that fails', () => {
  const throwing = (error: Error) => () => Promise.reject(error);
  const hanging = () => new Promise<never>(() => {});

  test.each([
    ['an error is retried three times', throwing(new Error('boom')), {}, 4, undefined],
    ['a permanent one is not', throwing(new PermanentError('boom')), {}, 1, undefined],
    ['a timeout is unknown', hanging, { timeout: '20ms' }, 1, true],
    ['and is repeated when the hook is idempotent', hanging, { timeout: '20ms', idempotent: true }, 4, true],
    ['a result that JSON cannot carry is not repeated', () => ({ updatedOutput: 1n }), {}, 1, true],
  ])('%s', async (_, run, hook, calls, outcomeUnknown) => {
    const world = await withHook(run, { hook, rewakeRetryDelay: '5ms' });
    const envelope = await world.schedule(onEvent('k'));
    await world.send('k', { ok: true });
    const { status, outcome } = await world.outcome(envelope);
    expect([status, outcome!.outcomeUnknown, typeof outcome!.error]).toEqual([
      'failed',
      outcomeUnknown,
      'string',
    ]);
    expect(world.calls.map(({ rewake }) => [rewake!.attempt, rewake!.payload])).toEqual(
      Array(calls).fill([1, { ok: true }]),
    );
    expect(await world.engine.rewakes.getQuota(RUNTIME)).toMatchObject({ pending: 0 });
  });

  test('may say when to try again, and shows its error meanwhile', async () => {
    const world = await withHook(throwing(new RetryAfterError('busy', '2h')));
    const { id } = await world.schedule({ delay: '0s' });
    const waiting = await eventually(async () => {
      const envelope = await world.engine.rewakes.get(id);
      return envelope.outcome !== undefined && envelope;
    });
    expect(waiting).toMatchObject({ status: 'pending', outcome: { error: 'busy' } });
    expect(Date.parse(waiting.dueAt!) - Date.now()).toBeGreaterThan(2 * HOUR - MINUTE);
  });

  test('is unknown when its worker shuts down under it', async () => {
    const world = await withHook(hanging, { shutdownGrace: '50ms' });
    const envelope = await world.schedule({ delay: '0s' });
    const { signal } = await world.called();
    await world.worker.close();
    expect(signal.aborted).toBe(true);
    await world.startWorker(world.config);
    expect(await world.outcome(envelope)).toMatchObject({
      status: 'failed',
      outcome: { outcomeUnknown: true },
    });
    expect(world.calls).toHaveLength(1);
  });
});

describe('a worker that lacks the hook', () => {
  test('hands the fire to a peer that has it, however long that takes', async () => {
    const world = await withHook(undefined, { missingHookWait: '1ms' });
    await world.startWorker({ runtimes: [{ id: RUNTIME }] });
    await world.startWorker({ runtimes: [{ id: 'agent:unrelated' }] });
    const envelopes = await Promise.all(Array.from({ length: 12 }, () => world.schedule({ delay: '0s' })));
    for (const envelope of envelopes)
      expect(await world.outcome(envelope)).toMatchObject({ status: 'fired' });
    expect(world.calls).toHaveLength(12);
  });

  test('drops it with a warning and a record when nobody has', async () => {
    const world = await withHook(undefined, { missingHookWait: '250ms' });
    const ended = await world.outcome(await world.schedule({ delay: '0s' }, { hookId: 'gone' }));
    expect(ended).toMatchObject({ status: 'dropped', outcome: { error: expect.stringContaining('"gone"') } });
    expect(Date.parse(ended.endedAt!) - Date.parse(ended.scheduledAt)).toBeGreaterThanOrEqual(250);
    await eventually(() => world.logs.some(({ msg, level }) => msg === 'rewake dropped' && level === 40));
    await eventually(() => world.activity.some(({ type }) => type === 'rewake.dropped'));
  });
});
