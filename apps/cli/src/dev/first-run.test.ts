import { expect, test } from 'vitest';
import { describeRun } from './first-run.ts';

test('a waiting run says what it waits for, and a step with no output yet shows none', () => {
  const steps = [
    { index: 0, status: 'done', output: null },
    { index: 1, status: 'running' },
  ];
  const run = { id: 'run_1', status: 'WAITING', completedSteps: 1, totalSteps: 2, steps };
  expect(describeRun({ ...run, reason: 'approval', approvalId: 'approval_1' })).toEqual([
    'Run run_1: WAITING (approval), 1 of 2 steps',
    '  step 0 done: null',
    '  step 1 running',
    '  To let it go on: npx tickwright approvals approve approval_1',
  ]);
});
