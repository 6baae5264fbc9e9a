import { expect, test } from 'vitest';
import { runDetails } from './run-views.ts';

const ENDED = '2027-01-02T08:00:00.000Z';

test.each([
  ['FAILURE', ENDED, /unknown; resume it .* runs settle$/],
  ['PARTIAL', ENDED, /unknown; resume it .* runs settle$/],
  ['SUCCESS', ENDED, /unknown; answer .* runs settle$/],
  ['CANCELLED', ENDED, /unknown; answer .* runs settle$/],
  ['RUNNING', null, /unknown; answer .* runs settle once the run has ended$/],
])('a %s run with an unknown outcome names only what it takes', (status, completedAt, advice) => {
  const lines = runDetails({ status, completedAt, outcomeUnknown: true, steps: [] });
  expect(lines.find((line) => line.startsWith('Outcome'))).toMatch(advice);
});

test('a waiting run names the approval to answer', () => {
  const lines = runDetails({ status: 'WAITING', reason: 'approval', approvalId: 'approval_1', steps: [] });
  expect(lines).toContainEqual(expect.stringMatching(/^Approval +approval_1$/));
});
