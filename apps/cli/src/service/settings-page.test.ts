import { readFileSync } from 'node:fs';
import { settingsFromEnv } from '@tickwright/core';
import { expect, test } from 'vitest';

test('docs/settings.md has a row for every setting', () => {
  const page = readFileSync(new URL('../../../../docs/settings.md', import.meta.url), 'utf8');
  const variables = [];
  settingsFromEnv(new Proxy({}, { get: (_, name) => void variables.push(name) }));

  expect(variables).toContain('TICKWRIGHT_LEASE');
  expect(variables.filter((name) => !page.includes(`| \`${name}\``))).toEqual([]);
});
