import { expect, it } from 'vitest';
import { z } from 'zod';
import { parseInput } from './parse-input.ts';
import { nameSchema, proseSchema } from './text.ts';

const schema = z.strictObject({
  name: nameSchema(10),
  note: proseSchema(10).optional(),
  steps: z.array(z.strictObject({ mode: z.enum(['skip', 'queue']) })).optional(),
});

it.each([
  [{}, 'task.name: is required (string)'],
  [{ Nmae: 'a' }, /^task\.Nmae: unknown field; did you mean "name"\?/],
  [
    { name: 'a', steps: [{ mode: 'QUEU' }] },
    'task.steps[0].mode: "QUEU" is not allowed; did you mean "queue"?',
  ],
  [{ name: '' }, 'must not be empty'],
  [{ name: 'x'.repeat(11) }, 'limit of 10 characters'],
  [{ name: 'a\nb' }, 'control characters'],
  [{ name: 'a\ud83d' }, 'surrogate'],
  [{ name: 'a', note: '\ud83d' }, 'task.note: must not hold half of a surrogate pair'],
])('names the field and the fix for %j', (input, message) => {
  expect(() => parseInput(schema, input, ['task'])).toThrow(message);
});

it('passes any script through', () => {
  const input = { name: '작업 😀', note: 'a\nb' };
  expect(parseInput(schema, input)).toEqual(input);
});

it('keeps the problem short however much is wrong', () => {
  const input = { ['k'.repeat(1e5)]: 1, steps: Array(1000).fill({ mode: 'x'.repeat(1e4) }) };
  expect(() => parseInput(schema, input)).toThrow(/^.{1,2500}$/);
});
