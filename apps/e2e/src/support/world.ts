import {
  DAY,
  MINUTE,
  type Run,
  type SettingsInput,
  type Task,
  type TaskInput,
  isOpen,
  parseCron,
} from '@tickwright/core';
import { type WorkerOptions, createEngine, keysOf, startWorker } from '@tickwright/engine';
import type { Config, Tool } from '@tickwright/runtime';
import {
  KEY_NAMES,
  type Work,
  decodeDefinition,
  decodeTask,
  decodeWork,
  encodeDefinition,
  encodeTask,
  encodeWork,
} from '@tickwright/state';
import { pino } from 'pino';
import { cleanUpLater } from './cleanup.ts';
import { eventually } from './eventually.ts';
import { connectRedis, defaultPartitions, sharedRedisUrl, uniquePrefix } from './redis.ts';

export const RUNTIME = 'agent:test';

export const configWith = (tools: Record<string, Tool>): Config => ({ runtimes: [{ id: RUNTIME, tools }] });

export const noop: Tool = { idempotent: true, run: () => 'done' };
export const NOOP = [{ tool: 'noop' }];

/** A daily cron whose last tick was moments ago, so that no real tick comes during a test. */
export function recentDaily(minutesAgo = 1) {
  const tick = Math.floor(Date.now() / MINUTE - minutesAgo) * MINUTE;
  const date = new Date(tick);
  return { tick, cron: `${date.getUTCMinutes()} ${date.getUTCHours()} * * *` };
}

/** A test that waits for a misspelt key to go, or asserts that it has gone, would pass at once. */
function knownKeyName(name: string) {
  const isKnown = Object.values(KEY_NAMES).some(
    (each) => name === each || name.startsWith(each.endsWith(':') ? each : `${each}:`),
  );
  if (!isKnown) throw new Error(`the store has no key named ${name}`);
  return name;
}

/** One store under its own prefix, with an engine on it and the means to start workers in this process. */
export function createWorld({ url = sharedRedisUrl(), ...given }: SettingsInput & { url?: string } = {}) {
  const settings = { prefix: uniquePrefix(), lease: '3s', partitions: defaultPartitions(url), ...given };
  const logs: Record<string, unknown>[] = [];
  const logger = pino({}, { write: (line) => void logs.push(JSON.parse(line)) });
  const engine = createEngine({ redis: url, settings, logger });
  cleanUpLater(() => engine.close());
  const redis = connectRedis(url);
  const daily = recentDaily();
  /** What each partition's keys start with. */
  const bases = Array.from(
    { length: Number(settings.partitions ?? 1) },
    (_, partition) => keysOf(settings.prefix, partition, Number(settings.partitions)).base,
  );
  const baseOf = (id: string) => bases[Number(id.split('_')[2])];
  const keyOf = (id: string, name: string) => baseOf(id) + knownKeyName(name);

  async function editTask<T>(id: string, edit: (record: any, definition: any) => T) {
    const [records, definitions] = [keyOf(id, 'tasks-by-id'), keyOf(id, 'task-definitions')];
    const record = decodeTask(id, (await redis.hget(records, id))!);
    const definition = decodeDefinition((await redis.hget(definitions, id))!);
    const result = edit(record, definition);
    await redis.hset(definitions, id, encodeDefinition(definition));
    await redis.hset(records, id, encodeTask(record));
    return result;
  }

  const backdate = (id: string, ticks: number) =>
    editTask(id, (record, definition) => {
      const cron = parseCron(definition.schedule.cron, definition.schedule.timezone);
      let first = cron.previous(Date.now());
      for (let count = 1; count < ticks; count += 1) first = cron.previous(first - 1);
      record.watermark = first - 1;
      definition.since = first - DAY;
      return { timetables: keyOf(id, `timetables:${record.pool}`), name: record.timetable as string, first };
    });

  /** Backdates tasks so that their last `ticks` ticks are due. A worker's next sweep finds them. */
  async function makeDue(tasks: { id: string } | { id: string }[], ticks = 1) {
    const due = await Promise.all([tasks].flat().map(({ id }) => backdate(id, ticks)));
    const distinct = new Map(due.map((each) => [JSON.stringify(each), each]));
    for (const { timetables, name, first } of distinct.values())
      await redis.zadd(timetables, 'XX', 'LT', first, name);
  }

  const queue = async (kind: 'runs' | 'ticks') =>
    (await engine.queues()).find(({ name }) => name === `default.${kind}`)!;

  return {
    engine,
    redis,
    logs,
    logger,
    settings,
    url,
    bases,
    baseOf,
    keyOf,
    /** Changes a task's stored record, and its definition's `schedule` and `since`, in place. */
    editTask,
    /** Changes the record of an open run in place. */
    async editWork(id: string, edit: (work: Work) => Partial<Work>) {
      const work = decodeWork(id, (await redis.hget(keyOf(id, 'work'), id))!);
      await redis.hset(keyOf(id, 'work'), id, encodeWork({ ...work, ...edit(work) }));
    },
    /** The last tick of the cron that `register` uses by default. */
    tick: daily.tick,
    cron: daily.cron,
    /** For `spawnApi` and `spawnWorker`, so that real processes share this store. */
    process: {
      redis: url,
      prefix: settings.prefix,
      env: { TICKWRIGHT_LEASE: settings.lease, TICKWRIGHT_PARTITIONS: String(bases.length) },
    },

    async startWorker(config: Config, options: Partial<WorkerOptions> = {}) {
      const all = { shutdownGrace: '1s', ...settings, ...options.settings };
      const worker = await startWorker({ redis: url, logger, config, ...options, settings: all });
      cleanUpLater(() => worker.close());
      return worker;
    },

    register: (routine: TaskInput['routine'], more: Partial<TaskInput> = {}) =>
      engine.tasks.register({
        name: 'test',
        runtime: RUNTIME,
        schedule: { cron: daily.cron },
        routine,
        ...more,
      }),

    /** In slices, so that on a busy machine no call waits out its timeout behind the others. */
    async registerMany(inputs: TaskInput[]) {
      const tasks: Task[] = [];
      while (tasks.length < inputs.length) {
        const { items } = await engine.tasks.registerBatch({
          tasks: inputs.slice(tasks.length, tasks.length + 250),
        });
        for (const item of items) {
          if ('code' in item) throw new Error(item.detail);
          tasks.push(item);
        }
      }
      return tasks;
    },

    makeDue,
    /** The default pool's BullMQ queue in the first partition. A test that relies on it sets `partitions: 1`. */
    queue,

    /** `makeDue`, and rings the bell so that the test does not wait for the reconciler. */
    async fire(tasks: { id: string } | { id: string }[], ticks = 1) {
      await makeDue(tasks, ticks);
      const bells = (await engine.queues()).filter(({ name }) => name.startsWith('default.ticks'));
      await Promise.all(
        bells.map((bell) => bell.add('bell', { due: Date.now() }, { removeOnComplete: true })),
      );
    },

    /**
     * Moves cron tasks and timetables into the past, as if days had gone by.
     * Unlike `makeDue` it repairs nothing, so only what is really owed comes due. No worker may be claiming meanwhile.
     */
    async passDays(days: number) {
      for (const base of bases) {
        for (const id of await redis.hkeys(`${base}tasks-by-id`)) {
          await editTask(id, (record, definition) => {
            record.watermark -= days * DAY;
            if (record.paused) record.paused.at -= days * DAY;
            definition.since -= days * DAY;
          });
        }
        for (const name of await redis.zrange(`${base}timetables:default`, '0', '-1'))
          await redis.zincrby(`${base}timetables:default`, -days * DAY, name);
      }
    },

    /** Oldest first. */
    history: async ({ id }: { id: string }) =>
      (await engine.tasks.history(id, { limit: 1000 })).items.reverse(),

    ended: ({ id }: { id: string }) =>
      eventually(async () => {
        const run = await engine.runs.get(id);
        return !isOpen(run.status) && run;
      }),

    /** The history, oldest first, once it has `rows` rows and none is open. */
    settled({ id }: { id: string }, rows = 1) {
      return eventually(async () => {
        const { items } = await engine.tasks.history(id, { limit: 1000 });
        return items.length >= rows && !items.some((run) => isOpen(run.status)) && items.reverse();
      });
    },
  };
}

export type World = ReturnType<typeof createWorld>;

/** A tool that says when it is entered, and returns when the test lets it. */
export function gate(more: Partial<Tool> = {}) {
  const calls: { input: unknown; context: Parameters<Tool['run']>[1]; open: (output?: unknown) => void }[] =
    [];
  let isOpenForAll = false;
  const tool: Tool = {
    ...more,
    run: (input, context) =>
      new Promise((open) => {
        calls.push({ input, context, open });
        if (isOpenForAll) open('through');
      }),
  };
  return {
    tool,
    calls,
    entered: (count = 1) => eventually(() => calls.length >= count && calls[count - 1]!),
    openAll() {
      isOpenForAll = true;
      for (const call of calls) call.open('through');
    },
  };
}

/** History as short text, such as `['MISSED superseded x2', 'SUCCESS']`. */
export const outline = (runs: Run[]) =>
  runs.map(({ status, reason, count = 1 }) =>
    [status, reason, count > 1 && `x${count}`].filter(Boolean).join(' '),
  );

/** A world whose catalogue has these tools, and whose fleet is down until the test calls `start`. */
export async function createIdleWorld(
  tools: Record<string, Tool> = { noop },
  settings: Parameters<typeof createWorld>[0] = {},
) {
  const world = createWorld(settings);
  const start = (options?: Partial<WorkerOptions>) => world.startWorker(configWith(tools), options);
  await (await start()).close();
  return { ...world, start, tasks: world.engine.tasks };
}
