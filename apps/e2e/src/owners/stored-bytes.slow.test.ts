import { describe, expect, test } from 'vitest';
import { eventually, startRedis } from '../support/index.ts';
import { NOOP, RUNTIME, configWith, createIdleWorld, createWorld, noop } from '../support/world.ts';

const owner = 'user:kim';
const tools = { noop, text: { run: ({ bytes }) => 'x'.repeat(bytes) } };
const text = (bytes) => ({ tool: 'text', params: { bytes } });
const repeat = (count, make) => Promise.all(Array.from({ length: count }, (_, index) => make(index)));

/** All but the activity stream and the finished jobs, which have caps of their own. */
async function memoryOf({ redis, settings, queue }) {
  await (await queue('runs')).clean(0, 0, 'completed');
  const keys = (await redis.keys(`${settings.prefix}:*`)).filter((key) => !/:(activity|reply:)/.test(key));
  const sizes = await Promise.all(keys.map((key) => redis.call('MEMORY', 'USAGE', key, 'SAMPLES', 0)));
  return sizes.reduce((sum, size) => sum + Number(size), 0);
}

async function runAll(world, kim, routine, count, status) {
  const task = await world.register(routine, { owner, overlap: 'allow' });
  await repeat(count, () => kim.tasks.run(task.id));
  const worker = await world.start();
  await eventually(async () => (await world.history(task)).every((run) => run.status === status));
  await worker.close();
}

const rewake = { runtime: RUNTIME, hookId: 'a', hookEvent: 'postTool', reason: 'a' };
const SHAPES = {
  'small tasks': (world) => repeat(300, () => world.register(NOOP, { owner })),
  'tasks with a cron each': (world) =>
    repeat(200, (index) =>
      world.register(NOOP, { owner, schedule: { cron: `${index % 60} ${index >> 4} 1 1 *` } }),
    ),
  'one-offs': (world) =>
    repeat(300, (index) => world.register(NOOP, { owner, schedule: { at: `${index + 1}h` } })),
  'large tasks': (world) =>
    repeat(10, () => world.register([{ tool: 'noop', params: { pad: '작업'.repeat(20_000) } }], { owner })),
  'short rows': (world, kim) => runAll(world, kim, NOOP, 400, 'SUCCESS'),
  'long rows': (world, kim) => runAll(world, kim, [text(3000), text(9000)], 100, 'SUCCESS'),
  'sleeping runs': (world, kim) => runAll(world, kim, [text(50_000), { sleep: '1h' }], 30, 'WAITING'),
  approvals: (world, kim) => runAll(world, kim, [{ approval: { prompt: 'Go?' } }], 200, 'WAITING'),
  'queued runs with metadata': (_world, kim) =>
    repeat(300, (index) =>
      kim.runs.start({ runtime: RUNTIME, tool: 'noop', metadata: { a: `${index}`, b: 'c' } }),
    ),
  rewakes: (_world, kim) =>
    repeat(300, (index) => kim.rewakes.schedule({ ...rewake, trigger: { delay: `${index + 1}s` } })),
  events: (_world, kim) => repeat(300, (index) => kim.events.send({ eventType: 'a', eventKey: `${index}` })),
  async 'idempotency keys'(world, kim) {
    const { id } = await world.register(NOOP, { owner });
    await repeat(300, (index) => kim.tasks.resume(id, {}, { idempotencyKey: `${index}` }));
  },
};

test.each(Object.keys(SHAPES))(
  'the count of %s is within a factor of two of what Redis uses',
  async (shape) => {
    const settings = { partitions: 1, taskQuota: 1000, maxQueuedRuns: 1000, historyRuns: 1000 };
    const world = await createIdleWorld(tools, settings);
    const before = await memoryOf(world);
    await SHAPES[shape](world, world.engine.as(owner));
    const ratio = (await world.engine.owners.get(owner)).storage.bytes / ((await memoryOf(world)) - before);
    expect(ratio).toBeGreaterThan(0.5);
    expect(ratio).toBeLessThan(2);
  },
);

describe('on a full Redis, lowered settings free what is stored', () => {
  test.each([
    [{ historyRuns: 3 }, 3, 30],
    [{ historyAge: '1ms', historyKeptRuns: 2 }, 2, 0],
  ])('%j', async (lowered, rows, started) => {
    const world = createWorld({ url: (await startRedis()).url, lease: '1s' });
    const kim = world.engine.as(owner);
    const first = await world.startWorker(configWith(tools));
    const task = await world.register([text(3000)], { owner, overlap: 'queue-all' });
    await repeat(30, () => kim.tasks.run(task.id));
    await repeat(30, async () => world.ended(await kim.runs.start({ runtime: RUNTIME, tool: 'noop' })));
    await world.settled(task, 30);
    await first.close();

    await world.redis.config('SET', 'maxmemory', '1');
    await expect(world.register(NOOP)).rejects.toThrow('Redis is full');
    await world.startWorker(configWith(tools), { settings: lowered });
    await eventually(async () => (await kim.runs.list({ limit: 100 })).items.length === rows + started);
    expect(await world.history(task)).toHaveLength(rows);
    await world.redis.config('SET', 'maxmemory', '0');
  });
});
