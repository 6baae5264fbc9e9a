import { copyEvent } from '@tickwright/state';
import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { startTestEngine } from './stage.ts';

const now = '2030-01-01T00:30:00Z';
const tools = { echo: { run: ({ value }) => value } };
const echo = (value) => ({ tool: 'echo', params: { value } });

async function withTask(fields, options = {}) {
  const engine = await startTestEngine({ now, tools, ...options });
  const { tasks } = engine.client.as('user:test');
  const register = (more) =>
    tasks.register({
      name: 'react',
      runtime: 'agent:test',
      routine: [echo('${{ input }}')],
      ...fields,
      ...more,
    });
  const task = await register();
  const push = (eventKey, payload) => engine.send({ eventType: 'push', eventKey, payload });
  const history = async ({ id } = task) => (await tasks.history(id, { limit: 100 })).items.reverse();
  return { engine, tasks, task, register, push, history };
}
const outline = (runs) =>
  runs.map(({ status, reason, count }) => [status, reason, count].filter(Boolean).join(' '));

test('an event starts a run with its payload as data, whatever overlap says', async () => {
  const routine = [{ sleep: '1m' }, echo('${{ [run.trigger, event.type, event.key, input.text] }}')];
  const { engine, push, history } = await withTask({ on: { eventType: 'push' }, routine });
  await push('a', { text: '${{ 1 }}' });
  await push('a', { text: 'two' });
  await engine.send({ eventType: 'other', eventKey: 'a' });
  await engine.advance('1m');
  expect((await history()).map(({ output }) => output)).toEqual([
    ['event', 'push', 'a', '${{ 1 }}'],
    ['event', 'push', 'a', 'two'],
  ]);
});

test("an event reaches only its owner's tasks, on its key's runtimes, unless it is a broadcast", async () => {
  const { engine, history } = await withTask({ on: { eventType: 'push', eventKey: 'a' } });
  const event = { eventType: 'push', eventKey: 'a' };
  const matched = async (client, more) => (await client.events.send({ ...event, ...more })).matched;
  const { client } = engine;
  const elsewhere = engine.clientOf({ role: 'service', owner: 'user:test', runtimes: ['agent:other'] });
  for (const sender of [client, client.as('user:kim'), elsewhere]) expect(await matched(sender)).toBe(0);
  expect(await matched(client.as('user:test'), { eventKey: 'b' })).toBe(0);
  expect(await matched(client, { broadcast: true })).toBe(1);
  expect(await history()).toHaveLength(1);
});

test('a false filter leaves nothing, and every other reason for no run leaves a row', async () => {
  const { engine, tasks, task, push, history } = await withTask(
    { on: { eventType: 'push', if: 'input.n > 0' }, routine: [{ sleep: '1h' }] },
    { settings: { maxEventRuns: 1 } },
  );
  await push('a', { n: 0 });
  await push('a', {});
  await tasks.pause(task.id);
  for (const n of [1, 0, 1]) await push('a', { n });
  await tasks.resume(task.id);
  await engine.client.owners.pause('user:test');
  await push('a', { n: 1 });
  await engine.client.owners.resume('user:test');
  for (const n of [1, 1]) await push('a', { n });
  const rows = await history();
  expect(outline(rows)).toEqual([
    'SKIPPED invalid_expression 1',
    'SKIPPED paused 2',
    'SKIPPED owner_paused 1',
    'WAITING sleep',
    'SKIPPED queue_full 1',
  ]);
  expect(rows[0]).toMatchObject({ trigger: 'event', error: expect.stringMatching(/^on\.if: .*No such key/) });
  expect((await tasks.why(task.id)).explanation).toMatch(/event.*queue_full/);
});

test('runs with one concurrency key go one at a time, in order', async () => {
  const on = { eventType: 'push', concurrencyKey: 'input.pr' };
  const { engine, push, history } = await withTask({ on, routine: [{ sleep: '1m' }] });
  for (const pr of [7, 7, 8, 7]) await push('a', { pr });
  await engine.advance('5m');
  expect((await history()).map(({ startedAt }) => startedAt.slice(14, 16))).toEqual(['30', '31', '30', '32']);
});

test('debounce makes one run of a burst of one key, with the last payload', async () => {
  const { engine, push, history } = await withTask({ on: { eventType: 'push', debounce: '10s' } });
  for (const [key, n, pause] of [
    ['a', 1, '9s'],
    ['a', 2, '0s'],
    ['b', 3, '9s'],
    ['a', 4, '10s'],
    ['a', 5, '10s'],
  ]) {
    await push(key, { n });
    await engine.advance(pause);
  }
  expect(
    (await history()).map(({ output, event, startedAt }) => [output.n, event.count, startedAt.slice(17, 19)]),
  ).toEqual([
    [4, 3, '28'],
    [3, 1, '19'],
    [5, 1, '38'],
  ]);
  expect(engine.store.server.keyspace.keys().filter((key) => key.endsWith('debouncing'))).toEqual([]);
});

test('a debounced run waits ten times the duration at most, and takes the last concurrency key', async () => {
  const { engine, push, history } = await withTask({
    on: { eventType: 'push', debounce: '1s', concurrencyKey: 'input.n' },
  });
  for (let n = 0; n < 25; n += 1) await (await push('a', { n })).advance('500ms');
  await engine.advance('1s');
  expect(
    (await history()).map(({ status, event, concurrencyKey }) => [status, event.count, concurrencyKey]),
  ).toEqual([
    ['SUCCESS', 20, '19'],
    ['SUCCESS', 5, '24'],
  ]);
});

test('an event gives each of many tasks one run, on every partition', async () => {
  const engine = await startTestEngine({ now, tools, settings: { partitions: 3 } });
  const tasks = Array.from({ length: 120 }, (_, index) => ({
    name: 'react',
    owner: `user:${index}`,
    runtime: 'agent:test',
    routine: [echo(1)],
    on: { eventType: 'push', eventKey: index % 2 ? 'a' : undefined },
  }));
  await engine.client.tasks.registerBatch({ tasks });
  expect(await engine.client.events.send({ eventType: 'push', eventKey: 'a', broadcast: true })).toEqual({
    matched: 120,
  });
  const { items } = await engine.client.runs.list({ limit: 200 });
  expect(items.map(({ owner }) => owner).sort()).toEqual(tasks.map(({ owner }) => owner).sort());
});

test('an event whose sender died between partitions still starts each task once', async () => {
  const engine = await startTestEngine({ now, tools, settings: { partitions: 3 } });
  const { client, store } = engine;
  const task = { name: 'react', runtime: 'agent:test', routine: [echo(1)], on: { eventType: 'push' } };
  await client.tasks.registerBatch({
    tasks: Array.from({ length: 12 }, (_, index) => ({ ...task, owner: `user:${index}` })),
  });
  const commit = store.commit.bind(store);
  const dying = vi
    .spyOn(store, 'commit')
    .mockImplementation((transition, ...rest) =>
      transition === copyEvent ? new Promise(() => {}) : commit(transition, ...rest),
    );
  void client.events.send({ eventType: 'push', eventKey: 'a', broadcast: true });
  const countRuns = async (duration) =>
    (await (await engine.advance(duration)).client.runs.list()).items.length;
  expect(await countRuns('0s')).toBeLessThan(12);
  dying.mockRestore();
  expect([await countRuns('1m'), await countRuns('1m')]).toEqual([12, 12]);
  expect(store.server.keyspace.keys().filter((key) => key.endsWith('events-to-copy'))).toEqual([]);
});

test('an event reads no more when a thousand other tasks listen for its type', async () => {
  const wordsRead = async (others) => {
    const { engine } = await withTask({ on: { eventType: 'push', eventKey: 'a' } });
    const other = (index) => ({
      name: 'other',
      runtime: 'agent:test',
      routine: [echo(1)],
      on: { eventType: 'push', eventKey: `b${index}` },
    });
    await engine.client.tasks.registerBatch({
      tasks: Array.from({ length: others }, (_, index) => other(index)),
    });
    const read = vi.spyOn(engine.store.server.keyspace, 'read');
    expect(await engine.client.events.send({ eventType: 'push', eventKey: 'a', broadcast: true })).toEqual({
      matched: 1,
    });
    return read.mock.results.flatMap(({ value }) => value.replies).flat().length;
  };
  expect(await wordsRead(1000)).toBe(await wordsRead(1));
});

test("history gives way to an event's run, and open runs at the quota leave a row", async () => {
  const { engine, tasks, task, history } = await withTask(
    { on: { eventType: 'push' }, routine: [{ sleep: '1m' }] },
    { settings: { historyKeptRuns: 1 } },
  );
  await engine.client.owners.update('user:test', { storageQuota: 100_000 });
  const send = () =>
    engine.client.events.send({
      eventType: 'push',
      eventKey: 'a',
      payload: { text: 'x'.repeat(30_000) },
      broadcast: true,
    });
  for (let count = 0; count < 8; count += 1) {
    expect(await send()).toEqual({ matched: 1 });
    await engine.advance('1m');
  }
  for (let count = 0; count < 6; count += 1) await send();
  expect(outline(await history()).at(-1)).toMatch(/^SKIPPED quota_exceeded/);
  await tasks.cancel(task.id);
  await engine.client.owners.erase('user:test', { limit: 1000 });
  expect(
    engine.store.server.keyspace.keys().filter((key) => /triggers|run-bodies|stored-bytes/.test(key)),
  ).toEqual([]);
});

test('a task that sends its own event is stopped by the brake, which no retry outlasts', async () => {
  const again = { run: (_, { tickwright }) => tickwright.events.send({ eventType: 'push', eventKey: 'a' }) };
  const { engine, push, history } = await withTask(
    { on: { eventType: 'push' }, routine: [{ tool: 'again', maxRetries: 6, backoff: 'exponential' }] },
    { tools: { again }, settings: { maxGenerations: 3 } },
  );
  await push('a');
  await engine.advance('10m');
  const runs = await history();
  expect([runs.length, runs.at(-1).error]).toEqual([4, expect.stringMatching(/keeps causing itself/)]);
});

test('an update changes what a task listens to', async () => {
  const { engine, tasks, task, push, history } = await withTask({ on: { eventType: 'push', eventKey: 'a' } });
  await tasks.update(task.id, { on: { eventType: 'push', eventKey: 'b' } });
  for (const key of ['a', 'b']) await push(key, { key });
  await tasks.update(task.id, { on: null });
  await push('b');
  await engine.advance('1d');
  expect((await history()).map(({ output }) => output)).toEqual([{ key: 'b' }]);
  expect(await tasks.get(task.id)).toMatchObject({ status: 'active', nextRunAt: null });
});

test.each([{ at: '1m' }, { cron: '0 * * * *', maxRuns: 1 }])(
  'a task outlives its schedule %j for as long as it has an on',
  async (schedule) => {
    const { engine, tasks, task, register, push, history } = await withTask({
      on: { eventType: 'push' },
      schedule,
    });
    const other = await register({ on: undefined, schedule: { cron: '0 * * * *' } });
    await engine.advance('2h');
    await tasks.pause(task.id);
    await tasks.update(task.id, { name: 'renamed' });
    await engine.advance('1h');
    expect(await tasks.resume(task.id)).toMatchObject({ status: 'active', nextRunAt: null });
    await (await push('a')).advance('1h');
    expect((await history()).map(({ trigger }) => trigger)).toEqual(['schedule', 'event']);
    expect((await tasks.update(task.id, { on: null })).status).toBe('finished');
    expect((await tasks.update(task.id, { on: { eventType: 'push' } })).status).toBe('active');
    await (await push('a')).advance('1h');
    expect([(await history()).length, (await history(other)).length]).toEqual([3, 5]);
  },
);

test('a task with no schedule runs when asked, and may gain and lose one', async () => {
  const { engine, tasks, task, register, history } = await withTask({ key: 'k' });
  expect([task.schedule, task.nextRunAt, (await register()).change]).toEqual([undefined, null, 'unchanged']);
  await tasks.pause(task.id);
  expect((await tasks.resume(task.id)).status).toBe('active');
  await tasks.run(task.id, { input: 1 });
  await expect(tasks.backfill(task.id, { from: '2029-12-31T00:00:00Z', to: now })).rejects.toThrow(
    /no schedule/,
  );
  await tasks.update(task.id, { schedule: { cron: '0 * * * *' } });
  await engine.advance('1h');
  expect((await tasks.update(task.id, { schedule: null })).schedule).toBeUndefined();
  await engine.advance('1d');
  expect((await history()).map(({ trigger }) => trigger)).toEqual(['manual', 'schedule']);
});

test("a named routine checks an event's payload when its run starts", async () => {
  const routines = { job: { input: z.looseObject({ n: z.number() }), steps: [echo('${{ input.n }}')] } };
  const config = { runtimes: [{ id: 'agent:test', routines }] };
  const { push, history } = await withTask({ on: { eventType: 'push' }, routine: 'job' }, { config });
  for (const n of [1, 'one']) await push('a', { n, more: true });
  expect(outline(await history())).toEqual(['SUCCESS', 'FAILURE invalid_input']);
});

test.each([
  [{ if: 'payload.n > 0' }, /^on\.if: .*no variable "payload"/],
  [{ if: 'event.payload.n > 0' }, /^on\.if: .*write input/],
  [{ if: '1 + 1' }, /^on\.if: .*must give true or false/],
  [{ concurrencyKey: '${{ input.n }}' }, /^on\.concurrencyKey: /],
  [{ eventKey: '*' }, /^on\.eventKey: .*leave it out/],
  [{ debounce: '0s' }, /^on\.debounce: /],
])('on with %j is refused', async (fields, message) => {
  await expect(withTask({ on: { eventType: 'push', ...fields } })).rejects.toThrow(message);
});
