import { adminCommands } from '@tickwright/cli';
import { OutcomeUnknownError } from '@tickwright/runtime';
import { expect, test } from 'vitest';
import { NOOP, RUNTIME, createWorld, eventually, noop } from '../support/index.ts';
import { cliFor, fileWith, startCli, startCommand } from './support.ts';

const REGISTER = `tasks register --runtime ${RUNTIME} --at 30d --tool noop --name`;

test('takes a task through its life', async () => {
  const { text, json, run } = await startCli({ fail: { run: () => Promise.reject(new Error('no luck')) } });
  const { id } = await json(REGISTER, 'Digest', '--owner', 'user:alice', '--description', 'News');
  expect(
    await text(`tasks update ${id} --timezone Asia/Seoul --unset description --cron`, '0 7 29 2 *'),
  ).toMatch(/^updated task_\w+ "Digest": next at .* \(in \d+/);
  expect(await json(`tasks get ${id}`)).not.toHaveProperty('description');
  expect(await text(`tasks pause ${id} --reason holiday`)).toContain('paused');
  expect(await text(`tasks get ${id}`)).toMatch(
    /Paused +by admin.*holiday\nSchedule +0 7 29 2 \* Asia\/Seoul/,
  );
  await text(`tasks resume ${id}`);
  expect(await text(`tasks run ${id} --wait`)).toMatch(/SUCCESS, 1 of 1 steps[^]*0 +done +1 +\w+ +"done"/);
  await text(`tasks update ${id}`, JSON.stringify({ routine: [{ tool: 'fail', maxRetries: 0 }] }));
  expect(await run(`tasks run ${id} --wait`)).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('no luck'),
  });
  expect((await json(`tasks history ${id} --status failure --since 1h`)).items).toHaveLength(1);
  await text(`tasks cancel ${id}`);
  expect(await run('tasks list')).toEqual({ code: 0, stdout: '', stderr: 'None found.\n' });
});

test('each kind of failure has its exit code', async () => {
  const { run, json, env } = await startCli({}, { taskQuota: 0 });
  const viewer = await json('keys create --role viewer');
  const file = await fileWith(
    'task.yaml',
    `name: x\nruntime: ${RUNTIME}\nschedule: { at: 1d }\nroutine:\n  - tool: nop\n`,
  );
  const withEnv = (changes) => startCommand(['tasks', 'cancel', 'x'], { ...env, ...changes }).ended;
  const cases = [
    [1, 'limit of 0 tasks', run(REGISTER, 'x', '--owner', 'user:alice')],
    [2, 'did you mean "--status"', run('tasks list --staus active')],
    [2, '"1M" is ambiguous', run('runs list --since 1M')],
    [2, "unknown command 'remove'; known: list, get", run('tasks remove')],
    [2, 'did you mean "active"', run('tasks list --status activ')],
    [2, 'but not both', run('tasks update x --timezone UTC --schedule {}')],
    [2, 'task.yaml:5: routine[0].tool', run('tasks register --file', file)],
    [3, 'there is no task', run('tasks get x')],
    [4, 'takes a key with role', withEnv({ TICKWRIGHT_KEY: viewer.key })],
    [4, 'TICKWRIGHT_KEY is not set', withEnv({ TICKWRIGHT_KEY: '' })],
  ];
  for (const [code, words, result] of cases)
    expect(await result).toEqual({ code, stdout: '', stderr: expect.stringContaining(words) });
  expect(JSON.parse((await run('tasks get x --json')).stdout)).toMatchObject({ code: 'not_found' });
});

test('escapes show as text, and columns line up under Korean and emoji', async () => {
  const nasty = 'a\x1b[2J\x9b\u202e\n\x07z';
  const shown = 'a\\u001b[2J\\u009b\\u202e\\n\\u0007z';
  const { world, text, json, run } = await startCli({
    fail: { run: () => Promise.reject(new Error(nasty)) },
  });
  const routine = [
    { tool: 'echo', params: { nasty } },
    { tool: 'fail', maxRetries: 0 },
  ];
  const task = await world.register(routine, { name: nasty });
  const { id } = await world.ended(await world.engine.tasks.run(task.id));
  for (const name of ['아침 뉴스', '👩‍👩‍👧 🇰🇷 ✅']) await world.register(NOOP, { name });

  const commands = [
    'tasks list',
    `tasks get ${task.id}`,
    `runs get ${id}`,
    'runs list',
    `runs get ${id} --json`,
    'owners export system:system',
  ];
  const outputs = [
    ...(await Promise.all(commands.map((each) => text(each)))),
    (await run('tasks list', `--${nasty}`)).stderr,
  ];
  for (const output of outputs) expect(output.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\p{Bidi_Control}]/u);
  for (const output of outputs.slice(0, -1)) expect(output).toContain(shown);
  expect((await json(`tasks get ${task.id}`)).name).toBe(nasty);

  const [, emoji, korean] = outputs[0].split('\n');
  expect(emoji).toContain(`✅${' '.repeat(shown.length - 8 + 2)}system`);
  expect(korean).toContain(`뉴스${' '.repeat(shown.length - 9 + 2)}system`);
});

test('a list goes on past empty pages, and says where it stopped', async () => {
  const { world, json, run } = await startCli({}, { maxPageBytes: 1 });
  const succeeded = await world.ended(await world.engine.tasks.run((await world.register(NOOP)).id));
  const task = await world.register([{ tool: 'echo', params: { a: '${{ 1 / 0 }}' } }]);
  for (let count = 0; count < 3; count++) await world.ended(await world.engine.tasks.run(task.id));
  // Successes have no index.
  expect(await world.engine.runs.list({ status: 'SUCCESS', owner: task.owner })).toEqual({
    items: [],
    nextCursor: expect.any(String),
  });

  expect((await json(`runs list --status success --owner ${task.owner}`)).items).toMatchObject([
    { id: succeeded.id },
  ]);
  const { stderr } = await run('runs list --limit 3');
  expect((await json(`runs list --cursor ${/run_\w+/.exec(stderr)}`)).items).toMatchObject([
    { id: succeeded.id },
  ]);
});

test('resumes every run with an unknown outcome, once told what to do', async () => {
  let isBroken = true;
  const flaky = { run: () => (isBroken ? Promise.reject(new OutcomeUnknownError('cut off')) : 'sent') };
  const { world, run, text, json } = await startCli({ flaky });
  const fail = async (task) => world.ended(await world.engine.tasks.run(task.id));
  const tasks = await Promise.all(Array.from({ length: 45 }, () => world.register([{ tool: 'flaky' }])));
  const older = await fail(tasks[0]);
  const runs = await Promise.all(tasks.map(fail));
  isBroken = false;

  expect((await run('runs resume')).code).toBe(2);
  expect(await run('runs resume --since 1h')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('in 46 runs'),
  });
  expect(await text('runs resume --outcome-unknown --dry-run')).toContain('Would resume 46 of 46 runs.');
  expect((await json('runs list --outcome-unknown --all')).items).toHaveLength(46);
  const settled = await json(`runs settle ${older.id} --step 0 --outcome done --output {"id":7}`);
  expect((await world.ended(settled)).steps[0]).toMatchObject({ status: 'done', output: { id: 7 } });
  expect(await text('runs resume --outcome-unknown --unknown-outcome retry')).toContain(
    'Resumed 45 of 45 runs.',
  );
  for (const each of runs) expect((await world.ended(each)).status).toBe('SUCCESS');
  expect(await text('runs resume --outcome-unknown')).toContain('Resumed 0 of 0 runs.');
});

test.each([' --unknown-outcome skip', ''])(
  'a resume of many%s leaves each child to its parent',
  async (answer) => {
    const world = createWorld();
    const tools = { noop, pay: { run: () => Promise.reject(new OutcomeUnknownError('cut off')) } };
    const routines = { order: { steps: [{ tool: 'pay' }, ...NOOP] } };
    await world.startWorker({ runtimes: [{ id: RUNTIME, tools, routines }] });
    const { text } = await cliFor(world);
    const task = await world.register([{ call: 'order', forEach: '[1, 2]', concurrency: 2 }]);
    const parent = await world.ended(await world.engine.tasks.run(task.id));
    // Once the children have had their answers, the parent needs none.
    for (const { childId } of answer ? [] : parent.steps[0].parts)
      await world.ended(await world.engine.runs.settle(childId, { step: 0, outcome: 'done' }));

    expect(await text(`runs resume --outcome-unknown${answer}`)).toContain('Resumed 1 of 1 run.');
    expect((await world.ended(parent)).status).toBe('SUCCESS');
    expect((await world.engine.runs.list({ status: 'SUCCESS' })).items).toHaveLength(3);
  },
);

test('watches one task until the reader hangs up', async () => {
  const { world, env } = await startCli();
  const [task, other] = [
    await world.register([{ tool: 'echo', params: { a: '\u202e' } }]),
    await world.register(NOOP),
  ];
  const watch = startCommand(['runs', 'watch', '--task', task.id], env);
  await eventually(() => watch.text.stderr.includes('Watching'));
  for (const { id } of [other, task]) await world.engine.tasks.run(id);
  await eventually(() => watch.text.stdout.includes('task.completed'));
  expect(watch.text.stdout).toMatch(/step\.completed .*\\u202e/);
  expect(watch.text.stdout).not.toContain(other.id);
  watch.hangUp();
  await world.engine.tasks.run(task.id);
  expect((await watch.ended).code).toBe(0);
});

test('answers approvals, sends events, and manages rewakes, keys and the fleet', async () => {
  const { world, text, json } = await startCli();
  const routine = [
    { approval: { prompt: 'Pay?', approvers: ['user:kim'] } },
    { waitFor: { eventType: 'paid', eventKey: '1' } },
  ];
  const started = await world.engine.tasks.run((await world.register(routine)).id);
  const [approval] = await eventually(async () =>
    /approval_\w+(?=.*Pay\?)/.exec(await text('approvals list')),
  );
  expect(await text(`approvals approve ${approval} --owner user:kim`)).toMatch(/Status +approved/);
  await text('events send --event-type paid --event-key 1 --payload {"sum":5}');
  expect((await world.ended(started)).steps[1].output).toEqual({ sum: 5 });

  await text(`approvals standing grant ${RUNTIME} --tool noop --owner *`);
  expect(await text(`approvals standing list ${RUNTIME}`)).toMatch(/noop +\* /);
  await text(
    `rewakes schedule --runtime ${RUNTIME} --hook-id h --hook-event preTool --reason why --trigger {"delay":"5m"}`,
  );
  expect(await text('rewakes list')).toMatch(/pending +delay PT5M +1\/3/);
  expect(await text('rewakes list')).toMatch(/^ID +OWNER .*\nrewake_\w+ +system:system /);
  expect(await text(`rewakes set-quota ${RUNTIME} --quota 7`)).toMatch(/Pending +1\nQuota +7/);
  expect(await text(`rewakes cancel-hook --runtime ${RUNTIME} --hook-id h`)).toBe('Cancelled 1 rewake.\n');

  const key = await json(`keys create --role service --runtimes ${RUNTIME} --runtimes agent:b`);
  expect(await text('keys list')).toContain(`${RUNTIME}, agent:b`);
  await text(`keys revoke ${key.id}`);
  expect((await json('keys list')).items).toEqual([]);
  expect(await text('workers')).toContain(`:${process.pid}`);
  expect((await json('runtimes')).items).toMatchObject([{ id: RUNTIME }]);
  expect(await text(`runtimes get ${RUNTIME}`)).toMatch(/noop +yes/);
});

test('limits, pauses, exports and erases an owner', async () => {
  const { world, text, run, env } = await startCli();
  await world.register(NOOP, { owner: 'user:alice' });
  await text('owners update user:alice --task-quota 3 --concurrency 2');
  await text('owners pause user:alice --reason unpaid');
  expect(await text('owners update user:alice --unset concurrency')).toMatch(
    /Quota +3\nStored +[\d.]+ KiB \(tasks .*\)\nStorage quota +64 MiB\nConcurrency +no limit\nPaused .*unpaid/,
  );
  const kinds = async () =>
    (await text('owners export user:alice'))
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line).kind);

  const typing = (input) =>
    startCommand(['owners', 'erase', 'user:alice'], env, { input, isTTY: true }).ended;
  expect((await run('owners erase user:alice')).code).toBe(2);
  expect((await typing('yes\n')).code).toBe(2);
  expect(await kinds()).toEqual(['owner', 'task']);
  expect((await typing('user:alice\n')).stdout).toMatch(/^Erased user:alice[^]*tasks +1\n/);
  expect(await kinds()).toEqual(['owner']);
  expect(await text('owners erase user:alice --yes')).toContain('Nothing was stored');
});

test('explains a cron expression with no server', async () => {
  const cron = (...args) => startCommand(['cron', ...args]).ended;
  const { stdout } = await cron(
    '0 7 * * MON',
    '--timezone',
    'asia/seoul',
    '--after',
    '2030-01-01T00:00:00Z',
    '--count',
    '1',
  );
  expect(stdout).toMatch(/Monday.*Asia\/Seoul[^]*Mon 2030-01-07 07:00:00\+09:00 +2030-01-06 22:00/);
  expect(await cron('@daily')).toMatchObject({ code: 2, stderr: expect.stringContaining('0 0 * * *') });
  expect(await cron('0', '7', 'README.md')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('quotes'),
  });
});

test.for(adminCommands.map(({ name }) => name))('help on %s has examples', async (name) => {
  expect(await startCommand(['help', name]).ended).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(`Examples?:\n  tickwright ${name}`),
  });
});
