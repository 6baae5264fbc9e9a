import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseCallerJson, parseOutsideJson, refuseRoundedNumbers } from './long-numbers.ts';

test.each([
  ['9007199254740991', 9007199254740991],
  ['9007199254740992', '9007199254740992'],
  ['-1234567890123456789', '-1234567890123456789'],
  ['1234567890123456789.0', '1234567890123456789.0'],
  ['1e999', '1e999'],
  ['6.02e23', 6.02e23],
  ['0.12345678901234567890', 0.12345678901234568],
  ['"\\\\\\" 1234567890123456789"', '\\" 1234567890123456789'],
])('%s from outside is read as %j', (json, value) => {
  expect(parseOutsideJson(`{"a":[${json}]}`)).toEqual({ a: [value] });
});

test('any integer keeps its digits, whatever text stands around it', () => {
  const tricky = fc.string({ unit: fc.constantFrom('"', '\\', '1234567890123456789', 'e', '\n') });
  fc.assert(
    fc.property(tricky, fc.bigInt(), (text, integer) => {
      const quoted = JSON.stringify(text);
      const [before, read, after] = parseOutsideJson(`[${quoted},${integer},${quoted}]`);
      expect([before, String(read), after]).toEqual([text, String(integer), text]);
    }),
    { seed: 1 },
  );
});

test('what is not JSON does not become JSON', () => {
  expect(() => parseOutsideJson('{1234567890123456789: 1}')).toThrow(SyntaxError);
});

test("a caller's long integer is refused at its path, however deep", () => {
  expect(() => parseCallerJson('{"a":[6e23,{"id":1234567890123456789}]}')).toThrow(
    'a[1].id: is a number past',
  );
  expect(() => parseCallerJson(`${'['.repeat(20_000)}1e999${']'.repeat(20_000)}`)).toThrow('as text');
  expect(parseCallerJson('[6e23,"1234567890123456789"]')).toEqual([6e23, '1234567890123456789']);
});

test('a number that another parser may have rounded is refused, and a cycle is no trap', () => {
  const cycle = { list: [], id: 2 ** 60 };
  cycle.list.push(cycle);
  expect(() => refuseRoundedNumbers(cycle)).toThrow(/^id: /);
});
