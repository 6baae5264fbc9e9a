import fc from 'fast-check';
import { expect, test } from 'vitest';
import { credentialSchema, urlWith } from './credential.ts';
import { redactorOf } from './redaction.ts';
import { spellingsOf } from './spellings.ts';

const SITE = 'https://example.com';
const secrets = fc
  .string({
    unit: fc.oneof(
      fc.constantFrom(...`/?#&=+%:@ '!*$\\.`),
      fc.string({ unit: 'grapheme', minLength: 1, maxLength: 1 }),
    ),
  })
  .map((text) => `A${text}Z`);

test('any value arrives as one segment or one value, and is redacted from the URL, also inside another', () => {
  fc.assert(
    fc.property(secrets, (value) => {
      const inPath = urlWith('api', { value, path: '/bot{credential}' }, `${SITE}/bot{credential}/send?a=b`);
      const inQuery = urlWith(
        'api',
        { value, query: 'key' },
        `${SITE}/find?q=a%20b+c&key=theirs&k%65y=too#top`,
      );
      expect(inPath.pathname.split('/').map(decodeURIComponent)).toEqual(['', `bot${value}`, 'send']);
      expect(inQuery.searchParams.getAll('key')).toEqual([value]);
      const redact = redactorOf(spellingsOf(value));
      expect(redact(inPath.href)).toBe(`${SITE}/bot[redacted]/send?a=b`);
      expect(redact(inQuery.href)).toBe(`${SITE}/find?q=a%20b+c&key=[redacted]#top`);
      expect(redact(encodeURIComponent(inPath.pathname))).toBe('%2Fbot[redacted]%2Fsend');
    }),
    { seed: 1 },
  );
});

test.each(['k%2Fy%2B%21%20z', 'k/y%2B%21%20z', 'k%2fy%2b%21+z', 'k/y+!%20z', 'k%252Fy%252B!%2520z'])(
  'the spelling %s is redacted',
  (echo) => expect(redactorOf(spellingsOf('k/y+! z'))(`?key=${echo}&`)).toBe('?key=[redacted]&'),
);

test('the mark is filled only where the credential allows', () => {
  const fill = (path) => urlWith('api', { value: 'S', path: '/hooks/*/{credential}' }, SITE + path).href;
  expect(fill('/hooks/{credential}/{credential}/{credential}?text={credential}')).toBe(
    `${SITE}/hooks/%7Bcredential%7D/S/%7Bcredential%7D?text={credential}`,
  );
  for (const path of [
    '/post/1/{credential}',
    '/hooks/{credential}',
    '/hooks/1/2/{credential}',
    '/hooks/../x/{credential}',
    '/',
  ])
    expect(() => fill(path)).toThrow('goes in a path that begins with /hooks/*/{credential}');
  expect(() => urlWith('api', { value: 'S' }, `${SITE}/{credential}`)).toThrow('has no path to allow that');
});

test.each([
  { path: '/bot' },
  { path: 'bot{credential}' },
  { path: '//host/{credential}' },
  { path: '/{credential}/{credential}' },
  { path: '/{credential}', value: '..' },
  { query: '' },
  { query: 'key', header: 'x-key' },
])('%j is malformed', (fields) => {
  expect(credentialSchema.safeParse({ value: 'S', ...fields }).success).toBe(false);
});
