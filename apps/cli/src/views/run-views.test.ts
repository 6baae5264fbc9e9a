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

test.each([
  [
    { event: { type: 'invoice.paid', key: 'inv-7' }, waitingUntil: ENDED },
    /for invoice.paid inv-7, until 2027/,
  ],
  [{ prompt: 'Refund\n40?', waitingUntil: ENDED }, /for "Refund\\n40\?", until 2027/],
  [{ childId: 'run_2' }, /for run_2$/],
  [{ waitingUntil: ENDED }, / {2}until 2027/],
])('a durable tool that is parked on %j reads as waiting, and says for what', (wait, result) => {
  const times = { attempts: 1, startedAt: ENDED, completedAt: null };
  const parts = [{ index: 0, name: 'ask', status: 'waiting', ...times, ...wait }];
  const steps = [{ index: 0, status: 'running', ...times, parts }];
  const [tool, call] = runDetails({ status: 'WAITING', totalSteps: 1, steps }).slice(-2);
  expect(tool).toMatch(/^0 +waiting /);
  expect(call).toMatch(result);
});
