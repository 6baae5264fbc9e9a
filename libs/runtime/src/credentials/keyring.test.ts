import fc from 'fast-check';
import { expect, test } from 'vitest';
import { classifyFailure } from '../tool-errors.ts';
import { Keyring } from './keyring.ts';

async function keyringWith(...secrets) {
  const keyring = new Keyring('user:alice', (_owner, name) => secrets[Number(name)]);
  for (const index of secrets.keys()) await keyring.require(String(index));
  return keyring;
}

test('any secret is redacted from strings and keys, as it is and encoded', async () => {
  await fc.assert(
    fc.asyncProperty(fc.string({ unit: 'grapheme', minLength: 1 }), async (middle) => {
      const secret = `k-${middle}-k`;
      const keyring = await keyringWith(secret);
      const echo = {
        [secret]: [`<${secret}>`, encodeURIComponent(secret), JSON.stringify(secret)],
        kept: [1, null, {}],
      };
      expect(keyring.redact(echo)).toEqual({
        '[redacted]': ['<[redacted]>', '[redacted]', '"[redacted]"'],
        kept: [1, null, {}],
      });
    }),
    { seed: 1 },
  );
});

test('it finds a token without its scheme, a decoded login, a number, and the longer of two secrets', async () => {
  const keyring = await keyringWith('Bearer tok-1\n', `Basic ${btoa('me:pw-2')}`, '493817', 'tok-1-and-more');
  expect(keyring.redact(['tok-1', 'me:pw-2', 493817, 'tok-1-and-more'])).toEqual(Array(4).fill('[redacted]'));
});

test('a malformed credential fails for good, naming the field and not the value', async () => {
  const error = await keyringWith({ value: 'tok-1', origins: ['https://api.example/v1'] }).catch(
    (thrown) => thrown,
  );
  expect(error).toMatchObject({ name: 'PermanentError', message: expect.stringContaining('origins[0]') });
  expect(error.message).not.toContain('tok-1');
});

test('a vault whose connection breaks is a plain retry, not an unknown outcome', async () => {
  const keyring = new Keyring('user:alice', () =>
    Promise.reject(Object.assign(new Error('reset'), { code: 'ECONNRESET' })),
  );
  expect(classifyFailure(await keyring.require('api').catch((thrown) => thrown))).toEqual({ kind: 'retry' });
});
