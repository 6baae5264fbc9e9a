// Each expected error is one slip in a call that otherwise compiles. An unused `@ts-expect-error` fails the test.
import { type Config, createEngine, createHookRunner, createSchedulingTools, defineConfig } from 'tickwright';
import {
  type OutputOf,
  type Run,
  type Tickwright,
  createClient,
  createMaintenanceJobs,
} from 'tickwright/client';
import { startTestEngine } from 'tickwright/testing';
import { expectTypeOf } from 'vitest';
import type config from './tickwright.config.ts';
import type { send } from './tickwright.config.ts';

const client = createClient<typeof config>().as('user:alice');
const { runs, tasks } = client;
const runtime = 'agent:mail';
const name = 'A task';

export async function outputs() {
  const { id } = await runs.start({ runtime, tool: 'send', input: { to: 'kim' } });
  type Sent = { to: string; copies: number; at: string; note: string | undefined };
  const { status, output } = await runs.wait(id, { timeout: '2m' });
  expectTypeOf(output).toEqualTypeOf<Sent | undefined>();
  if (status === 'SUCCESS') expectTypeOf(output).toEqualTypeOf<Sent>();
  expectTypeOf((await runs.get(id)).output).toEqualTypeOf<Sent | undefined>();
  expectTypeOf((await runs.wait('run_1')).output).toBeUnknown();
  expectTypeOf((await runs.wait<OutputOf<typeof send>>('run_1')).output).toEqualTypeOf<Sent | undefined>();
  expectTypeOf(await runs.wait(id)).toExtend<Run>();
  await runs.cancel(id);

  type Summary = { summary: string; words: number } | undefined;
  const declared = await runs.start({ runtime, tool: 'summarize', input: { rows: [{ hours: '2' }] } });
  expectTypeOf(declared.output).toEqualTypeOf<Summary>();
  const named = await runs.start({ runtime, routine: 'digest', input: { hours: 2 } });
  expectTypeOf((await runs.wait(named.id)).output).toEqualTypeOf<Summary>();
  const inlineRoutine = await runs.start({ runtime, routine: 'inline' });
  expectTypeOf(inlineRoutine.output).toEqualTypeOf<Sent | undefined>();
  const inlineTool = await runs.start({ runtime, tool: 'inline', input: { n: 1 } });
  expectTypeOf(inlineTool.output).toEqualTypeOf<string | undefined>();
  const durable = await runs.start({ runtime, tool: 'agent', input: { goal: 'a' } });
  expectTypeOf(durable.output).toEqualTypeOf<{ goal: string; at: string } | undefined>();
  const nothing = await runs.start({ runtime, tool: 'ping' });
  expectTypeOf(nothing.output).toEqualTypeOf<null | undefined>();
  const stopped = await runs.start({ runtime, routine: 'mayStop' });
  expectTypeOf(stopped.output).toBeUnknown();
  const steps = await runs.start({ runtime, routine: [{ tool: 'ping' }], input: 1 });
  expectTypeOf(steps.output).toBeUnknown();
  const json = await runs.start({ runtime, tool: 'echo', input: { value: [{ a: [1] }] } });
  expectTypeOf(json.output).not.toBeAny();
}

export async function starts() {
  await runs.start({ runtime: 'agent:mail:inbox-7', tool: 'count', at: '1h', metadata: { a: 'b' } });
  await runs.start({ runtime: 'agent:web', tool: 'crawl', input: { url: 'https://example.com' } });
  await runs.start({ runtime: 'agent:web', tool: 'files.read', input: { path: 'a' } });
  await runs.start({ runtime: 'agent:web', tool: 'http.request', input: { url: 'https://example.com' } });
  await runs.start({ runtime: 'agent:planner', tool: 'schedule_task', input: { name } });
  await runs.startBatch({ runs: [{ runtime, tool: 'send', input: { to: 'kim' }, owner: 'user:kim' }] });

  // @ts-expect-error A misspelt tool.
  await runs.start({ runtime, tool: 'sned', input: { to: 'kim' } });
  // @ts-expect-error Another runtime's tool.
  await runs.start({ runtime, tool: 'crawl', input: { url: 'a' } });
  // @ts-expect-error This runtime has no `http`.
  await runs.start({ runtime, tool: 'http.request', input: { url: 'a' } });
  // @ts-expect-error An unknown MCP server.
  await runs.start({ runtime: 'agent:web', tool: 'flies.read', input: { path: 'a' } });
  // @ts-expect-error An unknown runtime.
  await runs.start({ runtime: 'agent:male', tool: 'send', input: { to: 'kim' } });
  // @ts-expect-error An input of the wrong type.
  await runs.start({ runtime, tool: 'send', input: { to: 7 } });
  // @ts-expect-error An input with an unknown field.
  await runs.start({ runtime, tool: 'send', input: { to: 'kim', cc: 'lee' } });
  // @ts-expect-error Another tool's input.
  await runs.start({ runtime, tool: 'send', input: { rows: [] } });
  // @ts-expect-error No input.
  await runs.start({ runtime, tool: 'send' });
  // @ts-expect-error What the schema gives, in place of what it takes.
  await runs.start({ runtime, tool: 'summarize', input: { rows: [{ hours: 2 }] } });
  // @ts-expect-error The input of a tool that has only a typed parameter.
  await runs.start({ runtime: 'agent:web', tool: 'crawl', input: { url: 1 } });
  // @ts-expect-error An input is never a template.
  await runs.start({ runtime, tool: 'send', input: { to: 'kim', copies: '${{ 1 }}' } });
  // @ts-expect-error A misspelt routine.
  await runs.start({ runtime, routine: 'digets', input: { hours: 2 } });
  // @ts-expect-error A routine's input of the wrong type.
  await runs.start({ runtime, routine: 'digest', input: { hours: '2' } });
  // @ts-expect-error Neither a tool nor a routine.
  await runs.start({ runtime });
  // @ts-expect-error Both.
  await runs.start({ runtime, tool: 'ping', routine: 'mayStop' });
  // @ts-expect-error An unknown field.
  await runs.start({ runtime, tool: 'ping', when: '1h' });
  // @ts-expect-error A misspelt tool among steps.
  await runs.start({ runtime, routine: [{ tool: 'pong' }] });
  // @ts-expect-error An unknown field of a step.
  await runs.start({ runtime, routine: [{ tool: 'ping', retries: 1 }] });
  // @ts-expect-error A wrong input in a batch.
  await runs.startBatch({ runs: [{ runtime, tool: 'send', input: { to: 7 } }] });
}

export async function registrations() {
  const { id } = await tasks.register({
    name,
    runtime,
    dryRun: true,
    schedule: { cron: '0 7 * * *', timezone: 'Asia/Seoul' },
    routine: [
      { id: 'a', tool: 'summarize', params: { rows: '${{ input.rows }}' }, maxRetries: 1 },
      { tool: 'summarize', params: { rows: [{ hours: '${{ item }}' }] }, forEach: 'input.hours' },
      { tool: 'send', params: { to: 'kim', copies: '${{ steps.a.words }}', tone: '$step.0.result' } },
      { tool: 'echo', params: { value: { a: ['${{ 1 }}'] } } },
      { parallel: [{ tool: 'ping' }, { id: 'b', tool: 'send', params: { to: 'lee' } }] },
      { call: 'digest', input: { hours: '${{ 2 }}' } },
      { approval: { prompt: 'Go on?' } },
    ],
    onFailure: [{ tool: 'ping' }],
  });
  await tasks.register({ name, runtime, routine: 'digest', input: { hours: 2 } });
  await tasks.register({ name, runtime: 'agent:web', routine: [{ tool: 'files.read', params: { a: 1 } }] });
  await tasks.registerBatch({ tasks: [{ name, runtime, routine: [{ tool: 'ping' }] }] });
  await tasks.update(id, { routine: [{ tool: 'ping' }], schedule: { endAt: null }, onFailure: null });

  // @ts-expect-error A misspelt tool.
  await tasks.register({ name, runtime, routine: [{ tool: 'pong' }] });
  // @ts-expect-error Another runtime's tool.
  await tasks.register({ name, runtime: 'agent:web', routine: [{ tool: 'ping' }] });
  // @ts-expect-error An unknown runtime.
  await tasks.register({ name, runtime: 'agent:male', routine: [{ tool: 'ping' }] });
  // @ts-expect-error A param of the wrong type.
  await tasks.register({ name, runtime, routine: [{ tool: 'send', params: { to: 'kim', copies: 'two' } }] });
  // @ts-expect-error An unknown param.
  await tasks.register({ name, runtime, routine: [{ tool: 'send', params: { to: 'kim', cc: 'lee' } }] });
  // @ts-expect-error No params.
  await tasks.register({ name, runtime, routine: [{ tool: 'send' }] });
  // @ts-expect-error A misspelt tool in a branch.
  await tasks.register({ name, runtime, routine: [{ parallel: [{ tool: 'pong' }] }] });
  // @ts-expect-error A misspelt tool in `onFailure`.
  await tasks.register({ name, runtime, routine: 'mayStop', onFailure: [{ tool: 'pong' }] });
  // @ts-expect-error A misspelt routine.
  await tasks.register({ name, runtime, routine: 'digets' });
  // @ts-expect-error A routine's input of the wrong type.
  await tasks.register({ name, runtime, routine: 'digest', input: { hours: '2' } });
  // @ts-expect-error A misspelt child.
  await tasks.register({ name, runtime, routine: [{ call: 'digets', input: { hours: 2 } }] });
  // @ts-expect-error A child's input of the wrong type.
  await tasks.register({ name, runtime, routine: [{ call: 'digest', input: { hours: true } }] });
  // @ts-expect-error An empty step.
  await tasks.register({ name, runtime, routine: [{}] });
  // @ts-expect-error An empty schedule.
  await tasks.register({ name, runtime, routine: 'mayStop', schedule: {} });
  // @ts-expect-error An unknown field.
  await tasks.register({ name, runtime, routine: 'mayStop', overlaps: 'skip' });
  // @ts-expect-error A misspelt tool in a batch.
  await tasks.registerBatch({ tasks: [{ name, runtime, routine: [{ tool: 'pong' }] }] });
  // @ts-expect-error A misspelt tool in an update.
  await tasks.update(id, { routine: [{ tool: 'pong' }] });
}

export async function otherWaysIn(loaded: typeof config) {
  const engine = createEngine<typeof config>({ redis: 'redis://127.0.0.1' });
  const { output } = await engine.as('user:kim').runs.start({ runtime, tool: 'inline', input: { n: 1 } });
  expectTypeOf(output).toEqualTypeOf<string | undefined>();
  // @ts-expect-error A misspelt tool.
  await engine.runs.start({ runtime, tool: 'pong' });
  await engine.close();

  const test = await (await startTestEngine<typeof config>({ config: loaded })).advance('1h');
  await test.client.runs.start({ runtime, tool: 'ping' });
  // @ts-expect-error A misspelt tool.
  await test.client.runs.start({ runtime, tool: 'pong' });
}

export async function asPlainClient(loaded: typeof config, chosen: string) {
  const plain: Tickwright = client;
  await plain.runs.start({ runtime, tool: chosen });
  createHookRunner({ config: loaded, runtime, client });
  createMaintenanceJobs(client, { runtime, tool: 'ping' });
  await createSchedulingTools(client, { owner: 'user:alice', runtime });
}

export function smallestAsPlainClient(): Tickwright[] {
  const bare = defineConfig({ runtimes: [{ id: 'agent:bare' }] });
  const single = defineConfig({ runtimes: [{ id: 'agent:single', tools: { ping: { run: () => 1 } } }] });
  void [bare, single];
  return [createClient<typeof bare>(), createClient<typeof single>(), createClient<Config>()];
}
