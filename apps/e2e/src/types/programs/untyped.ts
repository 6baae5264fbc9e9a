// Programs that give no type argument. Each expected error is a shape that no config could make valid.
import {
  type Config,
  type Routine,
  type ScheduleInput,
  type TaskInput,
  type Tool,
  createClient,
  createEngine,
  defineConfig,
  defineRoutine,
  defineTool,
  startWorker,
  z,
} from 'tickwright';
import { runRoutine, startTestEngine } from 'tickwright/testing';
import { expectTypeOf } from 'vitest';
import config from './tickwright.config.ts';

const { tasks, runs } = createClient();
const task = { name: 'A task', runtime: 'agent:any', routine: [{ tool: 'any', params: { a: 1 } }] };
const run = () => null;

export async function anyNames(runtime: string, tool: string, given: TaskInput, isOnce: boolean) {
  const { id } = await runs.start({ runtime, tool, input: { any: 'thing' } });
  expectTypeOf((await runs.wait(id)).output).toBeUnknown();
  await tasks.register(given);
  await tasks.register({ ...task, schedule: isOnce ? { at: '1h' } : { cron: '0 7 * * *' } });
  await createEngine({ redis: 'redis://127.0.0.1' }).tasks.register(task);
  await (await startTestEngine({ config })).client.runs.start({ runtime, tool });
  await runRoutine([{ tool }], { config });
  await startWorker({ redis: 'redis://127.0.0.1', config });

  const { name, schedule, routine } = await tasks.get(id);
  await tasks.register({ name, runtime, schedule, routine });
  await tasks.update(id, { schedule: { timezone: 'UTC' } });
  expectTypeOf(schedule?.timezone).toEqualTypeOf<string | undefined>();
  if (Array.isArray(routine)) expectTypeOf(routine[0]?.tool).toEqualTypeOf<string | undefined>();
}

export async function widelyTypedConfig(tools: Record<string, Tool>, id: string, chosen: string) {
  const wide = defineConfig({ runtimes: [{ id, tools }] });
  await createClient<typeof wide>().runs.start({ runtime: chosen, tool: chosen, input: { a: 1 } });
  await createClient<Config>().tasks.register({ ...task, runtime: chosen });
  const built = defineConfig({ runtimes: ['a', 'b'].map((each) => ({ id: `agent:${each}`, tools })) });
  return defineConfig({
    ...built,
    runtimes: [...built.runtimes, ...wide.runtimes, ...config.runtimes],
  }) satisfies Config;
}

export const schedules: ScheduleInput[] = [
  { cron: ['0 9 * * *'], except: ['2030-12-25'] },
  { every: '90m', startAt: '2030-01-01T00:00:00Z' },
  { rrule: 'FREQ=DAILY', timezone: 'UTC' },
  { at: '1h' },
  // @ts-expect-error No kind.
  {},
  // @ts-expect-error Only an option.
  { timezone: 'UTC' },
  // @ts-expect-error Two kinds.
  { cron: '0 9 * * *', every: '1h' },
  // @ts-expect-error A one-off with a repeating schedule's option.
  { at: '1h', maxRuns: 2 },
];

export const steps: Routine = [
  { tool: 'a', forEach: 'input', concurrency: 2 },
  { if: 'true', sleep: '1h' },
  // @ts-expect-error No kind.
  {},
  // @ts-expect-error Only params.
  { params: {} },
  // @ts-expect-error Two kinds.
  { tool: 'a', sleep: '1h' },
  // @ts-expect-error Another kind's field.
  { sleep: '1h', maxRetries: 1 },
  // @ts-expect-error A tool takes `params`.
  { tool: 'a', input: {} },
];

export async function shapesInCalls() {
  // @ts-expect-error An empty step.
  await tasks.register({ ...task, routine: [{}] });
  // @ts-expect-error An empty schedule.
  await tasks.register({ ...task, schedule: {} });
  // @ts-expect-error An empty schedule in a batch.
  await tasks.registerBatch({ tasks: [{ ...task, schedule: {} }] });
  // @ts-expect-error An empty step in an update.
  await tasks.update('task_1', { routine: [{}] });
  // @ts-expect-error An empty step in a start.
  await runs.start({ runtime: 'agent:any', routine: [{}] });
  // @ts-expect-error An empty step in the test kit.
  await runRoutine([{}], {});
}

export function definitions() {
  defineTool<{ a: string }>({ run: ({ a }) => a.length });
  defineTool({ run: (input) => expectTypeOf(input).toEqualTypeOf<Record<string, unknown>>() });
  defineTool({ input: z.object({ a: z.string() }), idempotent: ({ a }) => a === 'read', run });
  const output = z.object({ state: z.enum(['open', 'closed']) });
  defineTool({ output, run: async () => ({ state: 'open' }) });
  defineTool({ output, run: (_input, ctx) => ({ state: ctx.attempt > 1 ? 'open' : 'closed' }) });
  // @ts-expect-error A field of the wrong type.
  defineTool({ output, run: async () => ({ state: 1 }) });
  // @ts-expect-error A missing field.
  defineTool({ output, run: () => ({}) });
  // @ts-expect-error Only a durable tool has these calls.
  defineTool({ run: (_input, ctx) => ctx.sleep('nap', '1h') });
  // @ts-expect-error An unknown field of a tool.
  defineTool({ idempotant: true, run });
  // @ts-expect-error An empty step.
  defineRoutine({ steps: [{}] });
  // @ts-expect-error An unknown field of a step.
  defineRoutine({ steps: [{ tool: 'a', retries: 1 }] });
  // @ts-expect-error An unknown field of a config.
  defineConfig({ runtimes: [{ id: 'agent:a' }], credential: run });
  // @ts-expect-error An unknown field of a runtime.
  defineConfig({ runtimes: [{ id: 'agent:a', tool: {} }] });
  // @ts-expect-error An unknown field of a tool in a config.
  defineConfig({ runtimes: [{ id: 'agent:a', tools: { a: { idempotant: true, run } } }] });
  // @ts-expect-error Only an unknown field, where all are optional.
  defineConfig({ runtimes: [{ id: 'agent:a', http: { allowAll: true } }] });
  // @ts-expect-error An unknown field deep in a config.
  defineConfig({ runtimes: [{ id: 'agent:a', taskDefaults: { retention: { runs: 1, days: 2 } } }] });
}
