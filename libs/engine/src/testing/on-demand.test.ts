import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { PermanentError } from '@tickwright/runtime';
import { startTestEngine } from './stage.ts';

const runtime = 'agent:test';

async function setUp(options = {}) {
  const calls = [];
  const tools = {
    echo: { run: (params) => (calls.push(params), params) },
    greet: { input: z.object({ name: z.string() }), run: ({ name }) => `Hello, ${name}` },
    flaky: {
      run: () => {
        if (calls.push('flaky') === 1) throw new PermanentError('not yet');
        return 'mended';
      },
    },
  };
  const engine = await startTestEngine({ tools, ...options });
  const kim = engine.client.as('user:kim');
  const ended = async ({ id }, after = '0s') => {
    await engine.advance(after);
    return kim.runs.get(id);
  };
  return { engine, kim, calls, ended };
}

describe('runs.start', () => {
  test('answers with the run as a read shows it, and passes the input as data', async () => {
    const { kim, ended } = await setUp({ settings: { taskQuota: 0 } });
    const input = { text: '${{ run.id }} $step.0.result' };
    const started = await kim.runs.start({ runtime, tool: 'echo', input, at: '1m', metadata: { a: 'b' } });

    expect(started).toMatchObject({ taskId: null, trigger: 'start', status: 'WAITING', reason: 'not_due' });
    expect(await ended(started, '59s')).toEqual(started);
    expect(await ended(started, '1s')).toMatchObject({
      status: 'SUCCESS',
      output: input,
      metadata: { a: 'b' },
    });
  });

  test('gives expressions the input and the trigger, and outputs the last step that ran', async () => {
    const { kim, ended } = await setUp();
    const routine = [
      { tool: 'echo', params: { got: '${{ input.text }}', by: '${{ run.trigger }}' } },
      { tool: 'echo', if: 'false' },
    ];
    const run = await kim.runs.start({ runtime, routine, input: { text: '${{ 1 }}' } });
    const task = await kim.tasks.register({ name: 'a', runtime, routine, schedule: { at: '1d' } });
    const manual = await kim.tasks.run(task.id, { input: { text: 'x' } });

    expect((await ended(run)).output).toEqual({ got: '${{ 1 }}', by: 'start' });
    expect((await ended(manual)).output).toEqual({ got: 'x', by: 'manual' });
  });

  test.each([
    [{ tool: 'greet', input: { name: 7 } }, 'input.name'],
    [{ tool: 'greet', input: 'Kim' }, 'input'],
    [{ tool: 'gret' }, 'tool'],
    [{}, 'tool'],
    [{ tool: 'echo', routine: [{ tool: 'echo' }] }, 'routine'],
    [{ tool: 'echo', input: { text: 'x'.repeat(300_000) } }, 'input'],
    [{ tool: 'echo', metadata: { n: 1 } }, 'metadata.n'],
    [{ tool: 'echo', metadata: { n: 'x'.repeat(4096) } }, 'metadata'],
    [{ tool: 'echo', at: '2001-01-01T00:00:00Z' }, 'at'],
  ])('refuses case %#, and stores nothing', async (fields, field) => {
    const { kim } = await setUp();
    const { items } = await kim.runs.startBatch({ runs: [{ runtime, ...fields }] });

    expect(items[0].errors[0].field).toBe(field);
    expect((await kim.runs.list()).items).toEqual([]);
  });

  test('a repeat gets the first run as it is now, though its time has passed', async () => {
    const { engine, kim, calls } = await setUp({ now: '2030-01-01T00:00:00Z' });
    const start = (at) => kim.runs.start({ runtime, tool: 'echo', at }, { idempotencyKey: at });
    const first = [await start('now'), await start('2030-01-01T00:00:10Z')];
    await engine.advance('1m');

    expect([await start('now'), await start('2030-01-01T00:00:10Z')]).toMatchObject(
      first.map(({ id }) => ({ id, status: 'SUCCESS' })),
    );
    expect(calls).toHaveLength(2);
  });

  test('keeps a long output whole for an hour, a success for a day, and a failure for the history age', async () => {
    const { kim, ended } = await setUp();
    const failure = await kim.runs.start({ runtime, tool: 'flaky' });
    const input = { text: 'x'.repeat(10_000) };
    const run = await kim.runs.start({ runtime, tool: 'echo', input });

    expect((await ended(run, '59m')).output).toEqual(input);
    expect((await ended(run, '2m')).outputCut).toBe(true);
    await expect(ended(run, '23h')).rejects.toMatchObject({ code: 'not_found' });
    expect((await ended(failure, '28d')).status).toBe('FAILURE');
    await expect(ended(failure, '1d')).rejects.toMatchObject({ code: 'not_found' });
  });

  test('keeps the long output of a task that was run now whole for an hour, though it was given no input', async () => {
    const { kim, ended } = await setUp();
    const params = { text: 'x'.repeat(10_000) };
    const task = await kim.tasks.register({ name: 'Echo', runtime, routine: [{ tool: 'echo', params }] });
    const run = await kim.tasks.run(task.id);

    expect((await ended(run, '59m')).output).toEqual(params);
    expect((await ended(run, '2m')).outputCut).toBe(true);
  });

  test('a failed run can be resumed, and does not expire while it is open', async () => {
    const { kim, ended } = await setUp();
    const run = await kim.runs.start({ runtime, routine: [{ tool: 'flaky' }, { sleep: '40d' }] });
    await ended(run);
    await kim.runs.resume(run.id);

    expect((await ended(run, '39d')).status).toBe('WAITING');
    expect((await ended(run, '1d')).status).toBe('SUCCESS');
  });

  test('lists find runs by metadata, among their own owner', async () => {
    const { engine, kim } = await setUp();
    const runs = [
      { owner: 'user:kim', metadata: { order: '1', shop: 'a' } },
      { owner: 'user:kim', metadata: { order: '1', shop: 'b' } },
      { owner: 'user:lee', metadata: { order: '1' } },
      { owner: 'user:kim' },
    ].map((each) => ({ runtime, tool: 'echo', ...each }));
    const ids = (await engine.client.runs.startBatch({ runs })).items.map(({ id }) => id);
    const found = async (client, metadata) =>
      (await client.runs.list({ metadata })).items.map(({ id }) => ids.indexOf(id));

    expect(await found(engine.client, { order: '1' })).toEqual([2, 1, 0]);
    expect(await found(kim, { order: '1' })).toEqual([1, 0]);
    expect(await found(kim, { order: '1', shop: 'a' })).toEqual([0]);
  });

  test('an export has them, and an erasure leaves nothing that names their owner', async () => {
    const { engine, kim } = await setUp();
    const waiting = { runtime, routine: [{ sleep: '1h' }], concurrencyKey: 'k', metadata: { a: 'b' } };
    const long = { runtime, tool: 'echo', input: { text: 'x'.repeat(10_000) } };
    await kim.runs.startBatch({ runs: [waiting, waiting, { runtime, tool: 'flaky' }, long] });
    await engine.advance('0s');
    let [exported, cursor] = [[], undefined];
    do {
      const page = await engine.client.owners.export('user:kim', { cursor });
      [exported, cursor] = [[...exported, ...page.items], page.nextCursor];
    } while (cursor);

    expect(exported.filter(({ kind }) => kind === 'run')).toHaveLength(4);
    expect((await engine.client.owners.erase('user:kim')).erased.runs).toBe(4);
    const left = await engine.store.view(0, (reader) => [
      ...['work', 'runBodies', 'runDefinitions', 'runOutputs', 'failedRuns', 'startedCounts'].flatMap(
        (name) => [...reader.fields(reader.keys[name])],
      ),
      ...['labels', 'runExpiries'].flatMap((name) => reader.scored(reader.keys[name], { limit: 9 })),
    ]);
    expect(left).toEqual([]);
  });
});

test('a backlog goes in full jobs, and a run of one call needs no checkpoint', async () => {
  const { engine, kim, calls } = await setUp();
  await kim.runs.startBatch({ runs: Array(1000).fill({ runtime, tool: 'echo', at: '1h' }) });
  const [jobs, commits] = [vi.spyOn(engine.store.queues, 'add'), vi.spyOn(engine.store, 'commit')];
  await kim.runs.startBatch({ runs: Array(300).fill({ runtime, tool: 'echo' }) });
  await engine.advance('0s');

  expect(calls).toHaveLength(300);
  expect(jobs.mock.calls.flatMap(([, added]) => added.map(({ workIds }) => workIds.length))).toEqual([
    100, 100, 100,
  ]);
  expect(commits.mock.calls.filter(([{ name }]) => name === 'checkpointRun')).toEqual([]);
});

describe('a concurrency key', () => {
  const routine = [{ tool: 'echo', params: { n: '${{ input }}' } }, { sleep: '1m' }];

  test("lets its runs go one at a time and in order, and holds up no other owner's", async () => {
    const { engine, calls } = await setUp();
    const runs = Array.from({ length: 121 }, (_, input) => ({
      runtime,
      routine,
      input,
      concurrencyKey: 'k',
      owner: input < 120 ? 'user:kim' : 'user:lee',
    }));
    const { items } = await engine.client.runs.startBatch({ runs });
    await engine.advance('59s');

    expect(items[1]).toMatchObject({ status: 'QUEUED', reason: 'concurrency_key' });
    expect(calls.map(({ n }) => n).sort()).toEqual([0, 120]);
    await engine.advance('5h');
    expect(calls.slice(2).map(({ n }) => n)).toEqual(runs.slice(1, 120).map(({ input }) => input));
  });

  test('passes on when its run is cancelled, and skips a cancelled waiter', async () => {
    const { engine, kim, calls } = await setUp();
    const { items } = await kim.runs.startBatch({
      runs: [0, 1, 2, 3].map((input) => ({ runtime, routine, input, concurrencyKey: 'k' })),
    });
    await engine.advance('0s');
    await kim.runs.cancel(items[1].id);
    await kim.runs.cancel(items[0].id);
    await engine.advance('0s');

    expect(calls).toEqual([{ n: 0 }, { n: 2 }]);
  });
});

describe('runs.wait', () => {
  test('answers at the end of the run, and reads nothing meanwhile', async () => {
    const { engine, kim } = await setUp();
    const { id } = await kim.runs.start({ runtime, routine: [{ sleep: '50s' }, { tool: 'echo' }] });
    const answers = [];
    for (const timeout of ['45s', '2m'])
      void kim.runs.wait(id, { timeout }).then(({ status }) => answers.push(status));
    await engine.advance('1s');
    const reads = vi.spyOn(engine.store, 'read');
    await engine.advance('18s');

    expect(JSON.stringify(reads.mock.calls)).not.toContain(`row:${id}`);
    await engine.advance('26s');
    expect(JSON.stringify(reads.mock.calls)).toContain(`row:${id}`);
    expect(answers).toEqual(['WAITING']);
    await engine.advance('5s');
    expect(answers).toEqual(['WAITING', 'SUCCESS']);
  });

  test("refuses another owner's run, a wait past the limit, and an owner's key with too many", async () => {
    const { engine, kim } = await setUp({ settings: { ownerWaits: 1 } });
    const { id } = await kim.runs.start({ runtime, tool: 'echo', at: '1h' });
    const own = engine.clientOf({ role: 'owner', owner: 'user:kim' });
    const first = own.runs.wait(id);

    await expect(engine.client.as('user:lee').runs.wait(id)).rejects.toMatchObject({ code: 'not_found' });
    await expect(kim.runs.get(id, { wait: '6m' })).rejects.toMatchObject({ code: 'too_large' });
    await expect(own.runs.wait(id)).rejects.toMatchObject({ code: 'rate_limited' });
    await kim.runs.cancel(id);
    expect((await first).status).toBe('CANCELLED');
    expect((await own.runs.wait(id)).status).toBe('CANCELLED');
  });
});

test('lists find a task by its metadata as it is now, and its deletion clears the index', async () => {
  const { engine, kim } = await setUp();
  const task = { name: 'a', runtime, routine: [{ tool: 'echo' }], schedule: { at: '1d' } };
  const { id } = await kim.tasks.register({ ...task, metadata: { plan: 'free', team: 'x' } });
  await kim.tasks.register(task);
  await kim.tasks.update(id, { metadata: { plan: 'paid', team: 'x' } });
  const found = async (metadata) => (await kim.tasks.list({ metadata })).items.map((each) => each.id);

  expect([await found({ plan: 'free' }), await found({ plan: 'paid' }), await found({ team: 'x' })]).toEqual([
    [],
    [id],
    [id],
  ]);
  await engine.client.owners.erase('user:kim');
  expect(await engine.store.view(0, (reader) => reader.scored(reader.keys.labels, { limit: 9 }))).toEqual([]);
});
