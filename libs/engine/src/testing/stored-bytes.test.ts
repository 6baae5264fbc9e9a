import { PermanentError } from '@tickwright/runtime';
import { describe, expect, test } from 'vitest';
import { runRoutine } from './run-routine.ts';
import { startTestEngine } from './stage.ts';

const [KIB, MIB] = [2 ** 10, 2 ** 20];
const [runtime, owner] = ['agent:test', 'user:kim'];
const tools = {
  noop: { run: () => null },
  text: { run: ({ bytes }) => 'x'.repeat(bytes) },
  list: { run: ({ count }) => Array(count).fill(0) },
  fail: { run: () => Promise.reject(new PermanentError('e'.repeat(2000))) },
};
const text = (bytes) => ({ tool: 'text', params: { bytes } });
const holding = (bytes) => [{ tool: 'noop', params: { pad: 'x'.repeat(bytes) } }];
const refusal = (part) => ({ code: 'quota_exceeded', message: expect.stringContaining(part) });

async function setUp(settings = {}) {
  const engine = await startTestEngine({ tools, settings, now: '2030-01-01T00:00:30Z' });
  const kim = engine.client.as(owner);
  return {
    engine,
    kim,
    stored: async () => (await kim.owners.get(owner)).storage,
    register: (routine, more = {}) =>
      kim.tasks.register({ name: 'a', runtime, routine, schedule: { cron: '* * * * *' }, ...more }),
    history: async ({ id }) => (await kim.tasks.history(id, { limit: 1000 })).items,
  };
}

describe("an owner's stored bytes", () => {
  test('stay within the quota while large tasks are registered and cancelled, oldest going first', async () => {
    const { kim, register, stored } = await setUp({ storageQuota: 4 * MIB });
    const ids = [];
    while (ids.length < 50) {
      ids.push((await register(holding(250_000))).id);
      await kim.tasks.cancel(ids.at(-1));
      expect((await stored()).bytes).toBeLessThanOrEqual(4 * MIB);
    }
    const kept = (await kim.tasks.list({ status: 'cancelled' })).items.map(({ id }) => id).sort();
    expect(kept.length).toBeGreaterThanOrEqual(14);
    expect(kept).toEqual(ids.slice(-kept.length));
  });

  test('refuse each kind of new work once no history is left, and say what holds them', async () => {
    const { engine, kim, register, stored } = await setUp();
    const task = await register(holding(100 * KIB));
    await engine.client.owners.update(owner, { storageQuota: (await stored()).bytes });
    const before = await stored();
    const rewake = { runtime, hookId: 'a', hookEvent: 'postTool', reason: 'a', trigger: { delay: '1h' } };

    for (const attempt of [
      () => register(holding(1)),
      () => kim.tasks.update(task.id, { routine: holding(101 * KIB) }),
      () => kim.tasks.run(task.id),
      () => kim.runs.start({ runtime, tool: 'noop' }),
      () => kim.events.send({ eventType: 'a', eventKey: 'b' }),
      () => engine.client.as(owner).rewakes.schedule(rewake),
    ])
      await expect(attempt()).rejects.toMatchObject(refusal('102 KiB in tasks; cancel tasks'));
    expect(await stored()).toEqual(before);

    await kim.tasks.update(task.id, { retention: { runs: 1 } });
    await engine.client.as('user:lee').runs.start({ runtime, tool: 'noop' });
    await engine.client.runs.start({ runtime, tool: 'noop' });
    await kim.tasks.cancel(task.id);
    await register(holding(50 * KIB));
  });

  test('give way down to the newest ten rows, and then skip ticks until there is room', async () => {
    const { engine, register, history } = await setUp();
    const task = await register([text(4000)]);
    await engine.advance('30m');
    const all = await history(task);
    expect(all).toHaveLength(30);

    await engine.client.owners.update(owner, { storageQuota: 80 * KIB });
    await engine.advance('10m');
    const rows = await history(task);
    expect(rows.length).toBeGreaterThan(10);
    expect(rows.length).toBeLessThan(20);
    expect(new Set(rows.map(({ status }) => status))).toEqual(new Set(['SUCCESS']));

    await engine.client.owners.update(owner, { storageQuota: 20 * KIB });
    await engine.advance('3m');
    const [skipped, ...kept] = await history(task);
    expect(skipped).toMatchObject({ status: 'SKIPPED', reason: 'quota_exceeded', count: 3 });
    expect(kept).toEqual(rows.slice(0, 9));

    await engine.client.owners.update(owner, { storageQuota: null });
    await engine.advance('1m');
    expect((await history(task))[0].status).toBe('SUCCESS');
  });

  test('keep the history when what is asked for could never fit', async () => {
    const { engine, register, history } = await setUp({ storageQuota: 100 * KIB });
    const task = await register([text(10)]);
    await engine.advance('20m');
    await expect(register(holding(200 * KIB))).rejects.toMatchObject(refusal('quota of 100 KiB'));
    expect(await history(task)).toHaveLength(20);
  });

  test.each([
    ['a wait', [text(100 * KIB), { sleep: '1h' }]],
    ['a call', [text(100 * KIB), { tool: 'noop' }, { sleep: '1h' }]],
  ])('bound the runs that were accepted while there was room, before %s', async (_name, routine) => {
    const { engine, kim, stored } = await setUp({ storageQuota: MIB });
    await kim.runs.startBatch({ runs: Array(40).fill({ runtime, routine, at: '1m' }) });
    await engine.advance('1m');

    expect((await stored()).bytes).toBeLessThan(1.6 * MIB);
    const { items } = await kim.runs.list({ limit: 100 });
    const [waiting, ended] = [true, false].map((is) =>
      items.filter(({ status }) => (status === 'WAITING') === is),
    );
    expect(waiting.length).toBeGreaterThanOrEqual(13);
    expect(await kim.runs.get(ended[0].id)).toMatchObject({
      status: 'FAILURE',
      reason: 'quota_exceeded',
      steps: expect.arrayContaining([expect.objectContaining({ status: 'unknown' })]),
    });
  });

  test('let the whole outputs of ended runs give way as further runs end', async () => {
    const { engine, kim, stored } = await setUp({ storageQuota: MIB });
    const { items } = await kim.runs.startBatch({
      runs: Array(40).fill({ runtime, routine: [text(100 * KIB)] }),
    });
    await engine.advance('0s');
    expect((await stored()).bytes).toBeLessThan(1.6 * MIB);
    expect((await kim.runs.get(items.at(-1).id)).output).toHaveLength(100 * KIB);
  });

  test('count idempotency keys until they expire, and never stop a cancel', async () => {
    const { engine, kim, register, stored } = await setUp({ storageQuota: 8 * KIB });
    const task = await register(holding(1));
    for (let count = 0; count < 200; count += 1)
      await kim.tasks.pause(task.id, {}, { idempotencyKey: `key ${count}` });
    expect((await stored()).byKind.requests).toBeGreaterThan(8 * KIB);
    expect((await stored()).bytes).toBeLessThan(13 * KIB);
    await expect(register(holding(1))).rejects.toMatchObject(refusal('in idempotency keys'));
    expect((await kim.tasks.cancel(task.id, {}, { idempotencyKey: 'last' })).status).toBe('cancelled');

    await engine.advance('62m');
    expect((await stored()).byKind.requests).toBe(0);
  });

  test.each([
    ['a step', (pad) => ({ routine: [{ tool: 'noop', retryDelay: `1s${pad}`, timeout: `${pad}1s` }] })],
    ['a sleep', (pad) => ({ routine: [{ sleep: `1s${pad}` }] })],
    ['a wait', (pad) => ({ routine: [{ waitFor: { eventType: 'a', eventKey: 'b', timeout: `1s${pad}` } }] })],
    ['the policies', (pad) => ({ catchUpWindow: `1h${pad}`, retention: { age: `1h${pad}` } })],
    ['a jitter', (pad) => ({ schedule: { cron: '0 * * * *', jitter: `1s${pad}` } })],
    ['a cron', (pad) => ({ schedule: { cron: `0 *${pad}* * *` } })],
    ['a zone', (pad) => ({ schedule: { cron: '0 * * * *', timezone: `UTC${pad}` } })],
    ['a one-off', (pad) => ({ schedule: { at: `1h${pad}` } })],
    [
      'an instant',
      (pad) => ({ schedule: { cron: '0 * * * *', endAt: `2031-01-01T00:00:00.${'0'.repeat(pad.length)}Z` } }),
    ],
    ['an id', (pad) => ({ routine: [{ tool: 'noop', id: `a${pad}` }] })],
    ['a description', (pad) => ({ description: `a${pad}` })],
  ])('take no padding in %s', async (_name, padded) => {
    const { register, stored } = await setUp();
    await register(holding(1), padded(' '.repeat(MIB))).catch((error) =>
      expect(error.status).toBeLessThan(500),
    );
    expect((await stored()).bytes).toBeLessThan(3 * KIB);
  });
});

describe("a run's limit of bytes", () => {
  const loops = (count, step) => [
    { id: 'all', tool: 'list', params: { count: 1000 } },
    ...Array(count).fill({ forEach: 'steps.all', ...step }),
  ];

  test.each([
    ['errors', loops(50, { tool: 'fail', onItemError: 'continue', concurrency: 10 })],
    ['skipped items', loops(50, { tool: 'noop', if: 'item > 0' })],
  ])('counts %s', async (_name, routine) => {
    const run = await runRoutine(routine, { tools, settings: { maxRunBytes: 256 * KIB } });
    expect(run).toMatchObject({ status: 'PARTIAL', reason: 'run_too_large' });
    expect(JSON.stringify(run.steps).length).toBeLessThan(512 * KIB);
  });

  test('counts the errors of children', async () => {
    const config = { runtimes: [{ id: runtime, tools, routines: { child: { steps: [{ tool: 'fail' }] } } }] };
    const routine = loops(1, { call: 'child', onItemError: 'continue', concurrency: 10 });
    const run = await runRoutine(routine, { config, settings: { maxRunBytes: 256 * KIB } });
    expect(run).toMatchObject({ status: 'PARTIAL', reason: 'run_too_large' });
    expect(JSON.stringify(run.steps).length).toBeLessThan(512 * KIB);
  });

  const repeating = (times, template) => [
    { id: 'all', tool: 'list', params: { count: 20 } },
    { id: 'big', ...text(60_000) },
    { tool: 'take', forEach: 'steps.all', concurrency: 20, params: { copies: Array(times).fill(template) } },
  ];

  test.each(['${{ steps.big }}', '<${{ steps.big }}>', '${{ [steps.big] }}', '$step.1.result'])(
    'refuses params that repeat an output as %s, and holds back items while others fill the limit',
    async (template) => {
      let [open, most, calls] = [0, 0, 0];
      const take = async () => {
        calls += 1;
        most = Math.max(most, (open += 1));
        await Promise.resolve();
        open -= 1;
      };
      const options = { tools: { ...tools, take: { run: take } } };
      const refused = await runRoutine(repeating(100, template), options);
      expect([refused.reason, calls]).toEqual(['invalid_input', 0]);
      expect(refused.error).toContain('over 4 MiB');

      expect((await runRoutine(repeating(25, template), options)).status).toBe('SUCCESS');
      expect([calls, most]).toEqual([20, 3]);
    },
  );
});
