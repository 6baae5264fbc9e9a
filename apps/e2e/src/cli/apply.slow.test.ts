import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { NOOP, RUNTIME, eventually } from '../support/index.ts';
import { fileWith, startCli, startCommand } from './support.ts';

/** Five lines. */
const task = (key, { cron = '0 7 29 2 *', more = '' } = {}) => `  - key: ${key}
    name: Task ${key}
    runtime: ${RUNTIME}
    schedule: { cron: '${cron}' }
    routine: [{ tool: noop }]
${more}`;
const setOf = (name, ...tasks) => `set: ${name}\ntasks:\n${tasks.join('')}`;
const alice = { more: '    owner: user:alice\n' };

async function start(settings = {}) {
  const cli = await startCli({}, settings);
  return {
    ...cli,
    apply: async (content, flags = '', name = 'tasks.yaml') =>
      cli.run(`apply ${flags}`.trim(), await fileWith(name, content)),
    stored: async () => (await cli.world.engine.tasks.list({ limit: 1000 })).items,
  };
}
const keysOf = (tasks) => tasks.map(({ key }) => key).sort();

test('creates, shows a diff, updates in place, and prunes only its own set', async () => {
  const { world, apply, stored } = await start();
  await world.register(NOOP, { key: 'by-hand' });
  await apply(setOf('other', task('theirs')));
  expect((await apply(setOf('ops', task('a'), task('b'), task('c', alice)))).stdout).toContain('3 created');
  const before = await stored();

  const next = setOf('ops', task('a', { cron: '0 8 29 2 *' }), task('b'), task('d'));
  expect((await apply(next, '--dry-run --prune')).stdout.replace(/ \(task_\w+\)/g, ''))
    .toBe(`~ a "Task a" of system:system
    schedule.cron: "0 7 29 2 *" -> "0 8 29 2 *"
+ d "Task d" of system:system
- c "Task c" of user:alice
Set ops: 1 to create, 1 to update, 1 to cancel, 1 unchanged.
`);
  expect(await stored()).toEqual(before);
  await apply(next);
  expect(keysOf(await stored())).toEqual(['a', 'b', 'by-hand', 'c', 'd', 'theirs']);
  expect((await apply(next, '--prune')).stdout).toContain('0 created, 0 updated, 1 cancelled, 3 unchanged');
  expect(keysOf(await stored())).toEqual(['a', 'b', 'by-hand', 'd', 'theirs']);
  const idOfA = (tasks) => tasks.find(({ key }) => key === 'a').id;
  expect(idOfA(await stored())).toBe(idOfA(before));
});

test("takes over another's task, or empties a set, only when told to", async () => {
  const { world, apply, stored } = await start();
  await world.register(NOOP, { key: 'a' });
  expect((await apply(setOf('ops', task('a')))).stderr).toMatch(/tasks.yaml:3: .*no file made.*--adopt/);
  expect((await apply(setOf('ops', task('a')), '--adopt')).stdout).toContain('set: (none) -> "ops"');
  expect((await apply(setOf('new', task('a')))).stderr).toContain('the set "ops" made');
  for (const empty of ['', '# nothing\n', 'set: ops\ntasks:\n', 'set: ops\ntasks: []\n'])
    expect((await apply(empty, '--prune')).code).toBe(2);
  expect((await apply('set: ops\nowner: user:bob\ntasks: []', '--prune --allow-empty')).code).toBe(0);
  expect(await stored()).toHaveLength(1);
  await apply('set: ops\ntasks: []', '--prune --allow-empty');
  expect(await stored()).toEqual([]);
});

test('a bad file names its line and changes nothing', async () => {
  const { apply, stored } = await start();
  await apply(setOf('ops', task('old')));
  const before = await stored();
  const second = (text) => setOf('ops', task('good'), text);
  const params = (text) => second(task('b').replace('noop', `noop, params: { zip: ${text} }`));
  const cases = [
    [second(task('b', { cron: '0 0 7 * * *' })), ':11: tasks[1].schedule.cron: '],
    [second(task('b').replace('noop', 'nop')), ':12: tasks[1].routine[0].tool: '],
    [second(task('b').replace('name', 'nmae')), ':9: tasks[1].nmae: unknown field; did you mean "name"'],
    [second(task('b').replace(RUNTIME, 'agent:none')), ':10: tasks[1].runtime: '],
    [second(task('good')), ':8: tasks[1].key: "good" is also the key of tasks[0]'],
    [second(task('b', { more: '    name: again\n' })), ':13: this field is given twice'],
    [second(task('b').replace(/ \{ cron.*/, '\n      cron: */5 * * * *')), ':12: YAML reads a leading *'],
    [second('---\nset: more\n'), ':8: a second document'],
    [second('').replace('set: ', 'set:\u00a0'), ':1: this line has a no-break'],
    [second(task('good')).replaceAll('\n', '\r'), ':8: tasks[1].key'],
    [params('01234'), ':12: 01234 would not stay'],
    [params('9007199254740993'), ':12: 9007199254740993 would not stay'],
    [params('!env ZIP'), ':12: Unresolved tag'],
    [`owner: user:bob\n${second(task('b', alice))}`, ':14: tasks[1].owner: differs from user:bob'],
    [Buffer.from(second(''), 'utf16le').fill(0xff, 0, 1), 'as UTF-8 text'],
  ];
  for (const [content, words] of cases)
    expect(await apply(content, '--prune')).toEqual({
      code: 2,
      stdout: '',
      stderr: expect.stringContaining(words),
    });
  expect((await apply('{\n"set": "ops"\n"tasks": []}', '', 'tasks.json')).stderr).toMatch(
    /tasks.json:[23]: /,
  );
  expect(await stored()).toEqual(before);
});

test('counts the whole file against the quota, with what pruning frees and what a new schedule revives', async () => {
  const { world, apply, stored } = await start({ taskQuota: 2 });
  const file = (...keys) => setOf('ops', ...keys.map((key) => task(key, alice)));
  expect((await apply(file('a', 'b', 'c'))).stderr).toMatch(/:15: tasks\[2\]: user:alice would have 3 tasks/);
  expect(await stored()).toEqual([]);
  await apply(file('once').replace(/cron: '.*'/, 'at: now'));
  await eventually(async () => (await stored())[0].status === 'finished');
  expect((await apply(file('a', 'b', 'once'))).code).toBe(2);
  expect((await apply(file('a', 'once'))).code).toBe(0);
  expect((await apply(file('c', 'd'))).code).toBe(2);
  expect((await apply(file('c', 'd'), '--prune')).code).toBe(0);
  expect(keysOf(await stored())).toEqual(['c', 'd']);
  expect((await world.engine.owners.get('user:alice')).tasks).toBe(2);
});

test('reads JSON, Windows files, anchors and standard input alike, over several batches', async () => {
  const { apply, env } = await start();
  const keys = Array.from({ length: 120 }, (_, index) => `작업${index}`);
  const yaml = setOf('ops', ...keys.map((key) => task(key)));
  const common = { runtime: RUNTIME, schedule: { cron: '0 7 29 2 *' }, routine: NOOP };
  const file = { set: 'ops', tasks: keys.map((key) => ({ key, name: `Task ${key}`, ...common })) };
  const merged = keys.slice(1).map((key) => `  - { <<: *first, key: ${key}, name: Task ${key} }\n`);
  expect((await apply(yaml)).stdout).toContain('120 created');
  const results = [
    await apply(`\ufeff${yaml.replaceAll('\n', '\r\n')}`),
    await apply(JSON.stringify(file, null, '\t'), '', 'tasks.json'),
    await apply(setOf('ops', task(keys[0]).replace('- ', '- &first\n    '), ...merged)),
    await startCommand(['apply', '-'], env, { input: yaml }).ended,
  ];
  for (const { stdout, stderr } of results) expect(stdout, stderr).toContain('120 unchanged');

  const published = readFileSync(new URL('../../../../dist/tasks.schema.json', import.meta.url), 'utf8');
  const schema = z.fromJSONSchema(JSON.parse(published));
  expect(schema.safeParse(file).success).toBe(true);
  expect(schema.safeParse({ ...file, tasks: [{ name: 'keyless', ...common }] }).success).toBe(false);
});

test("the manual's example applies", async () => {
  const page = readFileSync(new URL('../../../../docs/apply.md', import.meta.url), 'utf8');
  const example = /```yaml\n([^]*?)```/
    .exec(page)[1]
    .replaceAll('agent:demo', RUNTIME)
    .replaceAll('greet', 'echo');
  expect((await (await start()).apply(example)).stdout).toContain('2 created');
});

test('a task that events start is applied, left alone, shown and changed', async () => {
  const { world, apply, text, json } = await start();
  const file = (key) => `set: ops
tasks:
  - key: react
    name: React
    runtime: ${RUNTIME}
    on: { eventType: push, eventKey: ${key} }
    routine: [{ setState: { last: '\${{ event.key }}' } }]
`;
  expect((await apply(file('a'))).stdout).toContain('1 created');
  expect((await apply(file('a'))).stdout).toContain('1 unchanged');
  expect((await apply(file('b'))).stdout).toContain('on.eventKey: "a" -> "b"');
  expect(await text('tasks list')).toContain('on push');

  const [task] = (await world.engine.tasks.list()).items;
  await world.engine.events.send({ eventType: 'push', eventKey: 'b' });
  await world.settled(task);
  expect(await text(`tasks get ${task.id}`)).toMatch(/Schedule +none[^]*State +\{"last":"b"\}/);
  expect(await json(`tasks update ${task.id} --unset state`)).not.toHaveProperty('state');
});
