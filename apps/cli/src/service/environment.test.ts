import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { readLogLevel, readPort, readSecret } from './environment.ts';
import { readRedisUrl } from './redis-url.ts';

const SECRET = '0123456789abcdef';
const folder = mkdtempSync(join(tmpdir(), 'tickwright-env-'));
afterAll(() => rmSync(folder, { recursive: true }));

function readFromFile(content) {
  writeFileSync(join(folder, 'secret'), content);
  return readSecret({ KEY_FILE: join(folder, 'secret') }, 'KEY');
}

test.each([SECRET, `${SECRET}\n`, `\uFEFF${SECRET}\r\n\r\n`])('a secret file may be saved as %j', (text) => {
  expect(readFromFile(text)).toBe(SECRET);
});

test.each([
  ['short', 'KEY has 5 characters but needs at least 16'],
  ['\n', 'is empty'],
  [`${SECRET}\n${SECRET}`, 'KEY takes one line'],
  [Buffer.from(`\uFEFF${SECRET}`, 'utf16le'), 'as UTF-8 text'],
])('a bad secret file is refused (%#)', (content, message) => {
  expect(() => readFromFile(content)).toThrow(message);
});

test('a secret has one source, and an empty variable is none', () => {
  expect(() => readSecret({ KEY: SECRET, KEY_FILE: 'file' }, 'KEY')).toThrow('both set');
  expect(readSecret({ KEY: SECRET, KEY_FILE: '' }, 'KEY')).toBe(SECRET);
  expect(readSecret({ KEY: '' }, 'KEY')).toBeUndefined();
});

test.each(['localhost:6379', 'http://host', 'redis://:hun/ter2@host'])('%s is no Redis URL', (REDIS_URL) => {
  expect(() => readRedisUrl({ REDIS_URL })).toThrow(/^REDIS_URL takes the form(?!.*ter2)/);
});

test('ports and log levels are checked', () => {
  expect(readPort({ PORT: ' 0 ' }, 'PORT')).toBe(0);
  for (const PORT of ['65536', '-1', '80.5', 'http'])
    expect(() => readPort({ PORT }, 'PORT')).toThrow('PORT is');
  expect(readLogLevel({ LOG_LEVEL: 'WARN' })).toBe('warn');
  expect(() => readLogLevel({ LOG_LEVEL: 'loud' })).toThrow('LOG_LEVEL is "loud"');
});
