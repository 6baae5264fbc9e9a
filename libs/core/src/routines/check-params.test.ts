import { expect, test } from 'vitest';
import { paramFaults } from './check-params.ts';

const faults = (inputSchema, params, templated = []) =>
  paramFaults({ name: 't', idempotent: false, inputSchema }, params, templated, []).map(
    ({ field, message }) => `${field}: ${message}`,
  );
const withField = (a, more = {}) => ({ type: 'object', properties: { a }, ...more });
const optionalModel = withField(
  { anyOf: [{ $ref: '#/$defs/Model' }, { type: 'null' }] },
  { $defs: { Model: { type: 'object', properties: { n: { type: 'integer' } } } } },
);

test.each([
  ['a format', withField({ type: 'string', format: 'date-time' }), 'tomorrow'],
  ["Python's escapes", withField({ pattern: '^\\_\\-$' }), '_-'],
  ["Python's groups", withField({ pattern: '(?P<x>a)' }), 'a'],
  ['a Unicode class', withField({ pattern: '^\\p{L}$' }), 'é'],
  ['cents', withField({ multipleOf: 0.01 }), 0.07],
  ['a field named like a method', { properties: { toString: { type: 'string' } } }, 1],
  ['a reference that leads nowhere', withField({ $ref: 'other.json' }), 1],
])('%s refuses no good value', (_name, schema, a) => {
  expect(faults(schema, { a })).toEqual([]);
});

test.each([
  [optionalModel, { n: 'x' }, 'a.n: expected integer, received string'],
  [optionalModel, 1, 'a: fits none of its forms (expected object, received number; expected null'],
  [withField({ items: [{ type: 'string' }] }), [1], 'a[0]: expected string'],
  [withField({ prefixItems: [{ type: 'string' }] }), [1], 'a[0]: expected string'],
  [withField({ enum: ['fast', 'slow'] }), 'fats', 'did you mean "fast"'],
  [withField({}, { if: { required: ['a'] }, then: { required: ['b'] } }), 1, 'b: is required'],
  [
    withField({ type: 'string' }, { $schema: 'http://json-schema.org/draft-04/schema#', id: 'x' }),
    1,
    'a: expected',
  ],
  [
    withField({ properties: { 'x/y': { additionalProperties: false } } }),
    { 'x/y': { z: 1 } },
    'a["x/y"].z: unknown',
  ],
])('a misfit is named at its path (%#)', (schema, a, fault) => {
  expect(faults(schema, { a })).toEqual([expect.stringContaining(fault)]);
});

test('what depends on a template is left to the run, but not an unknown field', () => {
  const lone = (...path) => [{ path, isText: false }];
  expect(faults(optionalModel, { a: { n: '${{ 1 }}' } }, lone('a', 'n'))).toEqual([]);
  expect(faults(optionalModel, { a: 'a${{ 1 }}' }, [{ path: ['a'], isText: true }])).toHaveLength(1);
  expect(faults(withField({}, { additionalProperties: false }), { b: '${{ 1 }}' }, lone('b'))).toEqual([
    expect.stringContaining('b: unknown field'),
  ]);
});
