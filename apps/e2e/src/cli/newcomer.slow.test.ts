import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { runCli, spawnCli, tempFolder } from '../support/index.ts';

test("init, dev and apply run a TypeScript tool with no variables set, and dev's key goes nowhere else", async () => {
  const cwd = await tempFolder();
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(fileURLToPath(new URL('../../../..', import.meta.url)), join(cwd, 'node_modules/tickwright'));
  writeFileSync(join(cwd, 'package.json'), '{}');
  const cli = (words, env = {}) => runCli(words.split(' '), { cwd, env });
  await cli('init');

  const dev = spawnCli(['dev'], { cwd, env: { PORT: '0' } });
  await dev.waitForLog(({ msg }) => msg?.includes('Tickwright is running'));
  const [id] = /task_\w+/.exec((await cli('apply tasks.yaml')).stdout);
  await cli(`tasks update ${id} --at 1d --overlap allow`);
  const { stdout } = await cli(`tasks run ${id} --wait`, { TZ: 'Asia/Kathmandu' });
  expect(stdout).toContain('"Hello, Alice"');
  const [, started] = /Started +(\S+ \S+)/.exec(stdout);
  expect(Math.abs(Date.parse(`${started}+05:45`) - Date.now())).toBeLessThan(120_000);

  const noKey = { code: 4, stderr: expect.stringContaining('TICKWRIGHT_KEY is not set') };
  const [, port] = /127\.0\.0\.1:(\d+)\/admin/.exec(dev.stdout());
  expect(await cli('workers', { TICKWRIGHT_URL: `http://127.0.0.1:${port}/elsewhere` })).toMatchObject(noKey);
  await dev.kill();
  expect(await cli('workers')).toMatchObject(noKey);
});

test('init overwrites nothing, and hides no config', async () => {
  const cwd = await tempFolder();
  const files = ['tickwright.config.mjs', 'tasks.yaml'];
  for (const file of files) writeFileSync(join(cwd, file), 'mine');
  const { stdout } = await runCli(['init', '--json'], { cwd });
  expect(JSON.parse(stdout).files).toEqual(files.map((file) => ({ file, isNew: false })));
  expect(files.map((file) => readFileSync(join(cwd, file), 'utf8'))).toEqual(['mine', 'mine']);
});
