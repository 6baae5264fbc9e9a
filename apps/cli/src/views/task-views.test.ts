import { expect, test } from 'vitest';
import { whyDetails } from './task-views.ts';

test.each([
  [{ cause: 'skipped', reason: 'paused' }, 'tasks run task_1'],
  [{ cause: 'skipped', reason: 'quota_exceeded' }, 'owners get user:kim'],
  [{ cause: 'skipped', reason: 'queue_full' }, 'tasks history task_1 --status queued'],
  [{ cause: 'owner_paused' }, 'owners resume user:kim'],
  [{ cause: 'waiting', approvalId: 'approval_1' }, 'approvals get approval_1  # then approve, or deny'],
  [{ cause: 'waiting', childId: 'run_2' }, 'runs why run_2'],
  [
    { cause: 'ran', unknownCall: { step: 0 } },
    'runs settle run_1 --step 0 --outcome done  # or skip, or retry',
  ],
  [{ cause: 'ran', needsResume: true }, 'runs resume run_1'],
  [{ cause: 'ran' }, 'runs get run_1'],
])('for %j, why suggests %s', (finding, command) => {
  const lines = whyDetails({
    taskId: 'task_1',
    runId: 'run_1',
    owner: 'user:kim',
    explanation: '',
    ...finding,
  });
  expect(lines.at(-1).replace(/^Try +/, '')).toBe(`tickwright ${command}`);
});
