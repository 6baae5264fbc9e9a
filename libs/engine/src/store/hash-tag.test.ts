import { expect, test } from 'vitest';
import { hashTagOf, slotOf } from './hash-tag.ts';

test.each([
  [3, 3],
  [6, 3],
  [4, 4],
  [5, 5],
  [12, 3],
  [12, 4],
  [12, 6],
  [12, 12],
  [256, 8],
])('%i partitions are shared equally by %i primaries', (partitions, primaries) => {
  const shares = Array(primaries).fill(0);
  for (let partition = 0; partition < partitions; partition += 1)
    shares[Math.floor((slotOf(hashTagOf(partition, partitions)) * primaries) / 16_384)] += 1;
  expect(shares).toEqual(Array(primaries).fill(partitions / primaries));
});

test('tags are part of the stored format', () => {
  expect([0, 1, 2].map((partition) => hashTagOf(partition, 3))).toMatchInlineSnapshot(`
    [
      "0",
      "1-ow",
      "2-124",
    ]
  `);
});
