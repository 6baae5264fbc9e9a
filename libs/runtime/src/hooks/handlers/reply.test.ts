import type { HookEvent } from '@tickwright/core';
import { expect, test } from 'vitest';
import { readReply } from './reply.ts';

const specific = (fields: object) => ({ hookSpecificOutput: { hookEventName: 'Any', ...fields } });

test.each<[HookEvent, unknown, object]>([
  ['preTool', undefined, {}],
  ['preTool', { ok: true, revision: 3 }, {}],
  ['preTool', { decision: 'defer', reason: 'asked', ticket: 7 }, { decision: 'defer', feedback: 'asked' }],
  ['preTool', { decision: 'approve' }, { decision: 'allow' }],
  ['preTool', { decision: 'block' }, { decision: 'deny' }],
  ['preTool', { decision: 'allow', ...specific({ permissionDecision: 'deny' }) }, { decision: 'deny' }],
  [
    'preTool',
    specific({ permissionDecision: 'ask', permissionDecisionReason: 'why', updatedInput: { a: 1 } }),
    { decision: 'ask', feedback: 'why', updatedInput: { a: 1 } },
  ],
  ['preTool', { continue: false, stopReason: 'halt' }, { decision: 'deny', flow: 'block', feedback: 'halt' }],
  [
    'permissionRequest',
    specific({ decision: { behavior: 'deny', message: 'no' } }),
    { decision: 'deny', feedback: 'no' },
  ],
  [
    'postTool',
    specific({ updatedToolOutput: null, additionalContext: 'cut' }),
    { updatedOutput: null, feedback: 'cut' },
  ],
  ['onStop', { decision: 'block', reason: 'go on' }, { decision: 'deny', flow: 'block', feedback: 'go on' }],
  ['onStop', { continue: false }, { letsStop: true }],
])('at %s, %j reads as %j', (event, reply, expected) => {
  expect(readReply(reply, event)).toEqual(expected);
});

test.each([
  [null, 'reply'],
  [['deny'], 'reply'],
  [{ decision: 'denied' }, '"denied" is not allowed'],
  [{ decison: 'deny' }, 'did you mean "decision"'],
  [{ Decision: 'deny' }, 'did you mean "decision"'],
  [{ updated_output: 'x' }, 'did you mean "updatedOutput"'],
  [{ permissionDecision: 'deny' }, 'is not read at this level'],
  [{ updatedInput: 'text' }, 'must be a JSON object'],
])('%j is a bad reply', (reply, message) => {
  expect(() => readReply(reply, 'preTool')).toThrow(message);
});
