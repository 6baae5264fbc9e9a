import { expect, it } from 'vitest';
import { boundedJson, jsonObjectSchema } from './json.ts';

const bounded = (value) => boundedJson(value, ['routine', 0, 'params'], { bytes: 16, depth: 2 });

it('counts bytes, not characters, up to the limit', () => {
  expect(bounded('작업😀abcd')).toBe('"작업😀abcd"');
  expect(() => bounded('작업😀abcde')).toThrow('routine[0].params: is 17 bytes, over the limit of 16 bytes');
});

it('refuses nesting past the limit, a cycle included', () => {
  const cycle = [];
  cycle.push(cycle, cycle);
  expect(bounded([{}])).toBe('[{}]');
  expect(() => bounded([[[]]])).toThrow('limit of 2 levels');
  expect(() => bounded(cycle)).toThrow('limit of 2 levels');
});

it.each([1n, NaN, Infinity, () => 1, Symbol('x'), new Map(), new Set()])(
  'refuses what JSON would lose (%#)',
  (value) => {
    expect(() => bounded({ value })).toThrow('JSON cannot carry');
  },
);

it('writes undefined as JSON does inside a list, and leaves such a field out', () => {
  expect([bounded(undefined), bounded({ a: undefined })]).toEqual(['null', '{}']);
});

it('takes only plain objects, and keeps a __proto__ key', () => {
  expect(JSON.stringify(jsonObjectSchema.parse(JSON.parse('{"__proto__":1}')))).toBe('{"__proto__":1}');
  expect([[], null, new Date(0), 'x'].filter((value) => jsonObjectSchema.safeParse(value).success)).toEqual(
    [],
  );
});
