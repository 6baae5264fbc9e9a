import { startTestEngine } from '@tickwright/engine';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { createSchedulingTools } from '@tickwright/mcp/tools';

async function start() {
  const routines = { triage: { input: z.looseObject({}), steps: [{ tool: 'tell' }] } };
  const config = { runtimes: [{ id: 'agent:test', tools: { tell: { run: () => 'told' } }, routines }] };
  const engine = await startTestEngine({ config });
  const tools = await createSchedulingTools(engine.client, { owner: 'user:test', runtime: 'agent:test' });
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
