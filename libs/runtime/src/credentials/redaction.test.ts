import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { pino } from 'pino';
import ts from 'typescript';
import { expect, test } from 'vitest';
import { redactPath, redactedLog, redactorOf } from './redaction.ts';
import { redactError } from './stray-errors.ts';

test("pino passes a redacted logger's lines, and its children's, through our hook and then the parent's", () => {
  const lines = [];
  const hooks = { streamWrite: (line) => line.replace('theirs', 'masked') };
  const parent = pino({ hooks }, { write: (line) => void lines.push(JSON.parse(line).msg) });
  const log = redactedLog(parent, () => redactorOf(['ours']));
  for (const each of [log, log.child({}), parent]) each.info('ours theirs');
  expect(lines).toEqual(['[redacted] masked', '[redacted] masked', 'ours masked']);
});

test('a quoted path or query is blanked, whole or in parts', () => {
  const url = new URL('https://example.com/bot42:TOKEN/send?key=k3y-k3y-k3y');
  const page = 'Cannot POST /bot42:TOKEN/send; bot42%3ATOKEN; bad key k3y-k3y-k3y; cannot send';
  expect(redactPath(page, url)).toBe('Cannot POST [redacted]; [redacted]; bad key [redacted]; cannot send');
  expect(redactPath(page, new URL(`${url}&text=${'A'.repeat(200_000)}`))).not.toMatch(/TOKEN|k3y/);
  expect(redactPath('a/b', new URL('https://example.com/'))).toBe('a/b');
});

test('an error is redacted with its causes, and an object that it shares is left as it is', () => {
  const headers = { token: 'secret' };
  const error = Object.assign(new Error('a secret', { cause: new Error('secret') }), { headers, code: 7 });
  redactError(error, redactorOf(['secret']));
  expect(error).toMatchObject({ message: 'a [redacted]', cause: { message: '[redacted]' }, code: 7 });
  expect([error.headers, headers]).toEqual([{ token: '[redacted]' }, { token: 'secret' }]);
});

test.each([
  ['no handler', '', 1],
  ['its own handler', "process.on('unhandledRejection', (error) => console.error(error));", 0],
])(
  'a program with %s prints no secret for a stray rejection, and ends as it would have',
  (_name, handler, code) => {
    const source = readFileSync(new URL('stray-errors.ts', import.meta.url), 'utf8');
    const input = `${ts.transpile(source, { target: 'esnext', module: 'esnext' })}
    ${handler}
    strayErrorGuard((text) => text.replaceAll(process.env.TOKEN, '[redacted]'))();
    Promise.reject(new Error('refused ' + process.env.TOKEN));`;
    const options = { input, env: { TOKEN: 'tok-1' }, encoding: 'utf8' };
    const { status, stderr } = spawnSync(process.execPath, ['--input-type=module'], options);
    expect([status, stderr]).toEqual([code, expect.stringContaining('refused [redacted]')]);
    expect(stderr).not.toContain('tok-1');
  },
);
