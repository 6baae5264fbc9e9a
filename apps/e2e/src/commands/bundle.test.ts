import { readFileSync, readdirSync } from 'node:fs';
import { expect, test } from 'vitest';

const dist = new URL('../../../../dist/', import.meta.url);

/** The packages that loading a file of the bundle loads with it. */
function packagesLoadedBy(file) {
  const imports = readFileSync(new URL(file, dist), 'utf8').matchAll(/^import (?:.* from )?"(.+)";$/gm);
  const names = [...imports].flatMap(([, name]) => (name.startsWith('.') ? packagesLoadedBy(name) : name));
  return [...new Set(names)].filter((name) => !name.startsWith('node:'));
}

test('the client loads no server library', () => {
  const packages = packagesLoadedBy('client.js');
  expect(packages).toContain('zod');
  expect(packages.filter((name) => /bull|fastify|ioredis|pino/.test(name))).toEqual([]);
});

test('the command line loads only its parser until a command runs', () => {
  expect(packagesLoadedBy('cli.js')).toEqual(['commander']);
});

test('a registration through the command line loads only what it needs', () => {
  const chunks = readdirSync(dist).filter((file) => /^(run-admin|tasks)-.*\.js$/.test(file));
  expect(chunks).toHaveLength(2);
  expect([...new Set(chunks.flatMap(packagesLoadedBy))].sort()).toEqual([
    'commander',
    'eventsource-parser',
    'fast-string-width',
    'fastest-levenshtein',
    'zod',
  ]);
});

test('the library does not load the MCP SDK', () => {
  const packages = packagesLoadedBy('index.js');
  expect(packages).toContain('bullmq');
  expect(packages.filter((name) => name.startsWith('@modelcontextprotocol/'))).toEqual([]);
});
