import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { beforeAll, expect, test } from 'vitest';
import { createWorld, eventually, readAll, spawnApi, spawnWorker } from '../support/index.ts';

const EXAMPLE = new URL('../../../../examples/pull-requests/', import.meta.url);
const { push } = await import(new URL('push.js', EXAMPLE).href);
const TASK = JSON.parse(readFileSync(new URL('task.json', EXAMPLE), 'utf8'));

let world, startApi, api;

beforeAll(async () => {
  world = createWorld({ lease: '30s', partitions: 3 });
  const sources = fileURLToPath(new URL('sources.yaml', EXAMPLE));
  const env = { ...world.process.env, TICKWRIGHT_WEBHOOK_SOURCES_FILE: sources, REVIEW_MS: '50' };
  startApi = () => spawnApi({ ...world.process, env });
  [api] = await Promise.all([
    startApi(),
    spawnWorker({ ...world.process, env, config: new URL('tickwright.config.ts', EXAMPLE) }),
  ]);
});

const deliver = async (delivery) => (await push(api.url, delivery)).json();

test('a burst of pushes makes one review of the last commit, and a redelivery makes none', async () => {
  // The example's two seconds could pass between two requests on a busy machine.
  const task = await world.engine.tasks.register({ ...TASK, on: { ...TASK.on, debounce: '10s' } });
  const first = { number: 7, sha: 'a1', id: randomUUID() };
  expect(await deliver(first)).toEqual({ matched: 1, idempotentReplay: false });
  for (const sha of ['b2', 'c3']) await deliver({ number: 7, sha });
  expect(await deliver(first)).toEqual({ matched: 1, idempotentReplay: true });
  expect(await deliver({ number: 7, sha: 'd4', action: 'labeled' })).toMatchObject({ matched: 0 });
  const unsigned = await fetch(`${api.url}/webhooks/github`, { method: 'POST', body: '{}' });
  expect(unsigned.status).toBe(401);

  const [{ id }] = await world.history(task);
  await world.engine.runs.wait(id, { timeout: '1m' });
  expect(await world.history(task)).toMatchObject([
    { output: 'Reviewed c3', event: { key: 'acme/shop#7', count: 3 } },
  ]);
  await world.engine.tasks.cancel(task.id);
});

test('each pull request has one review at a time, in order', async () => {
  const task = await world.engine.tasks.register({ ...TASK, on: { ...TASK.on, debounce: undefined } });
  const shas = ['a', 'b', 'c', 'd', 'e'];
  for (const sha of shas) await deliver({ number: 8, sha });
  const runs = await world.settled(task, shas.length);
  expect(runs.map(({ output }) => output)).toEqual(shas.map((sha) => `Reviewed ${sha}`));
  expect(runs.slice(1).filter(({ startedAt }, index) => startedAt < runs[index].completedAt)).toEqual([]);
  await world.engine.tasks.cancel(task.id);
});

test('with the API killed in mid-request, every delivery gets one answer from each task', async () => {
  const on = { eventType: TASK.on.eventType };
  // More than one page of them on each partition.
  const tasks = await world.registerMany(
    Array.from({ length: 90 }, (_, index) => ({ ...TASK, key: `task-${index}`, on })),
  );
  const deliveries = Array.from({ length: 12 }, (_, number) => ({
    number,
    sha: `sha-${number}`,
    id: randomUUID(),
  }));
  const isAcknowledged = (delivery) =>
    push(api.url, delivery).then(
      ({ ok }) => ok,
      () => false,
    );
  const answersOf = async () =>
    (await readAll(world.engine.runs.list))
      .filter(({ taskId }) => tasks.some(({ id }) => id === taskId))
      .map(({ taskId, event }) => `${taskId} ${event.key}`);
  const owedFor = (some) => tasks.flatMap(({ id }) => some.map(({ number }) => `${id} acme/shop#${number}`));

  expect(await isAcknowledged(deliveries[0])).toBe(true);
  const before = await world.redis.hlen(world.keyOf(tasks[0].id, 'run-bodies'));
  const replies = Promise.all(deliveries.slice(1).map(isAcknowledged));
  while ((await world.redis.hlen(world.keyOf(tasks[0].id, 'run-bodies'))) === before);
  await api.kill();
  const acknowledged = [true, ...(await replies)];
  expect(acknowledged).toContain(false);
  expect(await answersOf()).toEqual(
    expect.arrayContaining(owedFor(deliveries.filter((_, index) => acknowledged[index]))),
  );

  api = await startApi();
  for (const delivery of deliveries) await eventually(() => isAcknowledged(delivery));
  expect((await answersOf()).sort()).toEqual(owedFor(deliveries).sort());
});
