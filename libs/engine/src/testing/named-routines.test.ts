import { expect, test } from 'vitest';
import { z } from 'zod';
import { runRoutine } from './run-routine.ts';
import { startTestEngine } from './stage.ts';
import { TestFleet } from './test-fleet.ts';

const now = '2030-01-01T00:30:00Z';
const tools = { say: { input: z.object({ text: z.string() }), run: ({ text }) => text } };
const say = (text) => ({ tool: 'say', params: { text } });
const configOf = (routines) => ({ runtimes: [{ id: 'agent:test', tools, routines }] });
const task = { name: 'digest', runtime: 'agent:test', routine: 'digest', schedule: { cron: '0 * * * *' } };
const versionsIn = ({ store }) => store.server.keyspace.keys().filter((key) => key.includes('routine-body'));

test('a deploy changes the routine of every task, and a waiting run keeps its steps', async () => {
  const engine = await startTestEngine({
    now,
    config: configOf({ digest: { steps: [{ sleep: '10m' }, say('old')] } }),
  });
  const { client } = engine;
  for (const owner of ['user:a', 'user:b']) await client.as(owner).tasks.register(task);
  await engine.advance('35m');
  await engine.deploy(configOf({ digest: { steps: [say('new')] } }));
  expect(versionsIn(engine)).toHaveLength(2);
  await engine.advance('1h');
  const { items } = await client.runs.list();
  expect(items.map((run) => [run.routine, run.totalSteps, run.steps.at(-1).output, run.versions])).toEqual([
    ...Array(2).fill(['digest', 1, 'new', undefined]),
    ...Array(2).fill(['digest', 2, 'old', undefined]),
  ]);
  expect(versionsIn(engine)).toHaveLength(1);
});

test('a failed run is resumed on its own version, which goes when the run does', async () => {
  const steps = [{ waitFor: { eventType: 'a', eventKey: 'b', timeout: '1m' } }, say('old')];
  const run = await runRoutine('digest', { config: configOf({ digest: { steps } }) });
  await run.advance('1m');
  await run.deploy(configOf({}));
  await run.resume();
  await run.advance('1m');
  expect([run.reason, versionsIn(run).length]).toEqual(['wait_timeout', 1]);
  await run.resume();
  await run.send({ eventType: 'a', eventKey: 'b' });
  expect([run.steps[1].output, versionsIn(run)]).toEqual(['old', []]);
});

test('the schema gives the input once, and input is never a template', async () => {
  let calls = 0;
  const input = z.object({ who: z.string(), turn: z.number().default(() => calls++) });
  const steps = [
    say('${{ input.turn }} '),
    { sleep: '1m' },
    say('${{ input.turn }} '),
    say('${{ input.who }}'),
  ];
  const config = configOf({ digest: { input, steps } });
  const run = await runRoutine('digest', { config, input: { who: '${{ 1 + 1 }}' } });
  await run.advance('1m');
  const [first, , second, who] = run.steps.map(({ output }) => output);
  expect([run.status, run.steps.length, second, who]).toEqual(['SUCCESS', 4, first, '${{ 1 + 1 }}']);
});

test('input that only zod can refuse fails the run before its first step', async () => {
  const input = z.object({ hours: z.number().refine((hours) => hours % 2 === 0, 'must be even') });
  const config = configOf({ digest: { input, steps: [say('hi')] } });
  const run = await runRoutine('digest', { config, input: { hours: 3 } });
  expect([run.reason, run.error, run.steps]).toEqual(['invalid_input', 'input.hours: must be even', []]);
});

test.each([
  [{ routine: 'digets' }, /routine: agent:test has no routine "digets".*digest/],
  [{ input: { hours: 'two' } }, /^input\.hours: /],
  [{}, /^input\.hours: /],
  [{ routine: 7 }, /^routine: takes a list of steps, or the name/],
  [{ routine: [{ tol: 'say' }] }, /^routine\[0\]\.tol: unknown field/],
])('a task with %j is refused', async (fields, message) => {
  const config = configOf({ digest: { input: z.object({ hours: z.number() }), steps: [say('hi')] } });
  const { client } = await startTestEngine({ config });
  await expect(client.tasks.register({ ...task, ...fields })).rejects.toThrow(message);
});

test('a worker with a bad routine does not start', async () => {
  const config = configOf({ digest: { steps: [say('${{ steps.none }}')] } });
  await expect(startTestEngine({ config })).rejects.toThrow(/^routines\.digest\.steps\[0\]\.params\.text: /);
});

test('the catalogue lists a routine without its params, and a run of one that has gone fails', async () => {
  const engine = await startTestEngine({ now, config: configOf({ digest: { steps: [say('hush')] } }) });
  const { client } = engine;
  const [{ routines }] = (await client.runtimes.list()).items;
  expect(routines).toEqual([{ name: 'digest', version: expect.any(String), totalSteps: 1 }]);
  const { id } = await client.tasks.register(task);
  await engine.deploy(configOf({}));
  await engine.advance('40m');
  expect((await client.tasks.history(id)).items).toMatchObject([
    { status: 'FAILURE', reason: 'unknown_routine' },
  ]);
});

test('an old release that restarts in mid-deploy leaves the new names, until their last worker goes', async () => {
  const fleet = new TestFleet();
  const { runs, runtimes } = fleet.client;
  const digest = { steps: [say('digest')] };
  const names = async () => (await runtimes.list()).items[0].routines.map(({ name }) => name);
  const newer = await fleet.start(...configOf({ digest, fresh: { steps: [say('fresh')] } }).runtimes);
  const older = await fleet.start(...configOf({ digest }).runtimes);
  await fleet.advance('1m');
  const { id } = await runs.start({ runtime: 'agent:test', routine: 'fresh' });
  await fleet.advance('1s');
  expect([(await runs.get(id)).output, await names()]).toEqual(['fresh', ['digest', 'fresh']]);

  await Promise.all([newer.close(), fleet.advance('1m')]);
  expect([await names(), versionsIn({ store: fleet }).length]).toEqual([['digest'], 1]);
  await Promise.all([older.close(), fleet.advance('1m')]);
});
