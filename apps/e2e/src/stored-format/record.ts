import { fork } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { toMillis } from '@tickwright/core';
import type { Engine } from '@tickwright/engine';
import { pino } from 'pino';
import { until } from '../support/until.ts';
import { LONG } from './config.js';
import { importBuild, stopAfterFirstPage } from './release.js';
import { type Recording, type ToolCall, inSlices, sceneOf, subjectOf } from './scenes.ts';
import { type Case, HALF_SPREAD, LOST_TWICE, NEVER, type Story, storiesFor } from './stories.ts';

const MINUTE = 60_000;
/** They are in different partitions. */
const OWNERS = ['user:alice', 'user:bob'];

export const logger = pino({ level: 'error' });

/** Nothing ages out, and small outputs are already cut. */
export const settingsFor = (isCrowded: boolean) => ({
  partitions: 2,
  lease: isCrowded ? '10s' : '3s',
  taskQuota: 100,
  lateAfter: '1ms',
  missingHookWait: '1ms',
  historyOutputBytes: 200,
  alertTimeout: '1h',
  ...(!isCrowded && { activityBytes: 6000 }),
  ...Object.fromEntries(
    ['historyAge', 'activityAge', 'idempotencyWindow', 'rewakeHistoryAge', 'alertAge', 'eventAge'].map(
      (name) => [name, LONG],
    ),
  ),
});

/** An alert URL on loopback. `statusFor` gives the answer to a message, or nothing to keep it waiting. */
export async function serveAlerts(statusFor: (id: string, message: any) => number | undefined) {
  const server = createServer(async (request, response) => {
    const status = await json(request).then(
      (message) => statusFor(request.headers['webhook-id'] as string, message),
      () => 400,
    );
    if (status) response.writeHead(status).end();
  });
  await once(server.unref().listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    secret: 'the secret of a recording',
  };
}

/** The stories to copy so that a store has this many more tasks. A tenth of them have open work. */
function crowdOf(stories: Story[], tasks: number) {
  const [ended, open] = ['ended', 'open'].map((kind) => stories.filter(({ crowd }) => crowd === kind));
  const crowd: { story: Story; owner: string; copy: number }[] = [];
  for (let count = 0; count < tasks;) {
    const copy = crowd.length + 1;
    const story = copy % 9 ? ended[copy % ended.length] : open[(copy / 9) % open.length];
    crowd.push({ story, owner: `user:u${Math.floor(count / 10)}`, copy });
    if (story.task) count += 1;
  }
  return crowd;
}

interface Options {
  /** A built checkout of the release. */
  path: string;
  redis: string;
  prefix: string;
  /** How many tasks the store has in the end, at least. */
  tasks?: number;
  /** Called as soon as the store is complete, while the last worker's leases still stand. */
  onComplete?: (engine: Engine) => Promise<unknown>;
}

/** Tells every story through the release's public interface, and kills its workers. It takes about two minutes. */
export async function record({ path, redis, prefix, tasks = 0, onComplete }: Options) {
  const soon = tasks > 0 ? `${30 + Math.ceil(tasks / 1000)}s` : '20s';
  const patience = tasks > 0 ? 10 * MINUTE : 30_000;
  const recorded = { ...settingsFor(tasks > 0), alertRetryDelay: soon };
  const settings = { ...recorded, prefix };
  const { createEngine } = await importBuild(path);
  const engine: Engine = createEngine({ redis, settings, logger });
  if ((await engine.runtimes.list()).items.length > 0)
    throw new Error(`the prefix "${prefix}" is in use; choose another`);

  let isReceiverDown = false;
  const pendingAlerts = {};
  const alerts = await serveAlerts((id, message) => {
    if (!isReceiverDown) return 200;
    pendingAlerts[id] = message;
    return message.type === 'task.paused' ? undefined : 503;
  });

  const unfinished = new Map<string, ToolCall[]>();
  const unfinishedOf = (told: Case) => unfinished.get(subjectOf(told)) ?? [];
  function spawnWorker(pools: string[], diesInSweep = false) {
    const options = {
      path,
      redis,
      settings,
      soon,
      pools,
      diesInSweep,
      alerts: diesInSweep ? undefined : alerts,
    };
    const child = fork(fileURLToPath(new URL('worker.js', import.meta.url)));
    child.send(options);
    child.on('message', ({ call }: { call?: ToolCall }) => {
      if (call?.isUnfinished)
        unfinished.set(call.subject, [
          ...(unfinished.get(call.subject) ?? []),
          { ...call, isUnfinished: undefined },
        ]);
    });
    const exited = once(child, 'exit');
    return { exited, ready: () => once(child, 'message'), kill: () => (child.kill('SIGKILL'), exited) };
  }

  const all: { story: Story; told: Case }[] = [];
  async function begin({ story, owner, copy }: { story: Story; owner: string; copy?: number }) {
    const told: Case = { story: story.name, owner, copy };
    const client = engine.as(owner);
    if (story.task) {
      told.taskId = (
        await client.tasks.register({
          name: story.name,
          runtime: 'agent:test',
          schedule: NEVER,
          ...story.task,
        })
      ).id;
      if (!story.isIdle && !story.task.schedule) told.runId = (await client.tasks.run(told.taskId)).id;
    }
    if (story.rewake) {
      const frozen = {
        hookId: 'check',
        hookEvent: 'preTool',
        toolName: 'host',
        toolInput: { subject: subjectOf(told) },
      };
      told.envelopeId = (
        await client.rewakes.schedule({
          runtime: 'agent:test',
          reason: story.name,
          ...frozen,
          ...story.rewake,
        })
      ).id;
    }
    const kept = await story.prepare?.(sceneOf(engine, told, patience));
    if (typeof kept === 'string') told.kept = kept;
    all.push({ story, told });
    return { story, told };
  }
  async function reach({ story, told }: (typeof all)[number]) {
    if (story.hangs) await until(() => unfinishedOf(told).length >= story.hangs!, patience);
    if (story.before) await sceneOf(engine, told, patience).reach(...story.before);
  }
  const tell = async (cast: Parameters<typeof begin>[0]) => reach(await begin(cast));
  const castOf = (story: Story, index: number) => ({ story, owner: story.owner ?? OWNERS[index % 2] });

  let worker = spawnWorker(['default', 'dawn']);
  await worker.ready();
  const templates = storiesFor({ tick: 0, soon });
  const crowd = crowdOf(templates, tasks - templates.filter(({ task }) => task).length);
  await inSlices(
    crowd.filter(({ story }) => story.crowd === 'ended'),
    tell,
  );

  console.log('Waiting for a real tick');
  if (Date.now() % MINUTE > MINUTE - 5000) await sleep(6000);
  const tick = Math.ceil(Date.now() / MINUTE) * MINUTE;
  const casts = storiesFor({ tick, soon }).map(castOf);
  isReceiverDown = true;
  const atTick = [];
  for (const cast of casts.filter(({ story }) => story.isAtTick)) atTick.push(await begin(cast));
  await sleep(tick - Date.now());
  await inSlices(atTick, reach);
  await spawnWorker(['night'], true).exited;

  console.log('Killing workers');
  const lostTwice = all.find(({ story }) => story.name === LOST_TWICE)!.told;
  for (const calls of [2, 3]) {
    await worker.kill();
    worker = spawnWorker(['default']);
    await until(() => unfinishedOf(lostTwice).length === calls, 2 * patience);
  }

  console.log('Opening work');
  for (const cast of casts.filter(({ story }) => !story.isAtTick)) await tell(cast);
  await inSlices(
    crowd.filter(({ story }) => story.crowd === 'open'),
    tell,
  );
  await until(() => Object.values(pendingAlerts).some(({ type }) => type === 'task.paused'), patience);
  await worker.kill();
  const killedAt = Date.now();
  await inSlices(
    all.filter(({ story }) => story.crowd !== 'ended'),
    reach,
  );
  await inSlices(all, async ({ story, told }) => story.afterKill?.(sceneOf(engine, told, patience)));
  await sendHalfway(path, { redis, settings });
  await onComplete?.(engine);

  console.log('Letting short waits run out');
  await sleep(Math.max(0, killedAt + toMillis(soon) + 1000 - Date.now()));
  const recording: Recording = {
    recordedAt: Date.now(),
    tick,
    soon,
    settings: recorded,
    cases: all.map(({ told }) => told),
    unfinishedCalls: [...unfinished.values()].flat().filter(({ idempotencyKey }) => idempotencyKey),
    pendingAlerts,
  };
  const ticking = new Set(all.filter(({ story }) => story.isTicking).map(({ told }) => told.taskId!));
  return { engine, recording, ticking };
}

/** Sends an event as a process would that dies after waking the first listener. */
async function sendHalfway(path: string, options: object) {
  const { createEngine } = await importBuild(path);
  const death = new Error('the sender died');
  const restore = stopAfterFirstPage(path, 'event', () => Promise.reject(death));
  const sender: Engine = createEngine({ ...options, logger });
  const event = { eventType: 'paid', eventKey: HALF_SPREAD, payload: { say: 'payment' } };
  const outcome = await sender
    .as('user:alice')
    .events.send(event)
    .catch((error) => error);
  restore();
  await sender.close();
  if (outcome !== death) throw new Error('the event was not stopped half way', { cause: outcome });
}
