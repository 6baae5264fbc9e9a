import { FAILURE_PATH } from '@tickwright/runtime';
import { describe, expect, test } from 'vitest';
import { TestPartition } from '../testing/test-partition.ts';
import { checkpointRun, finishRun } from './hold-run.ts';
import { settleLateResult } from './reopen-run.ts';

const step = (status, details?) => ({ status, attempts: 1, startedAt: 0, details });

/** The results come after a successor has claimed the run, and before it reports the calls as unknown. */
function takeOver(paths, others = {}) {
  const store = new TestPartition();
  const taskId = store.register({ routine: [{ tool: 'pay' }] });
  const claim = store.tick(taskId);
  const marks = new Map(paths.map((path) => [path, step('running')]));
  store.commit(checkpointRun, { claim, changes: marks });
  for (const path of paths)
    store.commit(settleLateResult, { id: claim.id, path, attempt: 1, output: '"paid"' });
  const changes = new Map([...paths.map((path) => [path, step('unknown')]), ...Object.entries(others)]);
  const [hasEnded, activity] = store.commit((change) => [
    finishRun(change, {
      claim: { ...claim, record: undefined },
      ending: { status: 'FAILURE', changes, extra: { reason: 'worker_lost' } },
    }),
    [...change.activity.values()].join(),
  ]);
  expect(activity.match(/step\.settled/g)).toHaveLength(paths.length);
  return { hasEnded, history: store.history(taskId), next: store.claim(claim.id) };
}

describe('a result that comes during a takeover', () => {
  test('lets the run go on', () => {
    const { hasEnded, next } = takeOver(['0']);
    expect([hasEnded, [...next.records]]).toMatchObject([
      false,
      [['0', { status: 'done', output: '"paid"' }]],
    ]);
  });

  test('opens the group of the branches that it settles', () => {
    const { next } = takeOver(['0.0', '0.1'], { 0: step('unknown', { parts: 'branches' }) });
    expect(['0', '0.0', '0.1'].map((path) => next.records.get(path).status)).toEqual([
      'running',
      'done',
      'done',
    ]);
  });

  test.each([
    ['another call is unknown', { '0.1': step('unknown') }],
    ['another call has failed', { '0.1': step('failed') }],
    ['onFailure has begun', { [FAILURE_PATH]: { ...step('done'), output: '{"firstOnFailure":1}' } }],
  ])('settles its step of a run that still fails, since %s', (_, others) => {
    expect(takeOver(['0.0'], others)).toEqual({ hasEnded: true, history: ['FAILURE worker_lost'] });
  });
});
