import { encodeDefinition, loadWholeTask } from '@tickwright/state';
import { expect, test } from 'vitest';
import { TestRun, runRoutine } from './run-routine.ts';

const outputsOf = (run) => run.steps.map(({ output }) => output);
const approval = {
  id: 'ok',
  approval: { prompt: 'Pay ${{ 2 + 3 }}?', approvers: ['user:kim'], timeout: '72h' },
};
const waitFor = (more = {}) => ({ waitFor: { eventType: 'paid', eventKey: '${{ 6 * 7 }}', ...more } });
const paid = (n) => ({ eventType: 'paid', eventKey: '42', payload: { n } });

test('an approval takes the word of a listed principal alone, and records it', async () => {
  const run = await runRoutine([approval], { now: '2030-01-01T00:00:00Z' });
  expect(run.approval).toEqual({
    prompt: 'Pay 5?',
    approvers: ['user:kim'],
    expiresAt: '2030-01-04T00:00:00.000Z',
  });
  await expect(run.approve('user:test')).rejects.toMatchObject({ code: 'forbidden' });
  await run.advance('71h');
  await run.approve('user:kim', 'fine');
  expect(outputsOf(run)).toEqual([
    { decision: 'approved', by: 'user:kim', at: '2030-01-03T23:00:00.000Z', comment: 'fine' },
  ]);
});

test.each([
  ['approval_denied', (run) => run.deny()],
  ['approval_timeout', (run) => run.advance('72h')],
  ['cancelled', (run) => run.cancel()],
])('%s ends the run for good', async (reason, act) => {
  const run = await act(await runRoutine([approval, { setState: { n: 1 } }], {}));
  await run.advance('100h');
  expect([run.status, run.reason, run.state]).toEqual(['CANCELLED', reason, {}]);
  await expect(run.resume()).rejects.toMatchObject({ code: 'conflict' });
});

test('early events are taken oldest first, each once', async () => {
  const run = await runRoutine(
    [{ sleep: '1h' }, waitFor(), waitFor(), waitFor({ onTimeout: 'continue' })],
    {},
  );
  await run.send(paid(1));
  await run.send(paid(2));
  await run.advance('1h');
  expect([run.status, run.reason]).toEqual(['WAITING', 'event']);
  await run.advance('24h');
  expect([run.status, ...outputsOf(run)]).toEqual(['SUCCESS', undefined, { n: 1 }, { n: 2 }, null]);
});

test('a wait that timed out fails the run, and waits again when it is resumed', async () => {
  const run = await (await runRoutine([waitFor({ timeout: '1h' })], {})).advance('1h');
  expect([run.status, run.reason]).toEqual(['FAILURE', 'wait_timeout']);
  expect((await run.resume()).status).toBe('WAITING');
  expect(outputsOf(await run.send(paid(1)))).toEqual([{ n: 1 }]);
});

test.each([
  { sleep: '5M' },
  { waitFor: { eventType: 'a', eventKey: 'b', timeout: '5M' } },
  { approval: { prompt: 'Go?', timeout: '5M' } },
])('the stored step %j waits five minutes, though a new one is refused', async (step) => {
  await expect(runRoutine([step], {})).rejects.toThrow('ambiguous');
  const run = await new TestRun({}).start();
  await run.register([{ sleep: '1s' }], {});
  const storeStep = (change, id) => {
    const definition = { ...loadWholeTask(change, id)?.definition, routine: [step] };
    change.setField(change.keys.taskDefinitions, id, encodeDefinition(definition));
  };
  await run.store.commitTo(run.taskId, storeStep, run.taskId);
  await run.begin();
  expect((await run.advance('299s')).status).toBe('WAITING');
  expect((await run.advance('1s')).status).not.toBe('WAITING');
});
