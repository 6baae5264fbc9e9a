import { execFile } from 'node:child_process';
import { mkdir, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { expect, test } from 'vitest';
import { API_ADMIN_KEY, greeting, startPlatform } from '../support/api.ts';
import { spawnWorker, tempFolder } from '../support/index.ts';
import { blockOf, pathOf } from '../support/manual.ts';
import { connect } from './mcp-clients.ts';

const PAGE = 'docs/models.md';
const CALL = JSON.parse(blockOf(PAGE, 'json', 'cron_expression'));
const echo = { run: (input) => input };

/** Saves the code in a project that has the built package installed. */
async function saveInProject(code: string) {
  const folder = await tempFolder();
  await mkdir(join(folder, 'node_modules'));
  await symlink(pathOf('.'), join(folder, 'node_modules/tickwright'));
  const file = join(folder, 'snippet.mts');
  await writeFile(file, code);
  return file;
}

async function printedBy(code: string, url: string) {
  const env = { TICKWRIGHT_URL: url, TICKWRIGHT_KEY: API_ADMIN_KEY };
  const args = [pathOf('node_modules/.bin/jiti'), await saveInProject(code)];
  return (await promisify(execFile)(process.execPath, args, { env })).stdout.trim().split('\n');
}

async function startDemo() {
  const platform = await startPlatform();
  await platform.addWorker([
    { id: 'agent:demo', tools: { greet: { run: ({ name }) => `Hello ${name}` }, send: echo } },
  ]);
  return platform;
}

test("the page's call works through its stdio entry", async () => {
  const { url, admin, runToEnd } = await startDemo();
  const { key } = await admin.keys.create({ role: 'owner', owner: 'user:alice', runtimes: ['agent:demo'] });
  const { args, env } = JSON.parse(blockOf(PAGE, 'json', 'mcpServers')).mcpServers.tickwright;
  expect(Object.keys(env)).toEqual(['TICKWRIGHT_URL', 'TICKWRIGHT_KEY']);
  const { call } = await connect(
    new StdioClientTransport({
      command: process.execPath,
      args: [pathOf('dist/cli.js'), ...args],
      env: { TICKWRIGHT_URL: url, TICKWRIGHT_KEY: key },
    }),
  );
  const { task_id, next_fires } = await call('schedule_task', CALL);
  expect(next_fires).toEqual(Array(3).fill(expect.stringMatching(/T07:00:00\+09:00$/)));
  expect((await runToEnd(task_id)).steps[1].output).toEqual({ text: 'Hello Alice' });
});

test("the page's tool loop gives a model the reply or the fix", async () => {
  const { url } = await startDemo();
  const calls = [CALL, { ...CALL, routine: [{ tool: 'gret' }] }].map(
    (input) => `console.log(await answer('schedule_task', ${JSON.stringify(input)}));`,
  );
  const loop = blockOf(PAGE, 'ts', 'createSchedulingTools');
  const [reply, refusal] = await printedBy(loop + calls.join('\n'), url);
  expect(JSON.parse(reply!)).toMatchObject({ change: 'created', timezone: 'Asia/Seoul' });
  expect(refusal).toContain('did you mean "greet"?');
});

test("the page's config lets a routine schedule a task", async () => {
  const { admin, settings, worker, runToEnd } = await startPlatform();
  await worker.close();
  const config = await saveInProject(blockOf(PAGE, 'ts', 'routineSchedulingTools'));
  await spawnWorker({ config, prefix: settings.prefix });
  const params = {
    name: 'Later',
    schedule: { type: 'cron', cron_expression: '0 7 29 2 *' },
    routine: [{ tool: 'cancel_scheduled_task', tool_params: { task_id: 'another' } }],
  };
  const routine = [{ tool: 'schedule_task', params }];
  const { id } = await admin.as('user:alice').tasks.register(greeting({ routine }));
  const { output } = (await runToEnd(id)).steps[0];
  expect(await admin.tasks.get(output.task_id)).toMatchObject({
    owner: 'user:alice',
    schedule: { timezone: 'Asia/Seoul' },
  });
});

test("the page's maintenance calls answer as its comments say", async () => {
  const { url, addWorker } = await startPlatform();
  await addWorker([{ id: 'agent:memory', tools: { 'memory.consolidate': echo } }]);
  const code = blockOf(PAGE, 'ts', 'createMaintenanceJobs');
  const printing = code.replace(/^(await .*?);/gm, 'console.log(JSON.stringify($1));');
  expect((await printedBy(printing, url)).map((line) => JSON.parse(line))).toMatchObject([
    { owner: 'system:system', routine: [{ params: { workspaceId: 'acme' } }] },
    true,
    true,
  ]);
});
