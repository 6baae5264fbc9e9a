import { expect, test } from 'vitest';
import { RUNTIME, createWorld, eventually, noop, runCli } from '../support/index.ts';
import { cliFor, fileWith } from './support.ts';

const taking = (name) => ({ type: 'object', properties: { [name]: { type: 'string' } }, required: [name] });
const configOf = (runtimes) =>
  fileWith(
    'next.mjs',
    `const run = () => 1; export default { runtimes: ${JSON.stringify(runtimes).replaceAll('"RUN"', 'run')} };`,
  );

test('check lists what a deploy would break, doctor what it broke, and the mended run goes on', async () => {
  const world = createWorld({ missingHookWait: '1ms' });
  const { engine } = world;
  const send = { ...noop, inputSchema: taking('to') };
  const old = await world.startWorker({ runtimes: [{ id: RUNTIME, tools: { noop, pay: noop, send } }] });
  const approval = { approval: { prompt: 'Pay?' } };
  const renamed = await world.register([approval, { tool: 'pay' }]);
  const reshaped = await world.register([{ tool: 'send', params: { to: '${{ run.id }}' } }]);
  const passed = await world.register([{ tool: 'pay' }, approval]);
  await world.register([{ tool: 'noop' }]);
  await engine.tasks.cancel((await world.register([{ tool: 'pay' }])).id);
  const waitingRunOf = async (task) => {
    const { id } = await engine.tasks.run(task.id);
    return eventually(async () => {
      const run = await engine.runs.get(id);
      return run.approvalId !== undefined && run;
    });
  };
  const waiting = await waitingRunOf(renamed);
  await waitingRunOf(passed);

  const { run, json, text } = await cliFor(world);
  expect(await text('check')).toBe('0 tasks and 0 open runs would fail.\n');
  const tools = (run) => ({ noop: { run }, payment: { run }, send: { run, inputSchema: taking('address') } });
  const before = await run('check --json --config', await configOf([{ id: RUNTIME, tools: tools('RUN') }]));
  expect([before.code, JSON.parse(before.stdout)]).toMatchObject([
    1,
    {
      tasks: expect.arrayContaining([
        expect.objectContaining({ id: passed.id, code: 'unknown_tool' }),
        expect.objectContaining({ id: reshaped.id, problem: expect.stringContaining('address') }),
        expect.objectContaining({ id: renamed.id, problem: expect.stringContaining('routine[1].tool') }),
      ]),
      runs: [{ id: waiting.id, code: 'unknown_tool' }],
    },
  ]);

  await old.close();
  await world.startWorker({ runtimes: [{ id: RUNTIME, tools: tools(noop.run) }] });
  expect((await run('check')).stdout).toContain('3 tasks and 1 open run would fail.');
  const { items } = JSON.parse((await run('doctor --json')).stdout);
  expect(items.filter(({ check }) => check === 'routines')).toMatchObject(Array(4).fill({ status: 'warn' }));

  await engine.approvals.approve(waiting.approvalId);
  expect(await world.ended(waiting)).toMatchObject({ status: 'PARTIAL', reason: 'unknown_tool' });
  await engine.tasks.update(renamed.id, { routine: [approval, { tool: 'payment' }] });
  expect((await world.ended(await json(`runs resume ${waiting.id} --routine current`))).status).toBe(
    'SUCCESS',
  );
});

test("a runtime that the config lacks is removed only if no other fleet's worker has it", async () => {
  const world = createWorld();
  const [own, other] = [RUNTIME, 'agent:other'].map((id) => ({ id, tools: { noop } }));
  await world.startWorker({ runtimes: [own, other] });
  const task = await world.register([{ tool: 'noop' }]);
  const { run } = await cliFor(world);
  const config = await configOf([{ id: 'agent:other' }]);
  expect(await run('check --config', config)).toMatchObject({
    code: 1,
    stdout: expect.stringContaining(task.id),
  });
  await world.startWorker({ runtimes: [own] });
  expect((await run('check --config', config)).code).toBe(0);
  expect(await run('check --config missing.ts')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('no file'),
  });
});

test('the built command loads a TypeScript config, and ends though that keeps a timer', async () => {
  const world = createWorld();
  await world.startWorker({ runtimes: [{ id: RUNTIME, tools: { noop } }] });
  const task = await world.register([{ tool: 'noop' }]);
  const source = `const id: string = '${RUNTIME}'; setInterval(() => 1, 1000); export default { runtimes: [{ id }] };`;
  const { env } = await cliFor(world);
  const ended = await runCli(['check', '--config', await fileWith('next.ts', source)], { env });
  expect(ended).toMatchObject({ code: 1, stdout: expect.stringContaining(task.id) });
});
