import { expect, it } from 'vitest';
import { modelTools } from './model-tools.ts';
import { readArguments } from './read-arguments.ts';

const read = (tool, given) => readArguments(given, modelTools.find(({ name }) => name === tool)!.inputSchema);
const readStep = (step) => (read('schedule_task', { routine: [step] }) as any).routine[0];

it.each(modelTools)('$name takes every optional field as null or empty text', ({ name, inputSchema }) => {
  const { properties, required = [] } = inputSchema as any;
  const optional = Object.keys(properties).filter((field) => !required.includes(field));
  for (const blank of [null, '']) {
    expect(read(name, Object.fromEntries(optional.map((field) => [field, blank])))).toEqual({});
    expect(read(name, blank)).toEqual({});
  }
});

it.each([
  ['list_routine_tools', { names: [] }, {}],
  ['list_routine_tools', { names: '["a"]' }, { names: ['a'] }],
  ['list_scheduled_tasks', '{"enabled_only": "False", "cursor": ""}', { enabled_only: false }],
  ['get_task_history', { task_id: '', limit: ' 10' }, { task_id: '', limit: 10 }],
  ['update_scheduled_task', { schedule: { at: '', maxRuns: null }, retention: '{}', clear: [] }, {}],
  [
    'schedule_task',
    { schedule: '{"type":"cron","maxRuns":"3","at":""}' },
    { schedule: { type: 'cron', maxRuns: 3 } },
  ],
  [
    'schedule_task',
    { routine: '[{"tool":"a","max_retries":"2"}]' },
    { routine: [{ tool: 'a', max_retries: 2 }] },
  ],
  ['schedule_task', { name: '[urgent] 5', key: 42, other: '' }, { name: '[urgent] 5', key: '42', other: '' }],
])('%s reads %j', (tool, given, meant) => {
  expect(read(tool, given)).toEqual(meant);
});

it.each([
  ['{"parallel":["{\\"timeout_ms\\":\\"5\\"}"]}', { parallel: [{ timeout_ms: 5 }] }],
  [{ sleep: '1s', tool: '', tool_params: {}, parallel: [], setState: {} }, { sleep: '1s' }],
  [
    { approval: { prompt: 'Go?', approvers: '["user:kim"]' } },
    { approval: { prompt: 'Go?', approvers: ['user:kim'] } },
  ],
])('reads the step %j', (given, meant) => {
  expect(readStep(given)).toEqual(meant);
});

it.each([
  { tool_params: { id: '', n: '2', list: [], json: '{}', none: null } },
  { setState: { cursor: '' } },
  { approval: {} },
  { forEach: [] },
  { max_retries: '0x10' },
  { max_retries: 0 },
])('leaves the step %j as it is', (step) => {
  expect(readStep(step)).toEqual(step);
});

it.each([
  [{ schedule: '{type: once}' }, /^schedule: is a string that holds no JSON/],
  [{ routine: '[{"tool_params":{"id":1234567890123456789}}]' }, /^routine\[0\]\.tool_params\.id: .*2\^53/],
])('refuses %j at its field', (given, message) => {
  expect(() => read('schedule_task', given)).toThrow(message);
});
