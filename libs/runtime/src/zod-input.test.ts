import { expect, test } from 'vitest';
import { z } from 'zod';
import { mayBeAsync } from './zod-input.ts';

const PLACES = {
  field: (part) => z.object({ part }).extend({ more: z.number() }).partial(),
  catchall: (part) => z.object({}).catchall(part),
  array: (part) => z.array(part).min(1),
  tuple: (part) => z.tuple([z.number()], part),
  record: (part) => z.record(z.string(), part),
  union: (part) => z.discriminatedUnion('a', [z.object({ a: z.literal(1), part })]),
  intersection: (part) => z.string().and(part),
  wrappers: (part) => part.nullable().default('a').catch('b').readonly(),
  pipe: (part) => z.string().pipe(part),
  property: (part) => z.object({}).check(z.property('a', part)),
  recursive(part) {
    const tree = z.object({
      get children() {
        return z.array(tree);
      },
      part,
    });
    return tree;
  },
};

const yes = async () => true;
const ASYNC = [
  z.string().refine(yes),
  z.string().superRefine(yes),
  z.string().check(yes),
  z.string().transform(yes),
  z.custom(yes),
  z.lazy(() => z.string().refine(yes)),
  z.codec(z.string(), z.boolean(), { decode: yes, encode: String }),
];

test.each(Object.entries(PLACES))("a schema's own code is found in any place: %s", (_name, around) => {
  expect(mayBeAsync(around(z.email().max(99)))).toBe(false);
  expect(ASYNC.map((part) => mayBeAsync(around(part)))).not.toContain(false);
});
