import { expect, test } from 'vitest';
import { z } from 'zod';
import { parseInput } from '../input/parse-input.ts';
import { resolveSettings } from '../settings.ts';
import { checkRoutine } from './check-routine.ts';
import { routineSchema } from './routine-schema.ts';

const inputSchema = z.toJSONSchema(z.strictObject({ n: z.number(), to: z.email().optional() }));
const runtime = {
  id: 'agent:test',
  version: '1',
  pool: 'default',
  tools: [
    { name: 'any', idempotent: false },
    { name: 'count', idempotent: false, inputSchema },
  ],
};
const first = { id: 'due', tool: 'any' };
const check = (...steps) =>
  checkRoutine(parseInput(routineSchema, steps, ['routine']), runtime, resolveSettings());
const withParam = (x) => ({ tool: 'any', params: { x } });

function faultOf(...steps) {
  try {
    check(...steps);
  } catch (error) {
    return error.errors[0];
  }
}

test.each([
  [{}, 'tool', 'unless the step has one of call, stop, parallel'],
  [{ tool: 'any', sleep: '1s' }, '', 'make it two steps'],
  [{ slep: '1s' }, 'slep', 'did you mean "sleep"'],
  [{ sleep: 5 }, 'sleep', 'add a unit'],
  [{ sleep: 'soon' }, 'sleep', 'is not a duration'],
  [{ sleep: '1s', params: {} }, 'params', 'belongs to a tool step'],
  [{ approval: { prompt: 'ok?' }, timeout: '1h' }, 'timeout', 'move it inside "approval"'],
  [{ approval: { prompt: 'ok?', approvers: ['kim'] } }, 'approval.approvers[0]', 'write TYPE:id'],
  [{ approval: { prompt: 'ok?', approvers: 'user:kim' } }, 'approval.approvers', 'takes a list'],
  [{ approval: { prompt: 'ok?', approvers: [] } }, 'approval.approvers', 'at least one'],
  [{ approval: { prompt: '${{ item }}' } }, 'approval.prompt', 'only in the params'],
  [{ waitFor: { eventType: 'a' } }, 'waitFor.eventKey', 'is required'],
  [{ waitFor: { eventType: 'a', eventKey: 'b', timeOut: '1h' } }, 'waitFor.timeOut', '"timeout"'],
  [{ tool: 'any', concurrency: 2 }, 'concurrency', 'without "forEach"'],
  [{ tool: 'any', forEach: [1] }, 'forEach', 'CEL expression as a string'],
  [{ tool: 'any', forEach: '1 + 1' }, 'forEach', 'must give a list'],
  [{ tool: 'any', forEach: 'item.list' }, 'forEach', 'only in the params'],
  [{ tool: 'any', if: '${{ true }}' }, 'if', 'with no ${{ }}'],
  [{ stop: 'size(steps.due)' }, 'stop', 'true or false'],
  [{ stop: 'steps.deu.ok' }, 'stop', 'did you mean "due"'],
  [{ stop: 'due.ok' }, 'stop', 'write steps.due'],
  [{ stop: 'step.due.ok' }, 'stop', 'did you mean "steps"'],
  [{ id: 'me', stop: 'steps.me' }, 'stop', 'not an earlier step'],
  [withParam('${{ run.previous }}'), 'params.x', '"previousTick"'],
  [withParam(['${{ 1 + }}']), 'params.x[0]', '"1 +"'],
  [withParam('$step.1.result'), 'params.x', 'use 0 to 0'],
  [withParam('$step.0.output'), 'params.x', 'is not a reference'],
  [withParam('in $step.0.result.city'), 'params.x', 'write ${{ steps.due.city }}'],
  [withParam({ '${{ steps.due.name }}': 1 }), 'params.x', 'in a key'],
  [withParam([2 ** 60]), 'params.x[0]', 'send it as text'],
  [withParam({ a: new Map() }), 'params.x.a', 'an instance of Map'],
  [withParam('$step.0.result[0]'), 'params.x', 'write ${{ steps.due[0] }}'],
  [withParam('$STEP.0.result'), 'params.x', 'write ${{ steps.due }}'],
  [withParam('at ${run.tick}'), 'params.x', 'write ${{ run.tick }}'],
  [{ ...withParam('#{{ item.id }}'), forEach: '[1]' }, 'params.x', 'write ${{ item.id }}'],
  [withParam('in {{ steps.due.city }}'), 'params.x', 'write ${{ steps.due.city }}'],
  [withParam('${steps.due.rows.0.id}'), 'params.x', 'write ${{ steps.due.rows[0].id }}'],
  [withParam('{{steps["due"]}}'), 'params.x', 'write ${{ steps.due }}'],
  [withParam('$steps.0.result.city'), 'params.x', 'write ${{ steps.due.city }}'],
  [{ approval: { prompt: 'Pay {steps.due.sum}?' } }, 'approval.prompt', 'write ${{ steps.due.sum }}'],
  [{ tool: 'count', params: { n: 'n=${{ 1 }}' } }, 'params.n', 'expected number'],
  [{ parallel: [{ tool: 'any' }], maxRetries: 1 }, 'maxRetries', 'into each branch'],
  [{ parallel: [{ id: 'due', tool: 'any' }] }, 'parallel[0].id', 'already the id'],
  [{ parallel: [{ tool: 'ani' }] }, 'parallel[0].tool', 'did you mean "any"'],
  [{ parallel: [{ tool: 'any', forEach: '[1]' }] }, 'parallel[0].forEach', 'a step of its own'],
  [
    { parallel: [{ id: 'a', tool: 'any' }, withParam('${{ steps.a }}')] },
    'parallel[1].params.x',
    'not an earlier',
  ],
  [{ setState: { 'a\n': 1 } }, 'setState["a\\n"]', 'control characters'],
])('%j is refused at its field, with a fix', (step, field, fix) => {
  const fault = faultOf(first, step);
  expect(fault.message).toContain(fix);
  expect(fault.field).toBe(field ? `routine[1].${field}` : 'routine[1]');
});

test("another program's template passes if it names nothing that the step could read", () => {
  expect(faultOf(first, withParam('{{ item.id }} {{ task.title }} {{ run }}'))).toBeUndefined();
});

test('an id with a dash is read with brackets', () => {
  const dashed = { id: 'my-rows', tool: 'any' };
  expect(faultOf(dashed, { stop: 'steps.my-rows' }).message).toContain('steps["my-rows"]');
  expect(faultOf(dashed, { stop: 'steps["my-rows"]' })).toBeUndefined();
});

test('text that names no step of the routine stays text', () => {
  const texts = ['{{ steps.build.id }}', '${HOME}', 'It is $step.0.result. Bye', "${{ '{{' }} steps.due }}"];
  expect(faultOf(first, withParam(texts))).toBeUndefined();
});

test('what only a run can know is left to the run', () => {
  const text = '${{ steps.due.text }}';
  const steps = [
    { tool: 'count', params: { n: '${{ steps.due.n }}', to: `${text}@example.com` } },
    { tool: 'any', forEach: 'steps.due.list', if: 'item.isOpen' },
    { sleep: text },
    { approval: { prompt: text, approvers: text, timeout: text } },
    { approval: { prompt: text, approvers: [text, 'user:kim'] } },
  ];
  expect(faultOf(first, ...steps)).toBeUndefined();
});

test('branches count as steps, and state has its limit', () => {
  expect(faultOf({ parallel: Array(100).fill({ tool: 'any' }) }).message).toContain('101 steps');
  expect(faultOf({ setState: { big: 'x'.repeat(70_000) } }).message).toContain('64 KiB');
});
