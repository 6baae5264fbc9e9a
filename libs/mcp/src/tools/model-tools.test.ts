import { misfitsOf } from '@tickwright/core';
import { expect, it } from 'vitest';
import { modelTools } from './model-tools.ts';

it.each(modelTools)('$name has a form that model APIs accept', ({ name, description, inputSchema }) => {
  expect(name).toMatch(/^[a-z_]{1,64}$/);
  expect(description.length).toBeLessThanOrEqual(1024);
  expect(inputSchema).toMatchObject({ type: 'object', additionalProperties: false });
  expect(inputSchema).not.toHaveProperty('anyOf');
  expect(JSON.stringify(inputSchema)).not.toMatch(
    /"(\$ref|\$defs|\$schema|oneOf|allOf|format|owner|runtime)":/,
  );
});

it('names no tool to a read-only key that the key is not offered', () => {
  const offered = JSON.stringify(modelTools.filter(({ readOnly }) => readOnly));
  const named = modelTools.filter(({ name, readOnly }) => !readOnly && offered.includes(name));
  expect(named.map(({ name }) => name)).toEqual([]);
});

it("describes a step's values as the API checks them", () => {
  const { inputSchema } = modelTools.find(({ name }) => name === 'schedule_task')!;
  const accepts = (step) =>
    misfitsOf(inputSchema, { name: 'a', schedule: { type: 'once', at: 'now' }, routine: [step] }).length ===
    0;
  expect(accepts({ tool: 'a', tool_params: '{}', max_retries: 1, timeout_ms: 5, backoff: 'fixed' })).toBe(
    true,
  );
  for (const wrong of [{ tool_params: 1 }, { max_retries: 'a' }, { backoff: 'slow' }, { params: {} }]) {
    expect(accepts({ tool: 'a', ...wrong }), JSON.stringify(wrong)).toBe(false);
  }
});
