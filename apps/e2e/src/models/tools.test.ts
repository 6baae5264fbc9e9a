import { createSchedulingTools, routineSchedulingTools } from '@tickwright/mcp/tools';
import { beforeAll, describe, expect, it } from 'vitest';
import { z } from 'zod';
import { RUNTIME, type World, createWorld, eventually } from '../support/index.ts';

const tools = {
  send: { input: z.object({ to: z.string() }), run: ({ to }) => `sent to ${to}` },
  echo: { run: (input) => input },
  flood: { run: () => 'x'.repeat(100_000) },
  ...routineSchedulingTools(),
};
const wordy = Object.fromEntries(
  Array.from({ length: 40 }, (_, index) => [
    `tool${index}`,
    { ...tools.send, description: 'y'.repeat(1000) },
  ]),
);

let world: World;
let owners = 0;
beforeAll(async () => {
  world = createWorld({ taskQuota: 3 });
  const other = {
    id: 'agent:other',
    tools: { ...tools, ...wordy },
    taskDefaults: { timezone: 'Europe/Paris' },
  };
  await world.startWorker({ runtimes: [{ id: RUNTIME, tools }, other] });
});

async function model(options = {}) {
  const binding = { owner: `user:${(owners += 1)}`, runtime: RUNTIME, ...options };
  const offered = await createSchedulingTools(world.engine, binding);
  const call = (name, input = {}): Promise<any> => offered.find((tool) => tool.name === name)!.execute(input);
  const schedule = (changes = {}) => call('schedule_task', task(changes));
  return { ...binding, offered, call, schedule };
}

const cron = (cron_expression, more = {}) => ({ type: 'cron', cron_expression, ...more });
const task = (changes = {}) => ({
  name: 'Leap day',
  schedule: cron('0 7 29 2 *'),
  routine: [{ tool: 'send', tool_params: { to: 'alice' } }],
  ...changes,
});
const finished = (id) => eventually(async () => (await world.engine.tasks.get(id)).status === 'finished');

describe('a reply', () => {
  it('states the zone, the schedule in words and the next three fires in local time', async () => {
    const { schedule, call } = await model({ timezone: 'Asia/Seoul' });
    const options = { timezone: 'america/new_york', startAt: '2090-03-11T00:00' };
    const reply = await schedule({ schedule: cron('0 7 * * *', options), overlap: 'queue' });
    expect(reply).toMatchObject({
      change: 'created',
      timezone: 'America/New_York',
      schedule: expect.stringMatching(/07:00.*, from 2090-03-11T00:00:00-05:00$/),
      next_fires: ['2090-03-11T07:00:00-05:00', '2090-03-12T07:00:00-04:00', '2090-03-13T07:00:00-04:00'],
    });
    expect((await world.engine.tasks.get(reply.task_id)).overlap).toBe('queue');
    const moved = await call('update_scheduled_task', {
      task_id: reply.task_id,
      schedule: cron('0 8 * * *', { maxRuns: 2 }),
    });
    expect(moved.timezone).toBe('America/New_York');
    expect(moved.next_fires).toHaveLength(2);
  });

  it("falls back to the host's zone, then the runtime's, then UTC with a note", async () => {
    const reply = async (options) => (await model(options)).schedule();
    const other = { runtime: 'agent:other' };
    expect((await reply({ ...other, timezone: 'Asia/Seoul' })).timezone).toBe('Asia/Seoul');
    expect(await reply(other)).toMatchObject({ timezone: 'Europe/Paris', note: undefined });
    expect(await reply({})).toMatchObject({ timezone: 'UTC', note: expect.stringContaining('this is UTC') });
  });

  it('stays small, whatever the outputs and the catalogue hold', async () => {
    const { schedule, call } = await model({ runtime: 'agent:other' });
    const { task_id } = await schedule({ routine: Array(8).fill({ tool: 'flood' }), overlap: 'allow' });
    const started = await Promise.all([1, 2, 3].map(() => call('run_scheduled_task', { task_id })));
    await world.settled({ id: task_id }, 3);
    const history = await call('get_task_history', { task_id });
    const one = await call('get_task_history', { task_id, run_id: started[0].run_id });
    const catalogue = await call('list_routine_tools');
    expect(history.runs.map((run) => run.steps.length)).toEqual([5, 5, 5]);
    expect(one.runs[0].steps).toHaveLength(8);
    expect(one.runs[0].steps[7].output).toMatch(/^x{500,}… \(cut\)$/);
    for (const reply of [history, one, catalogue]) expect(JSON.stringify(reply).length).toBeLessThan(10_000);
    const [picked] = (await call('list_routine_tools', { names: ['tool7'] })).tools;
    expect(picked.input_schema.required).toEqual(['to']);
  });
});

describe('a refusal', () => {
  const step = (fields) => ({ routine: [{ tool: 'send', tool_params: { to: 'a' }, ...fields }] });
  it.each([
    [step({ tool: 'sned' }), /^routine\[0\]\.tool: .*did you mean "send"/],
    [step({ tool_params: { to: 1 } }), /^routine\[0\]\.tool_params\.to: /],
    [step({ tool_params: '{to: 1}' }), /^routine\[0\]\.tool_params: is a string that holds no JSON/],
    [step({ tool_params: '[]' }), /^routine\[0\]\.tool_params: must be a JSON object/],
    [step({ params: {} }), /^routine\[0\]\.params: unknown field; did you mean "tool_params"/],
    [step({ max_retry: 1 }), /^routine\[0\]\.max_retry: unknown field; did you mean "max_retries"/],
    [step({ max_retries: -1 }), /^routine\[0\]\.max_retries: /],
    [step({ timeout_ms: 1e13 }), /^routine\[0\]\.timeout_ms: .*over the limit/],
    [
      { routine: [{ parallel: [{ tool: 'echo' }, { tool: 'send', tool_params: {} }] }] },
      /^routine\[0\]\.parallel\[1\]\.tool_params\.to: is required/,
    ],
    [{ routine: [{ sleep: '1s', timeout_ms: 5 }] }, /^routine\[0\]\.timeout_ms: /],
    [{ routine: [{ approval: { prompt: 'Go?', timeout: 5 } }] }, /^routine\[0\]\.approval\.timeout: /],
    [{ schedule: cron('0 0 9 * * *') }, /^schedule\.cron_expression: .*"0 9 \* \* \*"/],
    [{ schedule: cron('0 9 * * *', { timezone: 'Seoul' }) }, /^schedule\.timezone: .*"Asia\/Seoul"/],
    [{ schedule: cron('0 9 * * *', { at: 'now' }) }, /^schedule\.at: belongs to type "once"/],
    [{ schedule: { type: 'cron' } }, /^schedule\.cron_expression: is required/],
    [{ schedule: { type: 'once', at: '2090-01-01T07:00' } }, /^schedule\.at: .*give schedule\.timezone/],
    [{ schedule: { type: 'once', at: '2020-01-01T07:00', timezone: 'UTC' } }, /^schedule\.at: .*in the past/],
    [{ schedule: { type: 'once', at: 1893456000 } }, /^schedule\.at: .*"2030-01-01T00:00:00.000Z"/],
    [
      { schedule: cron('0 9 * * *', { endAt: 1893456000000 }) },
      /^schedule\.endAt: .*"2030-01-01T00:00:00.000Z"/,
    ],
    [{ schedule: { type: 'once', at: '1M' } }, /^schedule\.at: "1M" is ambiguous/],
    [{ schedule: cron('0 9 * * *', { timezone: 'EST' }) }, /^schedule\.timezone: .*"America\/New_York"/],
    [
      { schedule: { type: 'once', at: '2090-07-01T07:00', timezone: 'est' } },
      /^schedule\.timezone: .*New_York/,
    ],
    [
      { schedule: { type: 'interval' } },
      /^schedule\.type: "interval" is not allowed; known: cron, every, rrule, once$/,
    ],
    [{ schedule: { type: 'cron', pattern: '0 9 * * *' } }, /^schedule\.pattern: .*mean "cron_expression"/],
    [
      step({ onFailure: 'stop' }),
      /^routine\[0\]\.onFailure: unknown field; known: id, if, tool, tool_params/,
    ],
    [{ name: null }, /^name: .*null/],
    [{ nmae: null }, /^nmae: unknown field/],
    [{ owner: 'user:bob' }, /^owner: unknown field/],
    [{ runtime: 'agent:other' }, /^runtime: unknown field/],
  ])('of %j names the field as the tool does, and stores nothing', async (changes, message) => {
    const { schedule, call } = await model();
    await expect(schedule(changes)).rejects.toThrow(message);
    expect((await call('list_scheduled_tasks')).tasks).toEqual([]);
  });
});

describe('null, from a model in strict mode', () => {
  /** Every field that the schema declares, with null for those that the input leaves out. */
  function strictly(input, schema) {
    const { properties, items } = schema.anyOf?.[0] ?? schema;
    if (items && Array.isArray(input)) return input.map((item) => strictly(item, items));
    if (!properties) return input;
    const fill = (name) => (name in input ? strictly(input[name], properties[name]) : null);
    return Object.fromEntries(Object.keys(properties).map((name) => [name, fill(name)]));
  }
  async function strictModel() {
    const { offered, call, schedule } = await model();
    const schemaOf = (name) => offered.find((tool) => tool.name === name)!.inputSchema;
    return { schedule, call: (name, input = {}) => call(name, strictly(input, schemaOf(name))) };
  }

  it("leaves a field out at any depth, and stays in a user's own JSON", async () => {
    const { schedule, call } = await strictModel();
    const own = { id: null, tool: null, list: [null, { timeout_ms: null }] };
    const routine = [
      { tool: 'echo', tool_params: own },
      { parallel: [{ tool: 'echo' }] },
      { waitFor: { eventType: 'a', eventKey: 'b' } },
      { approval: { prompt: 'Go?' } },
      { setState: own },
    ];
    const content = { routine, retention: { runs: 5 } };
    const { task_id } = await call('schedule_task', task(content));
    expect((await call('get_scheduled_task', { task_id })).definition).toMatchObject(content);
    expect(await schedule(content)).toMatchObject({ task_id, change: 'unchanged' });
    expect((await call('list_scheduled_tasks')).tasks).toHaveLength(1);
    expect((await call('list_routine_tools')).tools).toHaveLength(Object.keys(tools).length);
    expect((await call('get_task_history', { task_id })).runs).toEqual([]);
    expect((await call('pause_scheduled_task', { task_id })).status).toBe('paused');
  });

  it('changes nothing in an update, which removes only what `clear` names', async () => {
    const { schedule, call } = await strictModel();
    const { task_id, next_fires } = await schedule({ description: 'Old', overlap: 'queue' });
    const update = (fields) => call('update_scheduled_task', { task_id, ...fields });
    expect(await update({ retention: { runs: 5 }, clear: ['description'] })).toMatchObject({
      name: 'Leap day',
      next_fires,
    });
    const { description, overlap, retention, routine } = await world.engine.tasks.get(task_id);
    expect([description, overlap, retention, routine.length]).toEqual([undefined, 'queue', { runs: 5 }, 1]);
    await expect(update({ overlap: 'allow', clear: ['overlap'] })).rejects.toThrow('clear: lists overlap');
    await expect(update({ clear: ['name'] })).rejects.toThrow('clear[0]');
  });
});

describe('the same call twice', () => {
  it('makes one task, also at once, in another order of fields and at the quota', async () => {
    const { schedule } = await model();
    await Promise.all([schedule({ name: 'a' }), schedule({ name: 'b' })]);
    const spellings = [{ a: 1, b: 2 }, '{"b":2,"a":1}'];
    const replies = await Promise.all(
      Array.from({ length: 20 }, (_, n) =>
        schedule({ routine: [{ tool_params: spellings[n % 2], tool: 'echo' }] }),
      ),
    );
    expect(new Set(replies.map((reply) => reply.task_id)).size).toBe(1);
    expect(replies.filter((reply) => reply.change === 'created')).toHaveLength(1);
    await expect(schedule()).rejects.toThrow('limit of 3 tasks');
  });

  it('keeps a delay counting from the first call, and a paused task paused', async () => {
    const { schedule, call } = await model();
    const later = { schedule: { type: 'once', at: '1h' } };
    const { task_id, next_fires } = await schedule(later);
    expect(await schedule(later)).toMatchObject({ task_id, next_fires, change: 'unchanged' });
    await call('pause_scheduled_task', { task_id });
    expect(await schedule(later)).toMatchObject({ task_id, note: expect.stringContaining('paused') });
    expect((await call('list_scheduled_tasks', { enabled_only: true })).tasks).toEqual([]);
    expect(await call('resume_scheduled_task', { task_id })).toMatchObject({ status: 'active', next_fires });
  });

  it('makes a new task after a cancel, and after a one-off has finished', async () => {
    const { schedule, call } = await model();
    await call('cancel_scheduled_task', { task_id: (await schedule()).task_id });
    expect((await schedule()).change).toBe('created');
    for (let round = 0; round < 3; round += 1) {
      const { task_id, change } = await schedule({ schedule: { type: 'once', at: 'now' } });
      expect(change).toBe('created');
      await finished(task_id);
    }
  });

  it.each([{ schedule: cron('0 8 29 2 *') }, { name: 'Renamed' }])(
    'leaves a task alone after the update %j',
    async (patch) => {
      const { schedule, call } = await model();
      const { task_id } = await schedule();
      await call('update_scheduled_task', { task_id, ...patch });
      const edited = await world.engine.tasks.get(task_id);
      const second = await schedule();
      expect(second.task_id).not.toBe(task_id);
      expect(await world.engine.tasks.get(task_id)).toEqual(edited);
      await call('cancel_scheduled_task', { task_id });
      expect((await schedule()).task_id).toBe(second.task_id);
    },
  );
});

it.each(['agent:other', `${RUNTIME}:ws-7`])('a task on %s is out of reach of every tool', async (runtime) => {
  const theirs = await model({ runtime });
  const { task_id } = await theirs.schedule({ key: 'digest' });
  const { run_id } = await theirs.call('run_scheduled_task', { task_id });
  await world.ended({ id: run_id });
  const before = await world.engine.tasks.get(task_id);

  const { offered, call, schedule } = await model({ owner: theirs.owner });
  expect((await call('list_scheduled_tasks')).tasks).toEqual([]);
  const byId = offered.filter(({ inputSchema }: any) => inputSchema.properties.task_id);
  expect(byId).toHaveLength(8);
  for (const { name, execute } of byId) {
    const range = name.startsWith('backfill') && { from: '2024-02-29T00:00', to: '2024-03-01T00:00' };
    await expect(execute({ task_id, ...range }), name).rejects.toThrow('there is no task');
  }
  await expect(schedule({ key: 'digest' })).rejects.toThrow('key: "digest" is in use on another runtime');
  const own = await schedule();
  await expect(call('get_task_history', { task_id: own.task_id, run_id })).rejects.toThrow('there is no run');
  expect(await world.engine.tasks.get(task_id)).toEqual(before);
});

it('a definition that was read can be sent back, and a past range can be run', async () => {
  const { schedule, call } = await model({ timezone: 'Asia/Seoul' });
  const routine = [{ tool: 'echo', tool_params: { params: 1 }, timeout_ms: 1500, retryDelay: '1s' }];
  const { task_id } = await schedule({ routine, overlap: 'skip', catchUp: 'none' });
  const { definition, why } = await call('get_scheduled_task', { task_id });
  expect(definition.routine).toEqual(routine);
  expect(why).toBe((await world.engine.tasks.why(task_id)).explanation);
  expect((await call('update_scheduled_task', { task_id, ...definition })).change).toBe('unchanged');

  await call('backfill_scheduled_task', { task_id, from: '2024-02-29T07:00', to: '2024-02-29T07:00' });
  expect(await world.settled({ id: task_id })).toMatchObject([{ scheduledFor: '2024-02-28T22:00:00.000Z' }]);
});

it('takes every kind of step, and leaves an approval to a person', async () => {
  const { owner, schedule, call } = await model();
  const routine = [
    { id: 'due', tool: 'echo', tool_params: { people: ['kim', 'lee'] } },
    { approval: { prompt: 'Send to ${{ size(steps.due.people) }}?', timeout: '1h' } },
    { tool: 'send', forEach: 'steps.due.people', tool_params: { to: '${{ item }}' } },
    { parallel: [{ tool: 'send', tool_params: { to: 'all' }, timeout_ms: 9000 }] },
  ];
  const { task_id } = await schedule({ routine });
  expect((await call('get_scheduled_task', { task_id })).definition.routine).toEqual(routine);
  const { run_id } = await call('run_scheduled_task', { task_id });
  const person = world.engine.as(owner);
  const pending = await eventually(async () => (await person.approvals.list()).items[0] ?? false);

  await call('pause_scheduled_task', { task_id });
  await call('resume_scheduled_task', { task_id });
  await call('update_scheduled_task', { task_id, routine: routine.slice(0, 1) });
  expect((await person.approvals.list()).items).toMatchObject([{ id: pending.id, prompt: 'Send to 2?' }]);

  await person.approvals.approve(pending.id);
  expect(await world.ended({ id: run_id })).toMatchObject({ status: 'SUCCESS', completedSteps: 4 });
  const { runs } = await call('get_task_history', { task_id, run_id });
  expect(JSON.stringify(runs[0].steps.slice(2))).toMatch(/sent to kim.*sent to lee.*sent to all/);
});

it('lists many tasks a page at a time', async () => {
  const { owner, schedule, call } = await model();
  await world.engine.owners.update(owner, { taskQuota: 30 });
  await Promise.all(Array.from({ length: 30 }, (_, index) => schedule({ name: `Task ${index}` })));
  const first = await call('list_scheduled_tasks');
  const rest = await call('list_scheduled_tasks', { cursor: first.next_cursor });
  expect([first.tasks.length, rest.tasks.length, rest.next_cursor]).toEqual([25, 5, undefined]);
  expect(new Set([...first.tasks, ...rest.tasks].map(({ name }) => name)).size).toBe(30);
});

it('a routine schedules tasks as its owner, on its runtime, within the quota', async () => {
  const runtime = `${RUNTIME}:ws-1`;
  const { owner, schedule, call } = await model({ runtime });
  const routine = ['one', 'two', 'three'].map((name) => ({
    tool: 'schedule_task',
    tool_params: task({ name }),
  }));
  const { task_id } = await schedule({ routine });
  const run = await world.ended({ id: (await call('run_scheduled_task', { task_id })).run_id });

  expect(run).toMatchObject({ status: 'PARTIAL', completedSteps: 2 });
  expect(run.steps[2]).toMatchObject({ attempts: 1, error: expect.stringContaining('limit of 3 tasks') });
  const { items } = await world.engine.tasks.list({ owner });
  expect(items.slice(0, 2)).toMatchObject([
    { name: 'two', owner, runtime },
    { name: 'one', owner, runtime },
  ]);
  expect(items).toHaveLength(3);
});

it("a routine has an owner's rights, not an admin's", async () => {
  const { schedule } = await model();
  const routine = [{ tool: 'schedule_task', tool_params: task({ keepOutputs: 'full' }) }];
  const { task_id } = await schedule({ routine, schedule: { type: 'once', at: 'now' } });
  const [run] = await world.settled({ id: task_id });
  expect(run.error).toContain('only a key with extendedHistory');
});
