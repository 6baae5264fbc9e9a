import fc from 'fast-check';
import { expect, test } from 'vitest';
import { visible } from './visible.ts';

test('leaves nothing that steers a terminal, and keeps the meaning of JSON', () => {
  const unit = fc.oneof(
    fc.constantFrom(...'\x1b\x7f\x9b\r\n\\"\u061c\u202e\u2066\u2028'),
    fc.string({ unit: 'binary' }),
  );
  fc.assert(
    fc.property(fc.string({ unit }), (text) => {
      expect(visible(text)).not.toMatch(/[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/u);
      expect(JSON.parse(visible(JSON.stringify(text)))).toBe(text);
    }),
    { seed: 7 },
  );
});
