import fc from 'fast-check';
import { expect, it } from 'vitest';
import { formatId, parseId } from './position.ts';

const position = fc.record(
  { entry: fc.tuple(fc.nat(), fc.nat()).map((parts) => parts.join('-')), lines: fc.nat(99_999) },
  { requiredKeys: ['entry'] },
);

it('reads back every id that it writes', () => {
  const property = fc.property(fc.array(position, { minLength: 1 }), (positions) => {
    expect(parseId(formatId(positions), positions.length)).toEqual(positions);
  });
  fc.assert(property, { seed: 1 });
});

it.each(['', '1', '$', '+', '01-0', '1-0.', '1-0.x', '1-0_2-0', `${'9'.repeat(30)}-0`])(
  'refuses %j',
  (id) => {
    expect(() => parseId(id, 1)).toThrow(/^after: .* is not the id of an activity/);
  },
);
