import { execFile } from 'node:child_process';
import { cpSync, mkdirSync, readFileSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { beforeAll, describe, expect, test } from 'vitest';
import { outsideEnv } from '../image/build-image.ts';
import { runCli, sharedRedisUrl, spawnCli, tempFolder, uniquePrefix } from '../support/index.ts';
import { brokenLinksIn, pagesIn, pathOf } from '../support/manual.ts';

// Packages come from the registry that npm is set up with, and from its cache where that has them.

const TEN_MINUTES = 600_000;
const NOT_SOURCE = ['.git', '.nx', '.redis', '.tickwright', 'dist', 'node_modules'];
const LEFT_BY_A_USER = ['examples/quickstart/.env', 'examples/quickstart/.tickwright/admin-key'];

/** A hook's GIT_DIR would lead git back to the clone. */
const env = Object.fromEntries(Object.entries(outsideEnv()).filter(([name]) => !name.startsWith('GIT_')));
const run = (cwd: string, command: string, ...args: string[]) =>
  promisify(execFile)(command, args, { cwd, env });

/** Packing builds, and the clone's own `dist/` is in use by other tests. */
async function copyOfSource() {
  const folder = await tempFolder();
  cpSync(pathOf(''), folder, { recursive: true, filter: (path) => !NOT_SOURCE.includes(basename(path)) });
  mkdirSync(join(folder, 'examples/quickstart/.tickwright'));
  for (const file of LEFT_BY_A_USER) writeFileSync(join(folder, file), 'secret');
  return folder;
}

async function tarball() {
  const source = await copyOfSource();
  // The clone's packages are borrowed, and the links to the workspaces lead into the copy.
  mkdirSync(join(source, 'node_modules/@tickwright'), { recursive: true });
  for (const name of readdirSync(pathOf('node_modules')).filter((each) => each !== '@tickwright'))
    symlinkSync(pathOf(`node_modules/${name}`), join(source, 'node_modules', name));
  cpSync(pathOf('node_modules/@tickwright'), join(source, 'node_modules/@tickwright'), {
    recursive: true,
    verbatimSymlinks: true,
  });
  await run(source, 'npm', 'pack');
  return join(
    source,
    readdirSync(source).find((name) => name.endsWith('.tgz'))!,
  );
}

async function gitUrl() {
  const source = await copyOfSource();
  const config = ['user.name=Test', 'user.email=test@example.com', 'commit.gpgsign=false'].flatMap((each) => [
    '-c',
    each,
  ]);
  for (const args of [['init'], ['add', '.'], [...config, 'commit', '--no-verify', '--message=Source']])
    await run(source, 'git', ...args);
  return `git+${pathToFileURL(source).href}`;
}

describe.each([
  ['npm pack', tarball],
  ['a git URL', gitUrl],
])('installed from %s', (_name, source) => {
  let project: string;
  const installed = (path = '') => join(project, 'node_modules/tickwright', path);

  beforeAll(async () => {
    project = await tempFolder();
    writeFileSync(join(project, 'package.json'), '{"type": "module"}');
    await run(project, 'npm', 'install', '--prefer-offline', '--no-audit', '--no-fund', await source());
  }, TEN_MINUTES);

  test('the command takes an empty folder to a finished run, and serves the console', async () => {
    const options = { cwd: project, bin: join(project, 'node_modules/.bin/tickwright') };
    const cli = async (words: string) => (await runCli(words.split(' '), options)).stdout;
    await cli('init');
    const settings = { PORT: '0', REDIS_URL: sharedRedisUrl(), TICKWRIGHT_PREFIX: uniquePrefix() };
    const dev = spawnCli(['dev'], { ...options, env: settings });
    const { msg } = await dev.waitForLog(({ msg }) => msg?.startsWith('  Console'));
    const [id] = /task_\w+/.exec(await cli('apply tasks.yaml'));
    await cli(`tasks update ${id} --at 1d --overlap allow`);
    expect(await cli(`tasks run ${id} --wait`)).toContain('"Hello, Alice"');
    const key = readFileSync(join(project, '.tickwright/admin-key'), 'utf8').trim();
    const page = await fetch(`${/http\S+/.exec(msg)}/assets/main.js`, {
      headers: { authorization: `Bearer ${key}` },
    });
    expect(page.status).toBe(200);
  });

  test('every entry point loads, and has its types', async () => {
    const program = `
      import { defineTool } from 'tickwright';
      import { createClient } from 'tickwright/client';
      import { runRoutine } from 'tickwright/testing';
      console.log([defineTool, createClient, runRoutine].map((each) => typeof each).join());`;
    const { stdout } = await run(project, process.execPath, '--input-type=module', '--eval', program);
    expect(stdout.trim()).toBe('function,function,function');
    expect(readdirSync(installed('dist'))).toEqual(
      expect.arrayContaining(['index.d.ts', 'client.d.ts', 'testing.d.ts', 'tasks.schema.json']),
    );
  });

  test("the manual is whole, its links work, and nothing of a user's came along", () => {
    expect(pagesIn(installed())).toEqual(pagesIn(pathOf('')));
    expect(brokenLinksIn(installed())).toEqual([]);
    expect(readdirSync(installed('examples/quickstart')).filter((each) => each.startsWith('.'))).toEqual([]);
  });
});
