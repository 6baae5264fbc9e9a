import { readFileSync } from 'node:fs';
import { beforeAll, expect, test } from 'vitest';
import {
  createWorld,
  eventually,
  outline,
  serveLocally,
  spawnWorker,
  startAlertReceiver,
} from '../support/index.ts';

const EXAMPLE = new URL('../../../../examples/tickets/', import.meta.url);
const { answer, desk } = await import(new URL('help-desk.js', EXAMPLE).href);

let world, origin, receiver, worker, retryAfter;
const requests = [];

beforeAll(async () => {
  world = createWorld({ lease: '30s' });
  receiver = await startAlertReceiver();
  origin = await serveLocally((request, response) => {
    requests.push({ url: request.url, at: Date.now() });
    if (!retryAfter) return answer(request, response);
    response.writeHead(429, { 'retry-after': retryAfter }).end();
    retryAfter = undefined;
  });
  worker = await spawnWorker({
    ...world.process,
    env: { ...world.process.env, ...receiver.env, HELP_DESK_URL: origin },
    config: new URL('tickwright.config.ts', EXAMPLE),
    // So that a run which kept its slot while it waited would stop every other.
    concurrency: 1,
  });
});

/** The example's task, on a schedule whose real ticks do not come during the test. */
async function open(key) {
  const text = readFileSync(new URL('task.json', EXAMPLE), 'utf8').replace('http://127.0.0.1:7431', origin);
  const task = await world.engine.tasks.register({
    ...JSON.parse(text),
    key,
    schedule: { cron: world.cron },
  });
  const start = () => world.engine.tasks.run(task.id);
  return { ...task, start, run: async () => world.ended(await start()) };
}

const notified = ({ id }) =>
  worker.waitForLog(({ msg, runId }) => msg === 'new tickets' && runId === id).then(({ lines }) => lines);
const alertsFor = ({ id }) =>
  receiver.messages
    .filter(({ data }) => data.taskId === id)
    .map(({ type }) => type)
    .sort();

test('each ticket is classified once, and a run that fails does not advance the cursor', async () => {
  const task = await open('cursor');
  await world.fire(task);
  const [first] = await world.settled(task);
  expect(await notified(first)).toEqual(['#1 urgent: The site is down', '#2 routine: A copy of my invoice']);

  const empty = await task.run();
  expect(empty.status).toBe('SUCCESS');
  expect(empty.steps.filter(({ status }) => status === 'done')).toHaveLength(2);

  desk.tickets.push({ id: 3, subject: 'Outage in Seoul' }, { id: 4, subject: '' });
  expect((await task.run()).status).toBe('PARTIAL');
  desk.tickets[3].subject = 'Thanks';
  expect(await notified(await task.run())).toEqual(['#3 urgent: Outage in Seoul', '#4 routine: Thanks']);
  await task.run();
  expect(requests.map(({ url }) => url.split('=')[1])).toEqual(['0', '2', '2', '2', '4']);
  await eventually(() => expect(alertsFor(task)).toEqual(['task.failing', 'task.recovered']));
});

test('a 429 is waited out for as long as it asks, with no slot held', async () => {
  const [patient, other] = [await open('patient'), await open('other')];
  retryAfter = '3600';
  const parked = await patient.start();
  await eventually(async () => (await world.engine.runs.get(parked.id)).status === 'WAITING');
  const { waitingUntil } = await world.engine.runs.get(parked.id);
  expect(Date.parse(waitingUntil) - requests.at(-1).at).toBeGreaterThan(3_590_000);

  retryAfter = '1';
  const { status, steps } = await other.run();
  expect([status, steps[0].attempts]).toEqual(['SUCCESS', 2]);
  expect(requests.at(-1).at - requests.at(-2).at).toBeGreaterThan(900);
});

test('repeated 401s pause the task with a reason and one alert', async () => {
  const task = await open('revoked');
  desk.token = 'rotated';
  for (let count = 0; count < 3; count += 1) await task.run();

  expect(outline(await world.history(task))).toEqual(Array(3).fill('FAILURE step_failed'));
  const { status, paused } = await world.engine.tasks.get(task.id);
  expect([status, paused.reason]).toEqual(['paused', expect.stringMatching(/^3 runs in a row.*401/)]);
  await eventually(async () => !(await world.redis.exists(world.keyOf(task.id, 'unsent-alerts'))));
  expect(alertsFor(task)).toEqual(['task.failing', 'task.paused']);
});

test('the task as it is written ticks every five minutes', async () => {
  const written = JSON.parse(readFileSync(new URL('task.json', EXAMPLE), 'utf8'));
  const { schedule } = await world.engine.tasks.register({ ...written, dryRun: true });
  const { fires } = await world.engine.cron.preview({ ...schedule, after: '2030-01-01T00:01:00Z', count: 2 });
  expect(fires.map((fire) => fire.slice(11, 16))).toEqual(['00:05', '00:10']);
});
