import { DAY, MINUTE, type SettingsInput, type TaskInput, isOpen, parseTimetable } from '@tickwright/core';
import { type WorkerOptions, createEngine, startWorker } from '@tickwright/engine';
import type { Config, Tool } from '@tickwright/runtime';
import { pino } from 'pino';
import { cleanUpLater } from './cleanup.ts';
import { eventually } from './eventually.ts';
import { connectRedis, sharedRedisUrl, uniquePrefix } from './redis.ts';

export const RUNTIME = 'agent:test';

export const configWith = (tools: Record<string, Tool>): Config => ({ runtimes: [{ id: RUNTIME, tools }] });

/** A daily cron whose last tick was moments ago, so that no real tick comes during a test. */
export function recentDaily(minutesAgo = 1) {
  const tick = Math.floor(Date.now() / MINUTE - minutesAgo) * MINUTE;
  const date = new Date(tick);
  return { tick, cron: `${date.getUTCMinutes()} ${date.getUTCHours()} * * *` };
}

/** One store under its own prefix, with an engine on it and the means to start workers in this process. */
export function createWorld({ url = sharedRedisUrl(), ...given }: SettingsInput & { url?: string } = {}) {
  const settings = { prefix: uniquePrefix(), lease: '3s', ...given };
  const logs: Record<string, unknown>[] = [];
  const logger = pino({}, { write: (line) => void logs.push(JSON.parse(line)) });
  const engine = createEngine({ redis: url, settings, logger });
  cleanUpLater(() => engine.close());
  const redis = connectRedis(url);
  const daily = recentDaily();
  const keyOf = (id: string, name: string) => `${settings.prefix}:{${id.split('_')[2]}}:${name}`;

  async function backdate(id: string, ticks: number) {
    const [records, definitions] = [keyOf(id, 'task-records'), keyOf(id, 'task-definitions')];
    const record = JSON.parse((await redis.hget(records, id))!);
    const definition = JSON.parse((await redis.hget(definitions, id))!);
    const cron = parseTimetable(record.timetable);
    let first = cron.previous(Date.now());
    for (let count = 1; count < ticks; count += 1) first = cron.previous(first - 1);
    const SINCE = 3;
    await redis.hset(definitions, id, JSON.stringify(definition.with(SINCE, first - DAY)));
    await redis.hset(records, id, JSON.stringify({ ...record, watermark: first - 1 }));
    return { timetables: keyOf(id, `timetables:${record.pool}`), name: record.timetable as string, first };
  }

  return {
    engine,
    redis,
    logs,
    logger,
    settings,
    url,
    keyOf,
    /** The last tick of the cron that `register` uses by default. */
    tick: daily.tick,
    cron: daily.cron,
    /** For `spawnApi` and `spawnWorker`, so that real processes share this store. */
    process: { redis: url, prefix: settings.prefix, env: { TICKWRIGHT_LEASE: settings.lease } },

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

    /** Backdates tasks so that their last `ticks` ticks are due. A worker's next sweep finds them. */
    async makeDue(tasks: { id: string } | { id: string }[], ticks = 1) {
      const due = await Promise.all([tasks].flat().map(({ id }) => backdate(id, ticks)));
      const distinct = new Map(due.map((each) => [JSON.stringify(each), each]));
      for (const { timetables, name, first } of distinct.values())
        await redis.zadd(timetables, 'XX', 'LT', first, name);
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
