import fc from 'fast-check';
import { expect, test } from 'vitest';
import { RecentSecrets } from './recent-secrets.ts';

test('a secret of any length is found anywhere in a text, as it is and encoded', () => {
  fc.assert(
    fc.property(fc.string({ unit: 'grapheme' }), (rest) => {
      const secret = `k${rest}`.trim();
      const recent = new RecentSecrets(1);
      recent.remember(secret);
      expect(recent.redactText(`${secret}\n${encodeURIComponent(secret)}`)).toBe('[redacted]\n[redacted]');
    }),
    { seed: 1 },
  );
});

test('the secret unused for longest is forgotten, but not a spelling that another still has', () => {
  const recent = new RecentSecrets(3);
  for (const secret of ['one-same-end', 'Bearer tok-2', 'two-same-end', 'one-same-end', 'tok-2', 'tok-3'])
    recent.remember(secret);
  expect(recent.redactText('one-same-end two-same-end Bearer tok-2 tok-3')).toBe(
    '[redacted] two-same-end Bearer [redacted] [redacted]',
  );
});
