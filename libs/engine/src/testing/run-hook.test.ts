import { expect, test } from 'vitest';
import { runHook } from './run-hook.ts';

const context = { toolName: 'deploy', toolInput: { to: 'prod' } };
const hookOf = (run) =>
  runHook('preTool', {
    hooks: [{ id: 'gate', event: 'preTool', run }],
    context,
    now: '2030-01-01T00:00:30Z',
  });
const causesOf = ({ fires }) => fires.map(({ attempt, cause }) => [attempt, cause]);

test('a chain waits on each event once, and ends at its timeout', async () => {
  const again = { trigger: { event: { type: 'review', key: 'pr-1' } }, timeout: '72h', reason: 'review' };
  const hook = await hookOf(({ rewake, toolInput }) =>
    rewake?.cause === 'timeout'
      ? { feedback: `gave up on ${toolInput.to}` }
      : { decision: 'deny', feedback: rewake?.payload.state, rewakes: [again] },
  );
  expect([hook.result.decision, hook.pending.length]).toEqual(['deny', 1]);
  await hook.send({ eventType: 'review', eventKey: 'pr-1', payload: { state: 'pending' } });
  await hook.advance('71h');
  expect(causesOf(hook)).toEqual([[1, 'event']]);
  await hook.advance('1h');
  expect(hook.fires.map(({ result }) => result.feedback)).toEqual(['pending', 'gave up on prod']);
  expect(hook.pending).toEqual([]);
});

test('a chain of delays is dropped past maxAttempts', async () => {
  const hook = await hookOf(() => ({
    rewakes: [{ trigger: { delay: '5m' }, maxAttempts: 2, reason: 'poll' }],
  }));
  await hook.advance('1h');
  expect(causesOf(hook)).toEqual([
    [1, 'delay'],
    [2, 'delay'],
  ]);
  expect(hook.fires[1].dropped).toMatchObject([{ reason: 'max_attempts' }]);
});

test('a cron fires until its hook is done, and a fire that throws is retried', async () => {
  let calls = 0;
  const hook = await hookOf(({ rewake }) => {
    if (!rewake) return { rewakes: [{ trigger: { cron: '*/10 * * * *' }, reason: 'poll' }] };
    if (++calls === 1) throw new Error('again');
    return { done: rewake.attempt === 2 };
  });
  await hook.advance('1h');
  expect(causesOf(hook)).toEqual([
    [1, 'cron'],
    [1, 'cron'],
    [2, 'cron'],
  ]);
});

test('a bad rewake is refused beside the result', async () => {
  const { result } = await hookOf(() => ({ rewakes: [{ trigger: { delay: '5' }, reason: 'poll' }] }));
  expect([result.decision, result.refused[0].error]).toEqual([
    'allow',
    expect.stringContaining('add a unit'),
  ]);
});

test.each([
  [undefined, ['service']],
  [true, ['owner']],
])("with fromOwner %s, an owner's event and then a service's wake it as %j", async (fromOwner, heard) => {
  const trigger = { event: { type: 'review', key: 'pr-7' }, fromOwner };
  const run = ({ rewake }) =>
    rewake ? { feedback: rewake.payload.by } : { rewakes: [{ trigger, reason: 'needs a review' }] };
  const hook = await runHook('preTool', {
    hooks: [{ id: 'gate', event: 'preTool', run }],
    context: { toolName: 'deploy' },
  });
  await hook.send({ eventType: 'review', eventKey: 'pr-7', payload: { by: 'owner' }, fromOwner: true });
  await hook.send({ eventType: 'review', eventKey: 'pr-7', payload: { by: 'service' } });
  expect(hook.fires.map(({ result }) => result.feedback)).toEqual(heard);
});
