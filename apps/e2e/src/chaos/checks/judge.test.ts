import { expect, test } from 'vitest';
import { emptyLedger } from '../evidence.ts';
import { judge } from './judge.ts';

const TICK = Date.parse('2030-01-01T00:00:00Z');
const at = new Date(TICK).toISOString();

/** A run that calls a tool, takes an event and calls again; an approval; and a rewake woken by an event. */
function soundEvidence(): any {
  const done = (index, output?) => ({ index, status: 'done', startedAt: at, output });
  const run = { status: 'SUCCESS', scheduledFor: at, completedSteps: 3, totalSteps: 3 };
  const call = { taskId: 'task', runId: 'run', tick: TICK, attempt: 1, at: TICK };
  const sent = (id) => [{ id, isForeign: false, ack: { matched: 1, at: TICK } }];
  return {
    ledger: {
      ...emptyLedger(),
      tasks: [{ id: 'task', name: 'a', ticks: [TICK] }],
      manualRuns: [{ id: 'asking', taskId: 'other' }],
      waits: [{ runId: 'run', events: sent('e1') }],
      approvals: [{ runId: 'asking', acks: ['approved'] }],
      rewakes: [{ name: 'w', events: sent('e2') }],
    },
    calls: [
      { ...call, step: '0', key: 'k0', idempotent: true, receipt: 'r0', saw: [] },
      { ...call, step: '2', key: 'k2', idempotent: false, receipt: 'r2', saw: ['r0', null] },
    ],
    fires: [
      { rewake: 'w', attempt: 1, cause: 'event', event: 'e2', dueAt: TICK, idempotent: false, at: TICK },
    ],
    activity: [
      { type: 'step.completed', runId: 'run', step: 0 },
      { type: 'approval.requested', runId: 'asking' },
      { type: 'approval.approved', runId: 'asking' },
      { type: 'rewake.fired', envelopeId: 'envelope', status: 'fired' },
    ],
    tasks: [{ id: 'task', name: 'a' }],
    runs: [
      {
        ...run,
        id: 'run',
        taskId: 'task',
        trigger: 'schedule',
        steps: [done(0, 'r0'), done(1, { event: 'e1' }), done(2, 'r2')],
      },
      { ...run, id: 'asking', taskId: 'other', trigger: 'manual', steps: [done(0), done(1), done(2)] },
    ],
    envelopes: [
      {
        id: 'envelope',
        correlation: 'w',
        status: 'fired',
        attempt: 1,
        trigger: { event: {} },
        scheduledAt: at,
      },
    ],
    leftovers: [],
  };
}

/** Adds two runs that share a key, the first with a child, and then does the damage. */
const onDemand = (damage) => (evidence) => {
  const { ledger, runs, activity } = evidence;
  const run = {
    taskId: null,
    status: 'SUCCESS',
    trigger: 'start',
    concurrencyKey: 'k',
    output: 1,
    steps: [],
  };
  const steps = [{ index: 0, parts: [{ index: 0, status: 'done', output: 1, childId: 'child' }] }];
  ledger.starts.push({ id: 'first', name: 'a' });
  ledger.results.push({ id: 'first', output: 1 });
  runs.push(
    { ...run, id: 'first', metadata: { name: 'a' }, steps },
    { ...run, id: 'next', metadata: { name: 'b' } },
    { ...run, id: 'child', trigger: 'parent', parentId: 'first' },
  );
  for (const line of ['queued first', 'queued next', 'started first', 'completed first', 'started next'])
    activity.push({ type: `task.${line.split(' ')[0]}`, runId: line.split(' ')[1] });
  damage(evidence);
};

const again = (list, index, changes = {}) => list.push({ ...list[index], ...changes });

/** For each check, the violation that it must report, and the damage that calls for it. */
/** An acknowledged event and a later one, and a run for each of these, all at once under one concurrency key. */
function triggered({ ledger, runs }, ...events) {
  ledger.triggers.push({
    taskId: 'listener',
    mayJoin: false,
    events: [
      { id: 'e1', sentAt: 1, acknowledgedAt: 2 },
      { id: 'e2', sentAt: 3 },
    ],
  });
  const run = {
    taskId: 'listener',
    trigger: 'event',
    concurrencyKey: 'k',
    startedAt: at,
    completedAt: new Date(TICK + 1).toISOString(),
    steps: [],
  };
  runs.push(...events.map((event, index) => ({ ...run, id: `answer${index}`, input: { event } })));
}

const damages: Record<string, Record<string, (evidence: any) => unknown>> = {
  'no tick ran twice': {
    'history answers': ({ runs }) => again(runs, 0, { id: 'row', status: 'MISSED', steps: [] }),
    'several runs called': ({ calls }) => again(calls, 0, { runId: 'second' }),
    'one run-now': ({ runs }) => again(runs, 1, { id: 'second' }),
  },
  'nothing ran early': {
    'before its tick': ({ calls }) => (calls[0].at -= 5000),
    early: ({ fires }) => Object.assign(fires[0], { cause: 'delay', at: TICK - 5000 }),
  },
  'every tick is answered': { 'no answer': ({ ledger }) => ledger.tasks[0].ticks.push(TICK + 60_000) },
  'runs overlapped only where allowed': {
    'started while': ({ activity }) =>
      activity.push(...['run', 'second'].map((runId) => ({ type: 'task.started', taskId: 'task', runId }))),
  },
  'every run ended, and says why': {
    WAITING: ({ runs }) => (runs[0].status = 'WAITING'),
    SUCCESS: ({ runs }) => (runs[0].completedSteps = 2),
    CANCELLED: ({ runs }) => Object.assign(runs[0], { status: 'CANCELLED', reason: 'cancelled' }),
    replaced: ({ runs }) => Object.assign(runs[0], { status: 'CANCELLED', reason: 'replaced' }),
    parent_ended: onDemand(({ runs }) =>
      Object.assign(runs.at(-1), { status: 'CANCELLED', reason: 'parent_ended' }),
    ),
    child_failed: onDemand(({ runs }) =>
      Object.assign(runs.at(-3), { status: 'FAILURE', reason: 'child_failed' }),
    ),
    worker_lost: ({ runs }) => Object.assign(runs[0], { status: 'PARTIAL', reason: 'worker_lost' }),
  },
  'no finished step was repeated': {
    'called again': ({ calls }) => again(calls, 0, { attempt: 2, receipt: 'later' }),
    'another output': ({ calls }) => (calls[1].saw[0] = 'overwritten'),
    'completed more than once': ({ activity }) => again(activity, 0),
  },
  'no non-idempotent step took effect twice': {
    'more than once': ({ calls }) => again(calls, 1, { receipt: 'earlier' }),
  },
  'each step kept its own key': {
    'several keys': ({ calls }) => again(calls, 0, { key: 'new' }),
    'several steps': ({ calls }) => (calls[1].key = 'k0'),
  },
  'history matches the side effects': {
    'it is absent': ({ runs }) => runs[0].steps.pop(),
    'it is skipped': ({ runs }) => (runs[0].steps[2].status = 'skipped'),
    'it is failed': ({ runs }) => (runs[0].steps[2].status = 'failed'),
    'none of its calls': ({ calls }) => calls.pop(),
  },
  'each durable call gave its recorded value': {
    'other values': ({ runs }) =>
      Object.assign(runs[1].steps[0], {
        output: { a: 1 },
        parts: [{ index: 0, name: 'a', status: 'done', output: 2 }],
      }),
  },
  'each start made one run': {
    'more than once': onDemand(({ runs }) => (runs.at(-2).metadata.name = 'a')),
    'is lost': onDemand(({ runs }) => runs.splice(-3, 1)),
    'another output': onDemand(({ ledger }) => (ledger.results[0].output = 2)),
  },
  'runs with one key went in order': { 'started before': onDemand(({ activity }) => activity.splice(-2, 1)) },
  'each child started once': {
    'is lost': onDemand(({ runs }) => runs.pop()),
    'does not follow': onDemand(({ runs }) => (runs.at(-1).output = 2)),
    'no item': onDemand(({ runs }) => again(runs, runs.length - 1, { id: 'twin' })),
  },
  'each wait ended once': {
    'not for it': ({ ledger }) => (ledger.waits[0].events[0].isForeign = true),
    'said to wake': ({ ledger }) => again(ledger.waits[0].events, 0, { id: 'rival' }),
    'came in time': ({ ledger, runs }) => {
      ledger.waits[0].events[0].ack.matched = 0;
      runs[0].steps[1].output = null;
    },
    'the approval of': ({ activity }) => again(activity, 2),
    'was denied': ({ ledger }) => ledger.approvals[0].acks.push('denied'),
    'does not follow': ({ runs }) => (runs[1].steps[1].status = 'failed'),
  },
  'each event has one answer from each task': {
    'has 0 answers': (evidence) => triggered(evidence),
    'did not start': (evidence) => triggered(evidence, 'e2'),
    'more than once': (evidence) => triggered(evidence, 'e1', 'e1'),
    overtook: (evidence) => triggered(evidence, 'e2', 'e1'),
    'did not wait its turn': (evidence) => triggered(evidence, 'e1', 'e2'),
  },
  'onFailure followed each failure': {
    'but is SUCCESS': ({ ledger }) => ledger.failures.push({ taskId: 'task', index: 2 }),
    'never began its onFailure': ({ ledger }) => ledger.failures.push({ taskId: 'task', index: 3 }),
  },
  'each rewake ended once': {
    'ended 0 times': ({ activity }) => activity.pop(),
    'ended 2 times': ({ activity }) => again(activity, 3),
    'no cause': ({ fires }) => fires.pop(),
    'said to wake': ({ fires }) => (fires[0].event = undefined),
    'hook more than once': ({ fires }) => again(fires, 0),
    'several causes': ({ fires }) => again(fires, 0, { cause: 'timeout', idempotent: true }),
  },
  'what was acknowledged is stored once': {
    'task is lost': ({ tasks }) => tasks.pop(),
    'asking is lost': ({ runs }) => runs.pop(),
    'next is lost': ({ envelopes }) => (envelopes[0].chainedId = 'next'),
    'the task a': ({ tasks }) => again(tasks, 0, { id: 'second' }),
    'stored 0 times': ({ envelopes }) => envelopes.pop(),
    'stored 2 times': ({ envelopes }) => again(envelopes, 0, { id: 'second' }),
    'the cancel of': ({ ledger }) => (ledger.rewakes[0].wasCancelled = true),
  },
  'history is as long as its retention': {
    'more than 1': ({ tasks, runs }) => {
      tasks[0].retention = { runs: 1 };
      again(runs, 0, { id: 'second' });
    },
    'keeps 2 rows': ({ tasks, runs, activity }) => {
      tasks[0].retention = { runs: 1 };
      again(runs, 0, { id: 'second' });
      for (const type of ['step.settled', 'task.completed'])
        activity.push({ type, taskId: tasks[0].id, runId: 'second' });
    },
    'had room for': ({ tasks, runs, activity }) => {
      tasks[0].retention = { runs: 1 };
      activity.push({ type: 'task.started', taskId: runs.shift().taskId });
    },
  },
  'quotas and limits are back at zero': { permits: ({ leftovers }) => leftovers.push('permits') },
  'no 500, crash or gap in the activity': { 500: ({ ledger }) => ledger.surprises.push('500') },
};

test('sound evidence passes every check, and every check has damage to find', () => {
  const evidence = soundEvidence();
  onDemand(() => {})(evidence);
  expect(judge(evidence)).toEqual(Object.keys(damages).map((name) => ({ name, violations: [] })));
});

test('a task whose registration got no reply is judged by its stored policies', () => {
  const evidence = soundEvidence();
  const { ledger, tasks, runs, calls } = evidence;
  ledger.tasks = [];
  Object.assign(tasks[0], { overlap: 'replace', retention: { runs: 1 } });
  Object.assign(runs[0], { status: 'CANCELLED', reason: 'replaced' });
  again(calls, 0, { runId: 'forgotten', tick: TICK - 60_000, key: 'older', receipt: 'older' });
  expect(judge(evidence).flatMap(({ violations }) => violations)).toEqual([]);
});

test.each(
  Object.entries(damages).flatMap(([check, kinds]) =>
    Object.entries(kinds).map(([words, damage]) => [check, words, damage] as const),
  ),
)('"%s" reports "%s"', (check, words, damage) => {
  const evidence = soundEvidence();
  damage(evidence);
  const { violations } = judge(evidence).find(({ name }) => name === check)!;
  expect(violations).toContainEqual(expect.stringContaining(words));
});
