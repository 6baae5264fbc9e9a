import { startTestEngine } from '@tickwright/engine';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { createSchedulingTools } from '@tickwright/mcp/tools';

async function start(options = {}) {
  const routines = { triage: { input: z.looseObject({}), steps: [{ tool: 'tell' }] } };
  const config = { runtimes: [{ id: 'agent:test', tools: { tell: { run: () => 'told' } }, routines }] };
  const engine = await startTestEngine({ config, now: '2030-01-01T00:00:00Z' });
  const tools = await createSchedulingTools(engine.client, {
    owner: 'user:test',
    runtime: 'agent:test',
    ...options,
  });
  return { engine, call: (name, input) => tools.find((tool) => tool.name === name).execute(input) };
}

test('a model starts a named routine from an event, reads the task back, and gives it a schedule', async () => {
  const { engine, call } = await start();
  expect((await call('list_routine_tools', {})).named_routines).toMatchObject([{ name: 'triage' }]);
  const content = {
    on: { eventType: 'mail.arrived' },
    named_routine: 'triage',
    onFailure: [{ tool: 'tell', tool_params: { text: '${{ failure.error }}' } }],
  };
  const { task_id, ...shown } = await call('schedule_task', { name: 'Triage', ...content });
  expect(shown).toMatchObject({ schedule: 'No schedule', on: content.on, next_fires: [] });
  await engine.send({ eventType: 'mail.arrived', eventKey: '1' });
  expect(await call('get_scheduled_task', { task_id })).toMatchObject({
    definition: content,
    why: expect.stringMatching(/SUCCESS/),
  });
  const schedule = { type: 'cron', cron_expression: '0 7 * * *' };
  expect((await call('update_scheduled_task', { task_id, schedule, clear: ['on'] })).next_fires).toHaveLength(
    3,
  );
});

test.each([
  [{ named_routine: 'triage' }, /^schedule: is required/],
  [{ on: { eventType: 'a' } }, /^routine: is required/],
  [{ on: { eventType: 'a' }, named_routine: 'triage', routine: [{ tool: 'tell' }] }, /^named_routine: /],
])('schedule_task refuses %j', async (fields, message) => {
  await expect((await start()).call('schedule_task', { name: 'Triage', ...fields })).rejects.toThrow(message);
});

const routine = [{ tool: 'tell' }];

test("a one-off that repeats again has its last zone, and not the tool's", async () => {
  const { call } = await start({ timezone: 'Europe/Berlin' });
  const schedule = { type: 'cron', cron_expression: '0 7 * * *' };
  const { task_id } = await call('schedule_task', {
    name: 'Hi',
    routine,
    schedule: { ...schedule, timezone: 'Asia/Seoul' },
  });
  await call('update_scheduled_task', { task_id, schedule: { at: '1h' } });
  expect(await call('get_scheduled_task', { task_id })).toMatchObject({ timezone: 'Asia/Seoul' });
  const again = await call('update_scheduled_task', {
    task_id,
    schedule: { ...schedule, startAt: '2030-02-01T07:00' },
  });
  expect([again.timezone, again.next_fires[0]]).toEqual(['Asia/Seoul', '2030-02-01T07:00:00+09:00']);
});

test.each([
  [{ type: 'every', every: '1d' }, 'America/New_York', '2030-03-10T02:30', ['03:30', '02:30', '02:30']],
  [{ type: 'every', every: '1w' }, 'Europe/London', '2030-03-31T01:30', ['02:30', '01:30', '01:30']],
  [{ type: 'every', every: '2h' }, 'America/New_York', '2030-03-10T02:30', ['03:30', '05:30', '07:30']],
  [
    { type: 'rrule', rrule: 'FREQ=DAILY' },
    'America/Santiago',
    '2030-09-08T00:00',
    ['01:00', '00:00', '00:00'],
  ],
])(
  'a start in a clock gap shifts only the first tick of %j in %s',
  async (kind, timezone, startAt, times) => {
    const { call } = await start({ timezone });
    const { task_id, next_fires } = await call('schedule_task', {
      name: 'Hi',
      routine,
      schedule: { ...kind, startAt },
    });
    expect(next_fires.map((fire) => fire.slice(11, 16))).toEqual(times);
    const { schedule } = (await call('get_scheduled_task', { task_id })).definition;
    expect(await call('update_scheduled_task', { task_id, schedule })).toMatchObject({
      change: 'unchanged',
      next_fires,
    });
  },
);

test.each([
  ['TZ=Asia/Seoul 0 7 * * *', '2030-01-02'],
  ['0 9 L * *', '2030-01-31'],
  ['rate(2 days)', '2030-01-03'],
  ['at(2031-02-03T04:05:06)', '2031-02-03'],
  ['cron(0 9 * * ? 2031)', '2031-01-01'],
])('a model can send back the advice on %s as it stands', async (cron_expression, day) => {
  const { call } = await start();
  const save = (schedule) => call('schedule_task', { name: 'Moved in', named_routine: 'triage', schedule });
  const { message } = await save({ type: 'cron', cron_expression }).catch((error) => error);
  const { next_fires } = await save(JSON.parse(/write (\{.*\})/.exec(message)[1]));
  expect(JSON.stringify(next_fires[0])).toContain(day);
});

test('the advice keeps what else the model gave', async () => {
  const { call } = await start();
  const kept = { timezone: 'Europe/Berlin', maxRuns: 3, endAt: '2031-01-01T00:00' };
  const schedule = { type: 'cron', cron_expression: '0 0 9 L * ?', ...kept };
  const { message } = await call('schedule_task', {
    name: 'Moved in',
    named_routine: 'triage',
    schedule,
  }).catch((error) => error);
  expect(JSON.parse(/write (\{.*\})/.exec(message)[1])).toEqual({
    type: 'rrule',
    rrule: expect.stringContaining('BYMONTHDAY=-1'),
    ...kept,
  });
});
