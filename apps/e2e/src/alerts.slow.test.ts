import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DAY, toInstant } from '@tickwright/core';
import { PermanentError } from '@tickwright/runtime';
import { expect, test } from 'vitest';
import {
  NOOP,
  RUNTIME,
  type World,
  configWith,
  createWorld,
  eventually,
  noop,
  runCli,
  spawnWorker,
  startAlertReceiver,
  tempFolder,
} from './support/index.ts';

const BROKEN = [{ tool: 'broken' }];
const config = configWith({ noop, broken: { run: () => Promise.reject(new PermanentError('"틀림"\n')) } });
const PROCESS_CONFIG = new URL('limits/stuck.config.js', import.meta.url);

const runOnce = async (world: World, { id }: { id: string }) => world.ended(await world.engine.tasks.run(id));

const alertKeys = async ({ redis, settings }: World) =>
  (await redis.keys(`${settings.prefix}:*`)).filter((key) =>
    /:unsent-alerts$|lease:alert_|(timers|outbox):_alerts/.test(key),
  );

/** An alert is stored with its change, so once none is stored, all that were raised have been sent or dropped. */
const noneStored = (world: World) => eventually(async () => expect(await alertKeys(world)).toEqual([]));

async function setUp(settings: Parameters<typeof createWorld>[0] = {}) {
  const world = createWorld({ alertRetryDelay: '20ms', ...settings });
  const receiver = await startAlertReceiver();
  const worker = await world.startWorker(config, receiver.options);
  return { world, receiver, worker };
}

test('each change in health is one message, however many runs share it', async () => {
  const { world, receiver } = await setUp({ partitions: 2 });
  await world.startWorker(config, receiver.options);
  const { tasks } = world.engine;
  const task = await world.register(NOOP, { key: 'k', pauseAfterFailures: 3 });
  await runOnce(world, task);
  await tasks.update(task.id, { routine: BROKEN });
  const failures = [await runOnce(world, task), await runOnce(world, task), await runOnce(world, task)];
  await tasks.resume(task.id);
  await runOnce(world, task);
  await tasks.update(task.id, { routine: NOOP });
  const success = await runOnce(world, task);
  await runOnce(world, task);
  await tasks.pause(task.id);

  await noneStored(world);
  const about = { taskId: task.id, taskName: 'test', taskKey: 'k', owner: task.owner, runtime: RUNTIME };
  const failure = { status: 'FAILURE', reason: 'step_failed', error: '"틀림"\n' };
  expect(
    receiver.messages.sort((a, b) => a.id.localeCompare(b.id)).map(({ type, data }) => [type, data]),
  ).toEqual([
    ['task.failing', { ...about, ...failure, runId: failures[0]!.id }],
    ['task.paused', { ...about, runId: failures[2]!.id, reason: expect.stringContaining('3 runs in a row') }],
    ['task.recovered', { ...about, runId: success.id }],
  ]);
});

test('missed ticks and a request for approval are one message each', async () => {
  const { world, receiver } = await setUp();
  const task = await world.register([{ approval: { prompt: 'Go?', approvers: ['user:kim'] } }]);
  await world.fire(task, 4);

  await receiver.received(2);
  await noneStored(world);
  const [gap, run] = await world.history(task);
  const missed = {
    count: 3,
    firstTick: toInstant(world.tick - 3 * DAY),
    lastTick: toInstant(world.tick - DAY),
  };
  const links = {
    'user:kim': (await world.engine.approvals.link(run!.approvalId!, { approver: 'user:kim' })).url,
  };
  const asked = { prompt: 'Go?', approvers: ['user:kim'], expiresAt: run!.waitingUntil, links };
  expect(receiver.messages.sort((a, b) => a.id.localeCompare(b.id))).toMatchObject([
    { type: 'task.missed', data: { ...missed, runId: gap!.id } },
    {
      type: 'approval.requested',
      data: { ...asked, runId: run!.id, approvalId: expect.stringMatching(/^approval_/) },
    },
  ]);
});

test('an error, a redirect, a cut and silence are each retried under the same id', async () => {
  const { world, receiver } = await setUp({ alertTimeout: '2s' });
  const answers: (typeof receiver.answer)[] = [
    (response) => response.writeHead(500).end(),
    (response) => response.writeHead(307, { location: '/elsewhere' }).end(),
    (response) => response.destroy(),
    () => undefined,
  ];
  receiver.answer = (response) => (answers.length > 0 ? answers.shift()!(response) : response.end());
  await runOnce(world, await world.register(BROKEN));

  await noneStored(world);
  expect(receiver.messages).toEqual(Array(5).fill(receiver.messages[0]));
  expect(JSON.stringify(world.logs)).toContain('status 500');
  expect(JSON.stringify(world.logs)).not.toContain('secret-path');
});

test('retries back off, and end when the alert is too old', async () => {
  const { world, receiver } = await setUp({ alertAge: '1s', alertRetryDelay: '100ms' });
  receiver.answer = (response) => response.writeHead(503).end();
  await runOnce(world, await world.register(BROKEN));

  await noneStored(world);
  expect(receiver.messages.length).toBeLessThanOrEqual(4);
  expect(world.logs).toContainEqual(
    expect.objectContaining({ type: 'task.failing', msg: expect.stringContaining('dropped') }),
  );
});

test('a receiver that hangs takes no slot from runs, and has ten requests at most', async () => {
  const world = createWorld();
  const receiver = await startAlertReceiver();
  const hanging: { end(): unknown }[] = [];
  receiver.answer = (response) => hanging.push(response);
  await world.startWorker(config, { ...receiver.options, concurrency: 1 });
  for (let count = 0; count < 12; count += 1) await runOnce(world, await world.register(BROKEN));

  await receiver.received(10);
  expect((await runOnce(world, await world.register(NOOP))).status).toBe('SUCCESS');
  expect(hanging).toHaveLength(10);
  receiver.answer = (response) => response.end();
  for (const response of hanging) response.end();
  await noneStored(world);
  expect(receiver.messages).toHaveLength(12);
});

test('with no URL nothing is stored', async () => {
  const world = createWorld();
  await world.startWorker(config);
  await runOnce(world, await world.register(BROKEN, { pauseAfterFailures: 1 }));

  expect(await world.redis.keys(`${world.settings.prefix}:*alert*`)).toEqual([]);
});

test('a worker with no URL raises alerts for those that have it, and clears up when they are long gone', async () => {
  const { world, receiver, worker } = await setUp({ lease: '1s' });
  await worker.close();
  await world.startWorker(config);
  await runOnce(world, await world.register(BROKEN));
  const sender = await world.startWorker(config, receiver.options);
  expect((await receiver.received()).type).toBe('task.failing');
  await sender.close();

  const task = await world.register(BROKEN);
  await runOnce(world, task);
  expect(await alertKeys(world)).not.toEqual([]);
  await world.redis.pexpire(world.keyOf(task.id, 'alerts-on'), 1);
  await noneStored(world);
  expect(receiver.messages).toHaveLength(1);
});

test('an alert whose worker dies in mid-request is sent again; its secrets may come from files', async () => {
  const world = createWorld({ lease: '1s' });
  const receiver = await startAlertReceiver();
  receiver.answer = () => undefined;
  const folder = await tempFolder();
  const files = Object.entries(receiver.env).map(([name, value]) => {
    writeFileSync(join(folder, name), `\uFEFF${value}\r\n`);
    return [`${name}_FILE`, join(folder, name)];
  });
  const env = { ...world.process.env, ...Object.fromEntries(files) };
  const doomed = await spawnWorker({ ...world.process, env, config: PROCESS_CONFIG });
  await runOnce(world, await world.register([{ tool: 'slow', timeout: '1ms' }]));
  const first = await receiver.received();

  await doomed.kill();
  receiver.answer = (response) => response.end();
  await world.startWorker(config, receiver.options);
  expect(await receiver.received(2)).toEqual(first);
  await noneStored(world);
});

test('a bad URL or secret stops the start, and is not shown', async () => {
  const world = createWorld();
  const secret = 'long-enough-for-a-secret';
  const startWith = (alerts: { url: string; secret: string }) => world.startWorker(config, { alerts });
  await expect(startWith({ url: 'http://me:pw@127.0.0.1/', secret })).rejects.toThrow('alerts.url');
  await expect(startWith({ url: 'http://127.0.0.1/', secret: `whsec_${'!'.repeat(20)}` })).rejects.toThrow(
    /alerts.secret.*base64/,
  );

  const env = { REDIS_URL: world.url, TICKWRIGHT_ALERT_URL: 'http://127.0.0.1/secret-path' };
  const { code, stderr } = await runCli(['worker', '--config', 'unread.js'], { env });
  expect(code).toBe(1);
  expect(stderr).toContain('needs TICKWRIGHT_ALERT_SECRET');
  expect(stderr).not.toContain('secret-path');
});

test("the alerts' queues are listed for bull-board once alerts are on", async () => {
  const world = createWorld({ partitions: 1 });
  const names = async () => (await world.engine.queues()).map(({ name }) => name);
  await world.startWorker(config);
  expect(await names()).toEqual(['default.runs', 'default.ticks']);
  await world.startWorker(config, (await startAlertReceiver()).options);
  expect(await names()).toEqual(['default.runs', 'default.ticks', '_alerts.runs', '_alerts.ticks']);
});
