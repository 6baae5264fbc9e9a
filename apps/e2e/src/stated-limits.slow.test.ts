import { DAY, MINUTE, resolveSettings, toInstant } from '@tickwright/core';
import { runRoutine } from '@tickwright/engine';
import { createHookRunner } from '@tickwright/runtime';
import { pino } from 'pino';
import { beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { type Platform, greeting, startPlatform } from './support/api.ts';
import { connectRedis, eventually } from './support/index.ts';

const KIB = 1024;
const MIB = 1024 * KIB;

const times = <T>(count: number, item: T): T[] => Array(count).fill(item);
/** An object of this many bytes as JSON, and of fewer characters. */
const sized = (bytes: number) => ({ a: `작업${'x'.repeat(bytes - 14)}` });
const nested = (depth: number) => (depth === 1 ? {} : { a: nested(depth - 1) });
const tools = {
  echo: { run: (input) => input },
  sized: { run: ({ bytes }) => sized(bytes) },
  nested: { run: ({ depth }) => nested(depth) },
};

let api: Platform;
let serial = 0;
const newOwner = () => api.admin.as(`user:${serial++}`);

beforeAll(async () => {
  api = await startPlatform();
  // Nothing serves this pool afterwards, so its runs stay queued.
  const hooks = [{ id: 'check', event: 'postTool', run: () => undefined }];
  await (await api.addWorker([{ id: 'agent:idle', pool: 'idle', tools, hooks }])).close();
});

const register = (routine, more = {}, client = newOwner()) =>
  client.tasks.register(greeting({ routine, ...more }));
const registerIdle = (more) => register([{ tool: 'echo' }], { runtime: 'agent:idle', ...more });
const send = (payload, client = newOwner()) => client.events.send({ eventType: 'a', eventKey: 'b', payload });
const schedule = (more) =>
  api.admin.rewakes.schedule({
    runtime: 'agent:idle',
    hookId: 'check',
    hookEvent: 'postTool',
    reason: 'a test',
    trigger: { delay: '1h' },
    ...more,
  });

async function run(routine) {
  const { status, error } = await runRoutine(routine, { tools });
  if (status !== 'SUCCESS') throw new Error(error);
}

async function post(body: string) {
  const response = await api.request('POST', '/v1/cron/preview', { body });
  if (response.status !== 200) throw new Error(response.body.detail);
}

async function fillQuota(count: number) {
  const owner = newOwner();
  for (const step of times(count, { tool: 'echo' })) await register([step], {}, owner);
}

async function queueRuns(count: number) {
  const { id } = await registerIdle({ overlap: 'queue-all' });
  // The first is open, and the others wait behind it.
  await Promise.all(times(count + 1, id).map((each) => api.admin.tasks.run(each)));
}

async function backfill(ticks: number) {
  const { id } = await registerIdle({ schedule: { cron: '0 0 * * *' } });
  const start = Date.parse('2020-01-01T12:00:00Z');
  await api.admin.tasks.backfill(id, { from: toInstant(start), to: toInstant(start + ticks * DAY) });
}

const output = (bytes) => ({ tool: 'sized', params: { bytes } });
const echo = (params) => ({ tool: 'echo', params });

// Every limit has its default here, so the table also holds the defaults to what the manual says.
test.each<[string, number, string, (value: number) => unknown]>([
  ['tasks of an owner', 10, '10 tasks', fillQuota],
  [
    'tasks in a batch',
    1000,
    '1000',
    (count) => api.admin.tasks.registerBatch({ tasks: times(count, greeting()) }),
  ],
  ['items in a page', 1000, '1000', (limit) => newOwner().tasks.list({ limit })],
  ['bytes in a body', 16 * MIB, '16 MiB', (bytes) => post('{"cron":"0 0 * * *"}'.padEnd(bytes))],
  ['steps', 100, '100', (count) => register(times(count, { tool: 'echo' }))],
  [
    'steps, with branches',
    100,
    '100',
    (count) => register([{ parallel: times(count - 1, { tool: 'echo' }) }]),
  ],
  ["bytes of a step's params", 256 * KIB, '256 KiB', (bytes) => register([echo(sized(bytes))])],
  [
    "bytes of a routine's params",
    256 * KIB,
    '256 KiB',
    (bytes) => register([echo(sized(KIB)), echo(sized(bytes - KIB))]),
  ],
  ['levels of params', 32, '32 levels', (depth) => register([echo(nested(depth))])],
  ['runs that wait their turn', 100, '100 runs', queueRuns],
  ['ticks in a backfill', 100, '100 ticks', backfill],
  ['bytes of an output', MIB, '1 MiB', (bytes) => run([output(bytes)])],
  [
    "bytes of a run's outputs",
    4 * MIB,
    '4 MiB',
    (bytes) => run([...times(4, output(MIB - KIB)), output(bytes - 4 * (MIB - KIB))]),
  ],
  ['levels of an output', 32, '32 levels', (depth) => run([{ tool: 'nested', params: { depth } }])],
  [
    'items in a loop',
    10_000,
    '10000',
    (count) =>
      run([
        { id: 'first', ...echo({ list: times(count, 0) }) },
        { tool: 'echo', forEach: 'steps.first.list' },
      ]),
  ],
  ['bytes of state in one step', 64 * KIB, '64 KiB', (bytes) => run([{ setState: sized(bytes) }])],
  // A value counts as its name and its JSON.
  [
    "bytes of a task's state",
    64 * KIB,
    '64 KiB',
    (bytes) => run([{ setState: { a: sized(KIB - 1) } }, { setState: { b: sized(bytes - KIB - 1) } }]),
  ],
  ["bytes of an event's payload", 256 * KIB, '256 KiB', (bytes) => send(sized(bytes))],
  ["levels of an event's payload", 32, '32 levels', (depth) => send(nested(depth))],
  ["bytes of a rewake's payload", 256 * KIB, '256 KiB', (bytes) => schedule({ payload: sized(bytes) })],
  ["bytes of a rewake's tool input", MIB, '1 MiB', (bytes) => schedule({ toolInput: sized(bytes) })],
  ["bytes of a rewake's tool output", MIB, '1 MiB', (bytes) => schedule({ toolOutput: sized(bytes) })],
  ["bytes of a rewake's correlation", 16 * KIB, '16 KiB', (bytes) => schedule({ correlation: sized(bytes) })],
  ["levels of a rewake's payload", 32, '32 levels', (depth) => schedule({ payload: nested(depth) })],
  ['partitions', 256, '256', (partitions) => resolveSettings({ partitions })],
  ['levels that may be allowed', 500, '500', (maxDepth) => resolveSettings({ maxDepth })],
  ['characters of the prefix', 64, '64', (length) => resolveSettings({ prefix: 'p'.repeat(length) })],
])('%s: %i is taken and one more is refused', async (_name, limit, named, attempt) => {
  await attempt(limit);
  await expect(async () => attempt(limit + 1)).rejects.toThrow(named);
});

test.each<[string, number, (value: number) => unknown]>([
  ['milliseconds of a lease', 300, (millis) => resolveSettings({ lease: `${millis}ms` })],
  ['characters of the admin key', 16, (length) => api.addApi({ adminKey: 'k'.repeat(length) })],
  ['characters of a webhook secret', 16, (length) => api.addApi({ webhookSecrets: ['s'.repeat(length)] })],
])('%s: %i is taken and one less is refused', async (_name, least, attempt) => {
  await attempt(least);
  await expect(async () => attempt(least - 1)).rejects.toThrow(`at least ${least}`);
});

const hang = () => new Promise<never>(() => {});

test.each([
  ['a step', 5 * MINUTE, { tool: 'hang' }, 'RUNNING', 'FAILURE'],
  ['a wait for an event', DAY, { waitFor: { eventType: 'a', eventKey: 'b' } }, 'WAITING', 'FAILURE'],
  ['an approval', DAY, { approval: { prompt: 'Go?' } }, 'WAITING', 'CANCELLED'],
])('%s times out at %i ms and no sooner', async (_name, millis, step, before, after) => {
  const run = await runRoutine([step], { tools: { hang: { run: hang } }, waitForTools: false });
  expect((await run.advance(`${millis - 1}ms`)).status).toBe(before);
  expect((await run.advance('1ms')).status).toBe(after);
});

test('a hook times out at 30 s and no sooner', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => void vi.useRealTimers());
  const hooks = [{ id: 'slow', event: 'preTool' as const, run: hang }];
  const runner = createHookRunner({
    config: { runtimes: [{ id: 'agent:demo', hooks }] },
    runtime: 'agent:demo',
    client: api.admin,
    logger: pino({ level: 'silent' }),
  });
  const settled = vi.fn();
  void runner.run('preTool', { toolName: 'deploy' }).then(settled);
  await vi.advanceTimersByTimeAsync(29_999);
  expect(settled).not.toHaveBeenCalled();
  await vi.advanceTimersByTimeAsync(1);
  expect(settled).toHaveBeenCalledWith(expect.objectContaining({ decision: 'deny' }));
});

test.each([
  ['ownerEventBytes', 'user:alice'],
  ['systemEventBytes', 'system:system'],
])('%s holds events up to the byte', async (setting, owner) => {
  const { admin } = await startPlatform({ settings: { [setting]: 4 * KIB } });
  // An event also counts for its record and for an index entry per audience.
  const room = 4 * KIB - 400 - (owner === 'system:system' ? 2 : 1) * 102;
  await expect(send(sized(room + 1), admin.as(owner))).rejects.toThrow('4 KiB');
  await send(sized(room), admin.as(owner));
  await expect(send({}, admin.as(owner))).rejects.toThrow('4 KiB');
});

test('history keeps an output of 4 KiB whole, and marks one that it cut', async () => {
  const { id } = await register([echo(sized(4 * KIB)), echo(sized(4 * KIB + 1))]);
  const [whole, cut] = (await api.runToEnd(id)).steps;
  expect([whole.output, whole.outputCut, cut.outputCut]).toEqual([sized(4 * KIB), undefined, true]);
});

test('an idempotency key holds for an hour, and is free again after its window', async () => {
  const once = async ({ admin }: Platform) =>
    (await admin.tasks.register(greeting(), { idempotencyKey: 'k' })).id;
  const own = await startPlatform();
  const first = await once(own);
  expect(await once(own)).toBe(first);
  const redis = connectRedis();
  const [key] = await redis.keys(`${own.settings.prefix}:*:idempotency:*`);
  expect(Math.ceil((await redis.pttl(key)) / (10 * MINUTE))).toBe(6);
  await redis.pexpire(key, 1);
  await eventually(async () => (await once(own)) !== first);
});
