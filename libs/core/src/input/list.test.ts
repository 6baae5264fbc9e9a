import { expect, it } from 'vitest';
import { z } from 'zod';
import { taskInputSchema } from '../tasks/task-schema.ts';
import { callerList } from './list.ts';
import { explainIssues, parseInput } from './parse-input.ts';

const many = (entry) => Array(100_000).fill(entry);
const taskWith = (routine) => ({ name: 'a', runtime: 'agent:a', schedule: { at: 'now' }, routine });

it.each([
  ['routine', many(1)],
  ['routine', many({ tool: 'a', timeout: 'soon' })],
  ['parallel', [{ parallel: many(null) }]],
  ['approvers', [{ approval: { prompt: 'a', approvers: many('nobody') } }]],
])('describes only the first bad entry of a long %s', (field, routine) => {
  const issues = explainIssues(taskInputSchema, taskWith(routine));
  expect(issues).toHaveLength(1);
  expect(issues[0].path).toContain(field);
});

it('keeps a good list whole, and names the place of a fault or the limit', () => {
  const schema = callerList(z.array(z.int()), 50);
  const good = Array.from({ length: 50 }, (_, index) => index);
  expect(parseInput(schema, good)).toEqual(good);
  expect(() => parseInput(schema, good.with(49, 'a'))).toThrow(/^\[49\]: /);
  expect(() => parseInput(schema, many(1))).toThrow('has more than the limit of 50 entries');
});

it('shows in JSON Schema as the list that it is', () => {
  const schema = z.object({ ids: callerList(z.array(z.string()), 5) });
  expect(z.toJSONSchema(schema, { io: 'input' })).toMatchObject({
    required: ['ids'],
    properties: { ids: { type: 'array', items: { type: 'string' }, maxItems: 5 } },
  });
});
