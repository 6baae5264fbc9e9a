import fc from 'fast-check';
import { expect, test } from 'vitest';
import * as rules from '../index.ts';
import { countedBytes, recountBytes } from '../testing/recount.ts';
import { ALL, START, TestPartition } from '../testing/test-partition.ts';

const MINUTE = 60_000;
const QUOTA = 2 ** 30;
const step = (output) => ({ status: 'done', attempts: 1, startedAt: START, output: JSON.stringify(output) });
const traits = fc.record({
  overlap: fc.constantFrom('skip', 'queue', 'queue-all', 'replace', 'allow'),
  catchUp: fc.constantFrom('latest', 'all', 'none'),
  pauseAfter: fc.constantFrom(undefined, 2),
  keepRuns: fc.constantFrom(2, 1000),
  schedule: fc
    .constantFrom(undefined, '20s')
    .map((jitter) => ({ cron: '* * * * *', timezone: 'UTC', jitter })),
});

/** Each gives a transition and its arguments, as an operation or a worker would, or nothing if it does not apply. */
const MOVES = {
  tick: ({ id, store }) => [
    rules.claimTicks,
    { taskId: id, upTo: Infinity, token: store.token(), opensWithCall: () => true },
  ],
  runNow: ({ id }) => [rules.startRuns, { taskId: id, trigger: 'manual' }],
  backfill: ({ id }) => [rules.startRuns, { taskId: id, trigger: 'backfill', ticksOf: () => [1, 2] }],
  claim: ({ run, store }) => run && [rules.claimRun, { id: run, token: store.token() }],
  succeed: ({ claim }) =>
    claim && [rules.finishRun, { claim, ending: { status: 'SUCCESS' }, state: { n: '1' } }],
  fail: ({ claim }) => claim && [rules.finishRun, { claim, ending: { status: 'FAILURE' } }],
  sleep: ({ claim, store }) =>
    claim && [rules.parkRun, { claim, changes: new Map(), reason: 'sleep', until: store.now + MINUTE }],
  cancelRun: ({ run }) => run && [rules.cancelRun, run],
  resumeRun: ({ id, store }) => {
    const [failed] = store.members(store.keys.failedEditions + id);
    const completedAt = failed && store.commit(rules.peekRow, failed).completedAt;
    return failed && [rules.resumeRun, { id: failed, unknownOutcome: 'retry', completedAt }];
  },
  update: ({ id, task, store, next }) =>
    task.status !== 'cancelled' && [rules.updateTask, { ...store.seen(id), ...store.draft(next) }],
  pauseOrResume: ({ id, task, store }) =>
    rules.isLive(task) && [
      task.paused ? rules.resumeTask : rules.pauseTask,
      { ...store.seen(id), by: 'admin' },
    ],
  giveWay: ({ task, pick }) =>
    pick < 2 && rules.isLive(task) && [rules.giveWay, { owner: task.owner, bytes: QUOTA }],
  checkpoint: ({ claim, pick }) =>
    claim && [
      rules.checkpointRun,
      { claim, changes: new Map([[`${pick % 2}`, step('é'.repeat(400 * pick))]]) },
    ],
  tidy: ({ id }) => [rules.tidyTask, id],
  cancelTask: ({ id, task, store, pick }) =>
    pick === 0 && rules.isLive(task) && [rules.cancelTask, store.seen(id)],
};
const move = fc.record({
  name: fc.constantFrom(...Object.keys(MOVES), 'tick', 'tick', 'claim', 'claim', 'claim', 'succeed'),
  pick: fc.nat(7),
  wait: fc.constantFrom(0, 0, 1, MINUTE, 3 * MINUTE),
  next: traits,
  // It is decided now, and its commit arrives after the next one's.
  isOvertaken: fc.constantFrom(false, false, true),
  // An overtaken commit may also land between two of this one's reads.
  rivalsRound: fc.nat(4),
  hasPeer: fc.constantFrom(false, false, true),
});

/** What must hold between a task's record, its runs and their indexes after every commit. */
function checkRecords(store, id) {
  const { keys } = store;
  const { task, runs, definitions } = store.commit((reader) => ({
    task: rules.loadTask(reader, id),
    runs: reader
      .members(keys.history + id, ALL)
      .map((run) => ({ id: run, row: rules.loadRow(reader, run), open: rules.loadRun(reader, run) })),
    definitions: [...reader.fields(keys.pastDefinitions + id).keys()].map(Number),
  }));
  const open = runs.flatMap((run) => run.open ?? []);
  const idsOf = (list) => list.map((run) => run.id);
  const listed = [...store.commit(rules.openRunsOf, task), ...(task.queued ?? [])].sort();
  expect({
    listed,
    indexed: store.members(`${keys.runsByStatus}open`),
    held: store.members(keys.deadlines).sort(),
    neitherOrBoth: runs.filter((run) => !run.row === !run.open),
    stuck: open.filter(
      ({ id, work }) => !work.holder && work.due === undefined && !task.queued?.includes(id),
    ),
    isQueueStuck: task.status !== 'cancelled' && listed.length === task.queued?.length,
    lostEditions: open.filter(
      ({ edition }) => edition !== (task.edition ?? 0) && !definitions.includes(edition),
    ),
    rows: task.rows ?? runs.length - open.length,
  }).toEqual({
    listed: idsOf(open),
    indexed: idsOf(open),
    held: idsOf(open.filter(({ work }) => work.holder)),
    neitherOrBoth: [],
    stuck: [],
    isQueueStuck: false,
    lostEditions: [],
    rows: runs.length - open.length,
  });
  expect(countedBytes(store.keyspace, store.keys)).toEqual(recountBytes(store.keyspace, store.keys));
  return { task, runs, open };
}

function play(first, moves) {
  const store = new TestPartition({ maxQueuedRuns: 4, lease: '1d', storageQuota: QUOTA, historyKeptRuns: 2 });
  const id = store.register(first);
  const claims = new Map();
  let [late, records] = [undefined, checkRecords(store, id)];
  const land = (commit) => {
    const result = commit?.();
    if (result?.token) claims.set(result.id, result);
    if (commit) records = checkRecords(store, id);
  };
  for (const { name, pick, wait, next, isOvertaken, hasPeer, rivalsRound } of moves) {
    store.now += wait;
    const { task, open } = records;
    const [proposal, peer] = [pick, pick + 1].map((at) => {
      const one = (list) => list[at % list.length]?.id;
      const claim = claims.get(one(open.filter(({ work }) => work.holder)));
      return MOVES[name]({ store, id, task, pick, next, claim, run: one(open) });
    });
    const peers = hasPeer && peer ? [{ transition: peer[0], args: peer[1] }] : [];
    const afterRead = (round) => {
      if (round !== rivalsRound) return;
      land(late);
      late = undefined;
    };
    const commit = proposal ? store.prepare(...proposal, { peers, afterRead }) : undefined;
    if (!isOvertaken) land(commit);
    land(late);
    late = isOvertaken ? commit : undefined;
  }
  return { store, ...records };
}

test("no order of changes breaks a task's records, loses a tick or leaves anything behind an erasure", () => {
  const property = fc.property(traits, fc.array(move, { minLength: 50, maxLength: 50 }), (first, moves) => {
    const { store, task, runs } = play(first, moves);
    if (
      [first, ...moves.filter(({ name }) => name === 'update').map(({ next }) => next)].every(
        ({ keepRuns }) => keepRuns > 2,
      ) &&
      !moves.some(({ name, pick }) => name === 'giveWay' && pick < 2)
    ) {
      const answers = runs
        .filter(({ row, open }) => (row ?? open).trigger === 'schedule')
        .map(({ row }) => row?.extra.count ?? 1);
      expect(answers.reduce((sum, count) => sum + count, 0)).toBe(
        Math.floor((task.watermark - START) / MINUTE),
      );
    }
    while (store.commit(rules.eraseTasks, { owner: task.owner, limit: 3 }).hasMore);
    // A run that was claimed before the sweep leaves its timer to that.
    store.commit(rules.sweepPage, { pool: 'default', skipped: new Set() });
    expect(store.keyspace.keys().filter((key) => !/^(activity|outbox|run-counts)/.test(key))).toEqual([]);
  });
  fc.assert(property, { seed: 1, numRuns: 60 });
});
