import { execFile } from 'node:child_process';
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { spawnCli, tempFolder } from '../support/index.ts';

const root = fileURLToPath(new URL('../../../../', import.meta.url));

test("the README's snippets run as they stand, and print what their comment says", async () => {
  const cwd = await tempFolder();
  const readme = readFileSync(join(root, 'README.md'), 'utf8');
  const snippets = [...readme.matchAll(/^```ts\n(\/\/ (\S+)\n.*?)^```$/gms)];
  expect(snippets.map(([, , name]) => name)).toEqual(['tickwright.config.ts', 'start.ts']);
  for (const [, code, name] of snippets) writeFileSync(join(cwd, name), code);
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(root, join(cwd, 'node_modules/tickwright'));

  const dev = spawnCli(['dev', '--config', 'tickwright.config.ts'], { cwd, env: { PORT: '0' } });
  const { msg } = await dev.waitForLog((line) => line.msg?.includes('Dashboard'));
  const env = {
    PATH: process.env.PATH,
    TICKWRIGHT_URL: new URL(msg.split(' ').at(-1)).origin,
    TICKWRIGHT_KEY: readFileSync(join(cwd, '.tickwright/admin-key'), 'utf8').trim(),
  };
  const jiti = join(root, 'node_modules/.bin/jiti');
  const { stdout } = await promisify(execFile)(jiti, ['start.ts'], { cwd, env, timeout: 60_000 });
  expect(stdout).toBe(`${/console\.log.*\/\/ (.+)/.exec(readme)[1]}\n`);
  expect(await dev.stop()).toBe(0);
});
