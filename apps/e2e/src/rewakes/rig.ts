import { createHmac } from 'node:crypto';
import { startApi } from '@tickwright/api';
import { createClient } from '@tickwright/client';
import type { Activity, Envelope, RewakeInput } from '@tickwright/core';
import type { Hook, HookContext } from '@tickwright/runtime';
import { ADMIN_KEY, RUNTIME, cleanUpLater, createWorld, eventually } from '../support/index.ts';

export const OTHER_RUNTIME = 'agent:other';
export const SECRET = 'a-webhook-secret-for-tests';

export const onEvent = (key: string, type = 'approval') => ({ event: { type, key } });

export const sign = (body: string | Buffer, secret = SECRET) =>
  createHmac('sha256', secret).update(body).digest('hex');

export async function postWebhook(url: string, body: string | Buffer, headers: Record<string, string> = {}) {
  const response = await fetch(`${url}/rewake/events`, { method: 'POST', body, headers });
  return { status: response.status, body: (await response.json()) as any };
}

export const postSigned = (url: string, event: object, headers: Record<string, string> = {}) =>
  postWebhook(url, JSON.stringify(event), { 'x-rewake-signature': sign(JSON.stringify(event)), ...headers });

export const rewake = (trigger: RewakeInput['trigger'], more: Partial<RewakeInput> = {}): RewakeInput => ({
  runtime: RUNTIME,
  hookId: 'check',
  hookEvent: 'preTool',
  toolName: 'deploy',
  reason: 'a test',
  trigger,
  ...more,
});

/** One step, so that it cannot undo a worker's write. */
const BACKDATE = `
local base = KEYS[1]
for _, subject in ipairs(redis.call('ZRANGE', base .. 'pending', 0, -1)) do
  local FORMAT = string.rep('s', 19)
  local columns = { struct.unpack(FORMAT, redis.call('GET', base .. 'envelope:' .. subject)) }
  local STATUS, DUE, FIRST_SCHEDULED_AT = 2, 4, 17
  if columns[STATUS] == 'pending' then
    columns[DUE], columns[FIRST_SCHEDULED_AT] = columns[DUE] - ARGV[1], columns[FIRST_SCHEDULED_AT] - ARGV[1]
    redis.call('SET', base .. 'envelope:' .. subject, struct.pack(FORMAT, unpack(columns)))
    redis.call('ZADD', base .. 'timers:default', columns[DUE], subject)
    local wait = cjson.decode(redis.call('HGET', base .. 'waits', subject) or '{}')
    if wait.deadline then
      wait.deadline = columns[DUE]
      redis.call('HSET', base .. 'waits', subject, cjson.encode(wait))
    end
  end
end`;

/** What an empty store has, and what expires by itself. */
const FIXTURES =
  /\}:(meta|last-id|seat:retention|runtimes|runtime-publishers|workers|reachable|stalled:.*|activity|activity-(meta|owners|thinned|of:.*)|api-keys|run-counts:total|reply:.*|replicas:.*|bull:.*)$/;

/** A world with the means to let time pass for its envelopes, and to look at what it stores. */
export function rewakeWorld(settings: Parameters<typeof createWorld>[0] = {}) {
  const world = createWorld(settings);
  const { engine, redis, bases } = world;
  return {
    ...world,

    /** As if this much time had passed for every pending envelope. */
    async pass(millis: number) {
      await Promise.all(bases.map((base) => redis.eval(BACKDATE, 1, base, millis)));
      const bells = (await engine.queues()).filter(({ name }) => name.includes('.ticks'));
      await Promise.all(
        bells.map((queue) => queue.add('bell', { due: Date.now() + 1 }, { removeOnComplete: true })),
      );
    },

    outcome: ({ id }: { id: string }): Promise<Envelope> =>
      eventually(async () => {
        const envelope = await engine.rewakes.get(id);
        return envelope.endedAt !== undefined && envelope;
      }),

    async storedKeys() {
      const keys = await redis.keys(`${world.settings.prefix}:*`);
      return keys.filter((key) => !FIXTURES.test(key)).sort();
    },

    async follow() {
      const activity: Activity[] = [];
      await engine.activity.follow((each) => activity.push(each));
      return activity;
    },

    async startApi(webhookSecrets = [SECRET]) {
      const { url: redis, settings, logger } = world;
      const api = await startApi({ redis, settings, logger, adminKey: ADMIN_KEY, port: 0, webhookSecrets });
      cleanUpLater(() => api.close());
      return { url: api.url, admin: createClient({ url: api.url, key: ADMIN_KEY }) };
    },
  };
}

/** With a worker in this process, whose two runtimes have the hook `check`. */
export async function withHook(
  run: Hook['run'] = () => ({ decision: 'allow' }),
  { hook: more = {}, ...settings }: Parameters<typeof createWorld>[0] & { hook?: Partial<Hook> } = {},
) {
  const world = rewakeWorld(settings);
  const calls: HookContext[] = [];
  const hook: Hook = {
    id: 'check',
    event: 'preTool',
    run: (context) => (calls.push(context), run(context)),
    ...more,
  };
  const config = { runtimes: [RUNTIME, OTHER_RUNTIME].map((id) => ({ id, hooks: [hook] })) };
  return {
    ...world,
    config,
    calls,
    worker: await world.startWorker(config),
    activity: await world.follow(),
    schedule: (...args: Parameters<typeof rewake>) => world.engine.rewakes.schedule(rewake(...args)),
    send: (eventKey: string, payload?: Record<string, unknown>) =>
      world.engine.events.send({ eventType: 'approval', eventKey, payload }),
    called: (count = 1) => eventually(() => calls.length >= count && calls[count - 1]!),
  };
}

export const isEnding = ({ type, status }: Activity) =>
  type.startsWith('rewake.') && status !== undefined && status !== 'pending';
