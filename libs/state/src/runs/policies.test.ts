import { DAY, MINUTE, jitterOffset } from '@tickwright/core';
import { describe, expect, test } from 'vitest';
import {
  cancelRun,
  cancelTask,
  claimAlert,
  claimTicks,
  continueCancel,
  createTask,
  eraseTasks,
  failuresOf,
  finishRun,
  keepAlertsOn,
  parkRun,
  pauseTask,
  resumeRun,
  resumeTask,
  startRuns,
  tidyTask,
  updateOwner,
  updateTask,
} from '../index.ts';
import { START, TestPartition } from '../testing/test-partition.ts';

function withTask(traits = {}, settings = {}) {
  const store = new TestPartition(settings);
  const id = store.register(traits);
  const runs = () => store.members(store.keys.history + id);
  const update = (more) =>
    store.commit(updateTask, { ...store.seen(id), ...store.draft({ ...traits, ...more }) });
  const runNow = () => store.commit(startRuns, { taskId: id, trigger: 'manual' });
  return { store, id, runs, update, runNow };
}
const cron = (more) => ({ cron: '* * * * *', timezone: 'UTC', ...more });

test('ticks at the storage quota share one skipped row and one alert', () => {
  const { store, id } = withTask();
  store.commit(keepAlertsOn);
  store.commit(updateOwner, { owner: 'user:kim', update: { storageQuota: 100 } });
  expect([store.tick(id), store.tick(id)]).toEqual([undefined, undefined]);
  expect(store.history(id)).toEqual(['SKIPPED quota_exceeded 2']);
  const alerts = store
    .members(store.keys.alerts)
    .map((alert) => store.commit(claimAlert, { id: alert, token: 'a' }));
  expect(alerts).toMatchObject([{ type: 'task.skipped', data: { taskId: id, reason: 'quota_exceeded' } }]);
});

describe('runs with long records', () => {
  function withThreeSleeping() {
    const world = withTask({ overlap: 'allow' });
    const { store, id } = world;
    const changes = new Map([
      ['0', { status: 'done', attempts: 1, startedAt: START, output: '1'.repeat(5000) }],
    ]);
    for (let count = 0; count < 3; count++)
      store.commit(parkRun, { claim: store.tick(id), changes, reason: 'sleep', until: START + DAY });
    return { ...world, ended: () => store.history(id).filter((row) => row.startsWith('CANCELLED')) };
  }

  test('end one to a commit when their task is cancelled', () => {
    const { store, id, ended } = withThreeSleeping();
    store.commit(cancelTask, store.seen(id));
    expect(ended()).toHaveLength(1);
    expect([store.commit(continueCancel, id).hasMore, ended().length]).toEqual([true, 2]);
    expect([store.commit(continueCancel, id).hasMore, ended().length]).toEqual([false, 3]);
  });

  test('are left to workers, but for the first, when a newer run replaces them', () => {
    const { store, id, runs, update, runNow, ended } = withThreeSleeping();
    update({ overlap: 'replace' });
    runNow();
    expect(ended()).toHaveLength(1);
    for (const run of runs().slice(1, 3)) expect(store.claim(run)).toBeUndefined();
    expect(store.history(id)).toEqual([...Array(3).fill('CANCELLED replaced'), 'QUEUED']);
    expect(store.claim(runs()[3])).toBeDefined();
  });
});

describe('overlap', () => {
  test.each([
    ['skip', ['RUNNING', 'SKIPPED overlap 2'], 0],
    ['queue', ['RUNNING', 'SKIPPED superseded', 'QUEUED'], 1],
    ['queue-all', ['RUNNING', 'QUEUED', 'QUEUED'], 1],
    ['replace', ['RUNNING', 'SKIPPED superseded', 'QUEUED'], 1],
    ['allow', ['RUNNING', 'RUNNING', 'RUNNING'], 0],
  ])('%s answers two ticks behind a held run with %j', (overlap, history, released) => {
    const { store, id, runs } = withTask({ overlap });
    const [first] = [store.tick(id), store.tick(id), store.tick(id)];
    expect(store.history(id)).toEqual(history);
    expect(runs().filter((run) => store.claim(run))).toEqual([]);
    store.finish(first, 'CANCELLED');
    expect(store.history(id)[0]).toBe(overlap === 'replace' ? 'CANCELLED replaced' : 'CANCELLED');
    expect(runs().filter((run) => store.claim(run))).toHaveLength(released);
  });

  test.each([
    ['allow', ['RUNNING', 'RUNNING', 'SKIPPED queue_full 2']],
    ['queue-all', ['RUNNING', 'QUEUED', 'QUEUED', 'SKIPPED queue_full']],
  ])('%s stops at maxQueuedRuns', (overlap, history) => {
    const { store, id } = withTask({ overlap }, { maxQueuedRuns: 2 });
    for (let ticks = 0; ticks < 4; ticks += 1) store.tick(id);
    expect(store.history(id)).toEqual(history);
  });

  test('a queue waits for all the runs that an earlier `allow` left open', () => {
    const { store, id, runs, update } = withTask({ overlap: 'allow' });
    const open = [store.tick(id), store.tick(id)];
    update({ overlap: 'queue' });
    store.tick(id);
    const [first, second] = open.map((claim) =>
      store.prepare(finishRun, { claim, ending: { status: 'SUCCESS' } }),
    );
    expect([first(), second(), store.claim(runs()[2])]).toEqual([true, 'conflict', undefined]);
    store.finish(open[1]);
    expect(store.claim(runs()[2])).toBeDefined();
  });

  test('runs that may overlap do not conflict', () => {
    const { store, id } = withTask({ overlap: 'allow' });
    const starts = [1, 2, 3].map(() => store.prepare(startRuns, { taskId: id, trigger: 'manual' }));
    const claims = starts.map((start) => store.claim(start().runs[0]));
    const ends = claims.map((claim) => store.prepare(finishRun, { claim, ending: { status: 'SUCCESS' } }));
    expect(ends.map((end) => end())).toEqual([true, true, true]);
  });

  test('a superseded tick does not count against maxRuns', () => {
    const { store, id } = withTask({ overlap: 'queue', schedule: cron({ maxRuns: 3 }) });
    for (let ticks = 0; ticks < 4; ticks += 1) store.tick(id);
    expect(store.task(id)).toMatchObject({ status: 'active', scheduledRuns: 2 });
  });
});

describe('ticks', () => {
  test('one is answered once, by a rival or after a quick run', () => {
    const { store, id } = withTask();
    store.now += MINUTE;
    const rival = store.prepare(claimTicks, {
      taskId: id,
      upTo: Infinity,
      token: 'rival',
      opensWithCall: () => false,
    });
    store.finish(store.tick(id, 0));
    expect([rival(), store.tick(id, 0), store.history(id)]).toEqual(['conflict', undefined, ['SUCCESS']]);
  });

  test.each([
    [{}, ['MISSED superseded 2', 'RUNNING']],
    [{ catchUp: 'none' }, ['MISSED too_late 3']],
    [{ catchUp: 'all' }, ['RUNNING', 'QUEUED', 'QUEUED']],
    [{ catchUp: 'all', overlap: 'allow' }, ['RUNNING', 'QUEUED', 'QUEUED']],
    [{ catchUp: 'all', catchUpWindow: '90m' }, ['MISSED too_late', 'RUNNING', 'QUEUED']],
  ])('three late ones under %j leave %j', (traits, history) => {
    const { store, id } = withTask({ ...traits, schedule: cron({ cron: '0 * * * *' }) });
    store.tick(id, 190 * MINUTE);
    expect(store.history(id)).toEqual(history);
  });

  test('jitter holds a run back, and leaves its tick alone', () => {
    const schedule = cron({ jitter: '50s' });
    const { store, id, runs } = withTask({ schedule });
    expect([store.tick(id), store.history(id)]).toEqual([undefined, ['WAITING jitter']]);
    store.now += jitterOffset(schedule, id) - 1;
    expect(store.claim(runs()[0])).toBeUndefined();
    store.now += 1;
    expect(store.claim(runs()[0]).tick).toBe(START + MINUTE);
  });
});

describe('a pause', () => {
  test('answers its ticks as skipped, and catches none up', () => {
    const { store, id } = withTask({ catchUp: 'all' });
    store.commit(pauseTask, { ...store.seen(id), by: 'admin' });
    expect([store.tick(id, 3 * MINUTE), store.members(`${store.keys.timetables}default`)]).toEqual([
      undefined,
      [],
    ]);
    store.commit(resumeTask, store.seen(id));
    store.tick(id);
    expect(store.history(id)).toEqual(['SKIPPED paused 3', 'RUNNING']);
  });

  test('of an owner also skips a tick that is claimed after it', () => {
    const { store, id, runNow } = withTask();
    store.commit(updateOwner, { owner: 'user:kim', update: { paused: { by: 'admin' } } });
    expect(runNow()).toEqual({ refused: 'owner_paused' });
    store.now += MINUTE + 1;
    store.commit(updateOwner, { owner: 'user:kim', update: { paused: null } });
    store.tick(id, 0);
    expect(store.history(id)).toEqual(['SKIPPED owner_paused']);
  });

  test('follows failures in a row, which a success or a resume forgets', () => {
    const { store, id } = withTask({ pauseAfter: 2 });
    const statusAfter = (status) => (store.finish(store.tick(id), status), store.task(id).status);
    expect(['FAILURE', 'SUCCESS', 'PARTIAL', 'CANCELLED', 'FAILURE'].map(statusAfter).indexOf('paused')).toBe(
      4,
    );
    store.commit(resumeTask, store.seen(id));
    expect(statusAfter('FAILURE')).toBe('active');
  });
});

test('a quota counts paused tasks, holds against a rival, and gets room back from a cancel', () => {
  const { store, id } = withTask({}, { taskQuota: 2 });
  store.commit(pauseTask, { ...store.seen(id), by: 'admin' });
  const rival = store.prepare(createTask, { identity: { owner: 'user:kim' }, ...store.draft() });
  store.register();
  expect([rival(), store.register()]).toEqual(['conflict', { refused: 'quota', quota: 2 }]);
  store.commit(cancelTask, store.seen(id));
  expect(store.register()).toMatch(/^task_/);
});

describe.each(['skip', 'allow'])('retention with overlap %s', (overlap) => {
  function afterRuns(count) {
    const made = withTask({ overlap, keepRuns: 5, keepFor: DAY }, { historyKeptRuns: 2 });
    const { store, id } = made;
    for (let runs = 0; runs < count; runs += 1) store.finish(store.tick(id));
    const rowsAfter = (time) => {
      store.now += time;
      while (
        store.commit((change) => change.score(store.keys.expiries, id) <= store.now && tidyTask(change, id))
      );
      return made.runs().length;
    };
    return { ...made, rowsAfter };
  }

  test('keeps at most the count, and the newest few at any age', () => {
    const { rowsAfter } = afterRuns(8);
    expect([0, DAY - 4 * MINUTE - 1, 1, 9 * DAY].map(rowsAfter)).toEqual([5, 5, 4, 2]);
  });

  test('deletes an ended task with its last row', () => {
    const { store, id, rowsAfter } = afterRuns(3);
    store.commit(cancelTask, store.seen(id));
    expect([MINUTE, DAY].map(rowsAfter)).toEqual([3, 0]);
    expect(() => store.task(id)).toThrow('missing');
  });
});

test('a run keeps its edition through updates, a failure and a resume, and is the last to need it', () => {
  const edition = (name) => ({ routine: [{ tool: name }] });
  const { store, id, update, runNow } = withTask({ overlap: 'queue-all', ...edition('a') });
  const [first] = runNow().runs;
  update(edition('b'));
  const [second] = runNow().runs;
  update(edition('c'));
  const toolOf = (run, status) => {
    const claim = store.claim(run);
    store.finish(claim, status);
    return claim.definition.routine[0].tool;
  };
  expect([toolOf(first, 'FAILURE'), toolOf(second)]).toEqual(['a', 'b']);
  expect(store.commit(resumeRun, { id: first, completedAt: store.now })).toBe('changed');
  expect(toolOf(first)).toBe('a');
  expect(store.keyspace.keys()).not.toContain(store.keys.pastDefinitions + id);
});

test.each([0, 1, 2, 3])('a resume loses to a rival that comes after its read %i', (overtakenAt) => {
  const { store, id } = withTask();
  const claim = store.tick(id);
  store.finish(claim, 'FAILURE');
  const resumption = { id: claim.id, completedAt: store.now };
  const rivals = [];
  const afterRead = (round) => round === overtakenAt && rivals.push(store.commit(resumeRun, resumption));
  expect(store.prepare(resumeRun, resumption, { afterRead })()).toBe('conflict');
  expect(rivals).toEqual(['changed']);
});

describe('the failures of runs that overlap', () => {
  function failedOnce() {
    const made = withTask({ overlap: 'allow' });
    const { store, id } = made;
    store.finish(store.tick(id), 'FAILURE');
    const ending = (status) => ({ claim: store.tick(id), ending: { status } });
    const failures = () => [store.commit(failuresOf, store.task(id)), store.members(store.keys.failingTasks)];
    return { ...made, ending, failures };
  }

  test('do not conflict, and each counts', () => {
    const { store, id, ending, failures } = failedOnce();
    const commits = [ending('FAILURE'), ending('PARTIAL')].map((args) => store.prepare(finishRun, args));
    expect(commits.map((commit) => commit())).toEqual([true, true]);
    expect(failures()).toEqual([3, [id]]);
  });

  test.each([
    [['FAILURE', 'SUCCESS'], 0],
    [['SUCCESS', 'FAILURE'], 1],
    [['FAILURE', 'SUCCESS', 'FAILURE', 'FAILURE'], 2],
  ])('count from the last success in one commit of %j', (statuses, count) => {
    const { store, id, ending, failures } = failedOnce();
    const [first, ...others] = statuses.map(ending);
    store.prepare(finishRun, first, { peers: others.map((args) => ({ transition: finishRun, args })) })();
    expect(failures()).toEqual([count, count > 0 ? [id] : []]);
  });

  test('still count once the task is told to pause after some, and no longer overlaps', () => {
    const { store, id, update, failures } = failedOnce();
    update({ overlap: 'skip', pauseAfter: 2 });
    store.finish(store.tick(id), 'FAILURE');
    expect([store.task(id).status, ...failures()]).toEqual(['paused', 2, [id]]);
    store.commit(resumeTask, store.seen(id));
    expect(failures()).toEqual([0, []]);
  });
});

describe.each(['queue-all', 'allow'])('35 open runs with overlap %s', (overlap) => {
  function busyTask() {
    const made = withTask({ overlap });
    const held = made.store.tick(made.id);
    for (let runs = 1; runs < 35; runs += 1) made.runNow();
    return { ...made, held };
  }

  test('are cancelled in pages, and none starts between them', () => {
    const { store, id, runs, held } = busyTask();
    store.commit(cancelTask, store.seen(id));
    expect(store.history(id)).toContain('QUEUED');
    expect(store.claim(runs()[17])).toBeUndefined();
    while (store.commit(continueCancel, id).hasMore);
    store.commit(cancelRun, held.id);
    store.finish(held, 'CANCELLED');
    expect(store.history(id)).toEqual(Array(35).fill('CANCELLED task_cancelled'));
  });

  test('are erased in pages, and their holder can write no more', () => {
    const { store, held } = busyTask();
    const pages = [];
    do pages.push(store.commit(eraseTasks, { owner: 'user:kim', limit: 20 }));
    while (pages.at(-1).hasMore);
    expect(pages.length).toBeGreaterThan(2);
    expect([pages.reduce((sum, { runs }) => sum + runs, 0), store.finish(held)]).toEqual([35, false]);
  });
});

describe.each([
  ['a cron', { cron: '*/2 * * * *', timezone: 'UTC' }],
  ['an interval', { every: '2m', timezone: 'UTC', startAt: new Date(START).toISOString() }],
])('%s whose last tick passes between its check and its commit', (_, kind) => {
  const schedule = { ...kind, endAt: new Date(START + 2 * MINUTE).toISOString() };

  test.each(['registration', 'update'])('finishes its task after the %s', (how) => {
    const store = new TestPartition();
    const [old, draft] = [store.register(), store.draft({ schedule })];
    store.now += 2 * MINUTE + 1;
    const id =
      how === 'update'
        ? (store.commit(updateTask, { ...store.seen(old), ...draft, isNewSchedule: true }), old)
        : store.commit(createTask, { identity: { owner: 'user:kim' }, ...draft });
    const { outboxJobs, timers } = store.keys;
    const [jobs] = store.keyspace.read({ commands: [['HGETALL', outboxJobs]], ids: 0 }).replies;
    expect([jobs, store.members(`${timers}default`)].join()).toContain(id);
    store.tick(id, 0);
    expect(store.task(id).status).toBe('finished');
  });
});
