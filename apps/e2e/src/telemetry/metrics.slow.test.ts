import { readFileSync } from 'node:fs';
import { DAY } from '@tickwright/core';
import { PermanentError } from '@tickwright/runtime';
import { expect, onTestFinished, test, vi } from 'vitest';
import { startPlatform } from '../support/api.ts';
import { eventually, startProxy } from '../support/index.ts';
import { NOOP, RUNTIME, configWith, createIdleWorld, createWorld, gate, noop } from '../support/world.ts';
import { samplesIn, scrape } from './scrape.ts';

const broken = { run: () => Promise.reject(new PermanentError('no')) };
const inPool = (name) => `tickwright_${name}{pool="default"}`;

test('shows ticks while they are overdue, and then how they ended and how late they began', async () => {
  const world = await createIdleWorld({ noop, broken }, { partitions: 3 });
  const tasks = await Promise.all(['a', 'b', 'c'].map((key) => world.register(NOOP, { key })));
  const failing = await world.register([{ tool: 'noop' }, { tool: 'broken' }]);
  const manual = await world.tasks.run((await world.register(NOOP, { schedule: { cron: '0 0 29 2 *' } })).id);
  await world.makeDue([...tasks, failing], 3);
  const before = await scrape(world.engine);
  expect(before).toMatchObject({
    [inPool('overdue_ticks')]: 4,
    [inPool('queue_depth')]: 1,
    [inPool('workers')]: 0,
    'tickwright_runs_total{status="SUCCESS"}': 0,
  });
  expect(before[inPool('overdue_seconds')]).toBeGreaterThan((2 * DAY) / 1000);

  const worker = await world.start();
  const runs = (await Promise.all([...tasks, failing].map((task) => world.settled(task, 2)))).map(
    (rows) => rows[1],
  );
  await world.ended(manual);
  const lateness = runs.map((run) => (Date.parse(run.startedAt) - Date.parse(run.scheduledFor)) / 1000);
  const after = await scrape(world.engine);
  expect(after).toMatchObject({
    [inPool('overdue_ticks')]: 0,
    [inPool('overdue_seconds')]: 0,
    [inPool('queue_depth')]: 0,
    [inPool('workers')]: 1,
    'tickwright_runs_total{status="SUCCESS"}': 4,
    'tickwright_runs_total{status="PARTIAL"}': 1,
    'tickwright_runs_total{status="MISSED"}': 8,
    tickwright_takeovers_total: 0,
    tickwright_tick_lateness_seconds_count: 4,
    tickwright_tick_lateness_seconds_sum: expect.closeTo(lateness.reduce((a, b) => a + b)),
  });
  for (const bound of [32.768, 65.536, 131.072, 262.144]) {
    const within = lateness.filter((seconds) => seconds < bound).length;
    expect(after[`tickwright_tick_lateness_seconds_bucket{le="${bound}"}`]).toBe(within);
  }
  expect(await scrape(worker)).toMatchObject({
    'tickwright_step_duration_seconds_count{tool="noop"}': 5,
    'tickwright_step_failures_total{tool="broken",reason="step_failed"}': 1,
    tickwright_worker_slots: 1000,
  });

  const text = (await world.engine.metrics()) + (await worker.metrics());
  expect(text).not.toMatch(/system:system|(task|run)_[0-9a-f]{13}/);
  const names = (source) =>
    new Set(source.match(/tickwright_[a-z_]+/g).map((name) => name.replace(/_(bucket|sum|count)$/, '')));
  const read = (path) => readFileSync(new URL(`../../../../${path}`, import.meta.url), 'utf8');
  expect(names(read('docs/monitoring.md'))).toEqual(names(text));
  for (const path of ['infra/prometheus/alerts.yml', 'infra/kubernetes/scaling.yaml'])
    expect([...names(text)]).toEqual(expect.arrayContaining([...names(read(path))]));
});

test('counts pending waits by kind, and timers that nobody answers', async () => {
  const world = createWorld();
  const hooks = [{ id: 'check', event: 'preCompact' as const, run: () => undefined }];
  const worker = await world.startWorker({ runtimes: [{ id: RUNTIME, tools: { noop }, hooks }] });
  const wait = { waitFor: { eventType: 'paid', eventKey: '1' } };
  for (const step of [wait, wait, { approval: { prompt: 'Go?' } }])
    await world.engine.tasks.run((await world.register([step])).id);
  await eventually(async () => {
    expect(await scrape(world.engine)).toMatchObject({
      'tickwright_pending_waits{kind="event"}': 2,
      'tickwright_pending_waits{kind="approval"}': 1,
    });
  });
  await worker.close();
  const rewake = { runtime: RUNTIME, hookId: 'check', hookEvent: 'preCompact' as const, reason: 'a test' };
  await world.engine.rewakes.schedule({ ...rewake, trigger: { delay: '300ms' } });
  await eventually(async () => {
    expect(await scrape(world.engine)).toMatchObject({
      'tickwright_pending_waits{kind="rewake"}': 1,
      [inPool('overdue_timers')]: 1,
    });
  });
});

test('counts a takeover, and a worker that is cut off still answers', async () => {
  const hold = gate({ idempotent: true });
  const [world, proxy] = [createWorld({ lease: '600ms' }), await startProxy()];
  const cutOff = await world.startWorker(configWith({ hold: hold.tool }), { redis: proxy.url });
  await world.engine.tasks.run((await world.register([{ tool: 'hold' }])).id);
  await hold.entered();
  proxy.refuse();
  await world.startWorker(configWith({ hold: hold.tool }));
  await hold.entered(2);
  expect((await scrape(world.engine)).tickwright_takeovers_total).toBeGreaterThanOrEqual(1);
  expect(await scrape(cutOff)).toMatchObject({ tickwright_redis_up: 0, tickwright_worker_slots_taken: 1 });
  hold.openAll();
  proxy.accept();
});

test('labels at most 200 tools', async () => {
  const names = Array.from({ length: 210 }, (_, index) => `tool${index}`);
  const world = createWorld({ maxSteps: 210 });
  const worker = await world.startWorker(configWith(Object.fromEntries(names.map((name) => [name, noop]))));
  await world.ended(await world.engine.tasks.run((await world.register(names.map((tool) => ({ tool })))).id));
  const counts = Object.entries(await scrape(worker)).filter(([name]) =>
    name.includes('step_duration_seconds_count'),
  );
  expect(counts).toHaveLength(201);
  expect(counts.at(-1)).toEqual(['tickwright_step_duration_seconds_count{tool="(other)"}', 10]);
});

test('a scrape sends Redis the same commands however many tasks are stored', async () => {
  const proxy = await startProxy();
  const world = await createIdleWorld({ noop }, { url: proxy.url } as object);
  let commands: string[] = [];
  void proxy.dropNextReply(([name]) => (commands.push(name), false));
  async function commandsOfScrape() {
    await world.engine.metrics();
    commands = [];
    await world.engine.metrics();
    return commands.toSorted();
  }
  const whenEmpty = await commandsOfScrape();
  const task = (index) => ({
    name: 'x',
    runtime: RUNTIME,
    routine: NOOP,
    schedule: { cron: `${index % 60} 0 29 2 *` },
  });
  await world.tasks.registerBatch({ tasks: Array.from({ length: 300 }, (_, index) => task(index)) });
  expect(await commandsOfScrape()).toEqual(whenEmpty);
  // None of these walks a collection that grows with tasks or runs.
  expect(whenEmpty.join(' ')).toMatch(
    /^((eval|evalsha|hgetall|hlen|hvals|time|zcard|zcount|zrangebyscore) ?)+$/,
  );
});

test("the API's route is for admins and viewers, and answers a known scraper while Redis is away", async () => {
  const proxy = await startProxy();
  const api = await startPlatform({ redis: proxy.url });
  const get = (key?: string) => api.request('GET', '/metrics', { key });
  const [viewer, revoked, unused] = await Promise.all(
    [1, 2, 3].map(() => api.admin.keys.create({ role: 'viewer' })),
  );
  const service = await api.admin.keys.create({ role: 'service', runtimes: ['agent:demo'] });
  const statuses = (...keys) => Promise.all(keys.map(async (key) => (await get(key)).status));
  expect(await statuses(undefined, viewer.key, revoked.key, service.key, '')).toEqual([
    200, 200, 200, 403, 401,
  ]);
  await api.admin.keys.revoke(revoked.id);
  expect(await statuses(revoked.key)).toEqual([401]);
  const { headers, body } = await get(viewer.key);
  expect(headers.get('content-type')).toBe('text/plain; version=0.0.4; charset=utf-8');
  expect(samplesIn(body)).toMatchObject({ tickwright_redis_up: 1, [inPool('workers')]: 1 });

  proxy.refuse();
  const [inOutage, others] = await Promise.all([
    get(viewer.key),
    statuses(undefined, revoked.key, unused.key, service.key),
  ]);
  expect(others).toEqual([200, 503, 503, 503]);
  expect(inOutage.body.match(/^tickwright.*/gm)).toEqual(['tickwright_redis_up 0']);

  const now = performance.now.bind(performance);
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => now() + 301_000);
  onTestFinished(() => clock.mockRestore());
  expect(await statuses(viewer.key)).toEqual([503]);
  proxy.accept();
});
