import { readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path/posix';
import { expect, test } from 'vitest';
import { runCli } from '../support/index.ts';

const dist = new URL('../../../../dist/', import.meta.url);

/** The packages that loading a file of the bundle loads with it. */
function packagesLoadedBy(file) {
  const imports = readFileSync(new URL(file, dist), 'utf8').matchAll(/^import (?:.* from )?"(.+)";$/gm);
  const names = [...imports].flatMap(([, name]) =>
    name.startsWith('.') ? packagesLoadedBy(join(file, '..', name)) : name,
  );
  return [...new Set(names)].filter((name) => !name.startsWith('node:'));
}

test('the client loads no server library', () => {
  const packages = packagesLoadedBy('client.js');
  expect(packages).toContain('zod');
  expect(packages.filter((name) => /bull|fastify|ioredis|pino/.test(name))).toEqual([]);
});

test('a registration through the command line loads no package from outside its bundle', () => {
  const chunks = readdirSync(new URL('cli/', dist)).filter((file) => /^(run-admin|tasks)-.*\.js$/.test(file));
  expect(chunks).toHaveLength(2);
  expect(['cli.js', ...chunks.map((file) => `cli/${file}`)].flatMap(packagesLoadedBy)).toEqual([]);
});

test("the library and the worker use the installed zod, as users' configs do", () => {
  for (const file of ['index.js', 'testing.js', 'serve-worker.js', 'serve-dev.js'])
    expect(packagesLoadedBy(file), file).toContain('zod');
});

test("the command line's own zod still words its refusals", async () => {
  const { stderr } = await runCli(['cron', '* * * * *', '--count', '0']);
  expect(stderr).toMatch(/count: Too small/);
});

test.each([
  ['cli', ['commander', 'zod']],
  ['console', ['preact']],
])('the %s bundle carries the licences of %j', (folder, packages) => {
  const notices = readFileSync(new URL(`${folder}/LICENSES.txt`, dist), 'utf8');
  for (const name of packages)
    expect(notices).toContain(readFileSync(new URL(`../node_modules/${name}/LICENSE`, dist), 'utf8').trim());
});

test('the library does not load the MCP SDK', () => {
  const packages = packagesLoadedBy('index.js');
  expect(packages).toContain('bullmq');
  expect(packages.filter((name) => name.startsWith('@modelcontextprotocol/'))).toEqual([]);
});
