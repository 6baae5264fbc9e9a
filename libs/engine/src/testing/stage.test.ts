import { expect, test, vi } from 'vitest';
import { runRoutine } from './run-routine.ts';
import { startTestEngine } from './stage.ts';

const now = '2030-01-01T00:30:00Z';
const hourly = { name: 'slow', runtime: 'agent:test', schedule: { cron: '0 * * * *' } };
const statusesOf = async ({ client }, id) =>
  (await client.tasks.history(id)).items.map(({ status }) => status);

test.each([
  ['skip', ['SKIPPED', 'SUCCESS']],
  ['allow', ['WAITING', 'SUCCESS']],
  ['replace', ['WAITING', 'CANCELLED']],
])('with overlap %s, two ticks of a slow task leave %j', async (overlap, statuses) => {
  const engine = await startTestEngine({ now });
  const { id } = await engine.client.tasks.register({ ...hourly, overlap, routine: [{ sleep: '90m' }] });
  expect(await statusesOf(await engine.advance('2h'), id)).toEqual(statuses);
});

test('a year in which nothing is due costs one pass of maintenance', async () => {
  const run = await runRoutine([{ sleep: '1h' }], { now, schedule: { cron: '* * * * *' } });
  const before = run.store.commits.sent;
  await run.advance('365d');
  expect([run.status, await statusesOf(run, run.taskId)]).toEqual(['SUCCESS', ['SUCCESS']]);
  expect(run.store.commits.sent - before).toBeLessThan(100);
});

test('an early event is not kept past its age', async () => {
  const run = await runRoutine([{ sleep: '2d' }, { waitFor: { eventType: 'a', eventKey: 'b' } }], {});
  await run.send({ eventType: 'a', eventKey: 'b' });
  expect((await run.advance('2d')).reason).toBe('event');
});

test("a tool's rate holds its calls back", async () => {
  const call = { rateLimit: { max: 2, per: '1m' }, run: vi.fn() };
  const run = await runRoutine([{ tool: 'call', forEach: '[1, 2, 3]' }], { tools: { call } });
  expect([run.reason, call.run.mock.calls.length]).toEqual(['tool_limit', 2]);
  expect((await run.advance('1m')).status).toBe('SUCCESS');
});

test("an owner's concurrency holds a second run back", async () => {
  const ends = [];
  const tools = { work: { run: () => new Promise((resolve) => ends.push(resolve)) } };
  const engine = await startTestEngine({ now, tools, waitForTools: false });
  await engine.client.owners.update('user:kim', { concurrency: 1 });
  for (const name of ['a', 'b'])
    await engine.client.as('user:kim').tasks.register({ ...hourly, name, routine: [{ tool: 'work' }] });
  await engine.advance('30m');
  expect(ends).toHaveLength(1);
  ends[0]();
  await engine.advance('0s');
  expect(ends).toHaveLength(2);
});

test('a tool registers a task through ctx.tickwright, and that task runs', async () => {
  const later = { ...hourly, schedule: { at: '1h' }, routine: [{ tool: 'remind' }] };
  const plan = { run: async (_input, ctx) => (await ctx.tickwright.tasks.register(later)).id };
  const run = await runRoutine([{ tool: 'plan' }], { tools: { plan, remind: { run: () => 1 } } });
  expect(await statusesOf(await run.advance('1h'), run.steps[0].output)).toEqual(['SUCCESS']);
});

test("the rewakes of a routine's hooks fire", async () => {
  const look = ({ rewake }) =>
    rewake ? { feedback: 'looked' } : { rewakes: [{ trigger: { delay: '5m' }, reason: 'look' }] };
  const hooks = [{ id: 'look', event: 'postTool', run: look }];
  const run = await runRoutine([{ tool: 'work' }], { hooks, tools: { work: { run: () => 1 } } });
  expect(run.rewakes).toMatchObject([{ status: 'pending' }]);
  await run.advance('30d');
  expect([run.rewakes[0].status, run.fires[0].result.feedback]).toEqual(['fired', 'looked']);
});
