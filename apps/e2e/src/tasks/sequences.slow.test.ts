import { DAY, RUN_STATUSES, isOpen } from '@tickwright/core';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { createIdleWorld, eventually, recentDaily } from '../support/index.ts';

const OWNER = 'user:alice';
const QUOTA = 2;
const TIMETABLES = [recentDaily(1), recentDaily(2)];

const key = fc.constantFrom('a', 'b', 'c');
const content = fc.record({
  timetable: fc.nat(1),
  overlap: fc.constantFrom('skip', 'queue', 'queue-all', 'replace', 'allow'),
  catchUp: fc.constantFrom('latest', 'all', 'none'),
});
const action = fc.oneof(
  {
    weight: 4,
    arbitrary: fc.record({ kind: fc.constantFrom('register', 'register', 'update'), key, content }),
  },
  {
    weight: 6,
    arbitrary: fc.record({ kind: fc.constantFrom('pause', 'resume', 'resume', 'cancel', 'run'), key }),
  },
  { weight: 4, arbitrary: fc.record({ kind: fc.constant('days'), days: fc.integer({ min: 1, max: 3 }) }) },
  { weight: 1, arbitrary: fc.record({ kind: fc.constant('work') }) },
);

/** A list by status reads an index of its own, and one by owner does not. */
async function expectIndexesToAgree({ tasks, runs }) {
  const lists = [
    ...['paused', 'finished', 'cancelled'].map((status) => [tasks.list, status]),
    ...RUN_STATUSES.map((status) => [runs.list, status]),
  ];
  await Promise.all(
    lists.map(async ([list, status]) =>
      expect(await list({ status })).toEqual(await list({ status, owner: OWNER })),
    ),
  );
}

/** Plays the actions with the fleet down except at `work`, beside a model of which ticks each task is owed. */
async function play(actions) {
  let daysPassed = 0;
  const calls = [];
  const note = {
    run: (_input, { runId, scheduledFor }) =>
      void calls.push({ runId, tick: +scheduledFor + daysPassed * DAY }),
  };
  const world = await createIdleWorld({ note }, { taskQuota: QUOTA });
  const { tasks } = world;
  const live = new Map();
  const everyTask = [];
  const inputOf = ({ timetable, ...policies }) => ({
    ...policies,
    schedule: { cron: TIMETABLES[timetable].cron },
  });
  const answersIn = (history) => history.filter(({ trigger }) => trigger === 'schedule');
  const countOf = (rows) => rows.reduce((total, { count = 1 }) => total + count, 0);

  /** The ticks of a pause get their row when the pause or the schedule ends. */
  const endPause = (task) => Object.assign(task, { skipped: task.skipped + task.inPause, inPause: 0 });
  const change = (task, content) =>
    Object.assign(task.timetable === content.timetable ? task : endPause(task), content);

  const perform = {
    async register({ key, content }, known) {
      const saving = world.register([{ tool: 'note' }], { owner: OWNER, key, ...inputOf(content) });
      if (!known && live.size === QUOTA)
        return expect(saving).rejects.toMatchObject({ code: 'quota_exceeded' });
      const { id } = await saving;
      if (!known)
        everyTask.push(live.set(key, { id, isActive: true, owed: [], inPause: 0, skipped: 0 }).get(key));
      expect(change(live.get(key), content).id).toBe(id);
    },
    update: ({ content }, task) => task && tasks.update(change(task, content).id, inputOf(content)),
    pause: (_action, task) => task && tasks.pause(Object.assign(task, { isActive: false }).id),
    resume: (_action, task) => task && tasks.resume(Object.assign(endPause(task), { isActive: true }).id),
    cancel: ({ key }, task) => live.delete(key) && tasks.cancel(endPause(task).id),
    run: (_action, task) =>
      task &&
      tasks.run(task.id).catch(({ code }) => expect([code, task.overlap]).toEqual(['conflict', 'skip'])),
    async days({ days }) {
      await world.passDays(days);
      for (let day = 0; day < days; day += 1) {
        daysPassed += 1;
        for (const task of live.values()) {
          if (task.isActive) task.owed.push(TIMETABLES[task.timetable].tick + daysPassed * DAY);
          else task.inPause += 1;
        }
      }
    },
    async work() {
      await expectIndexesToAgree(world.engine);
      const workers = await Promise.all([world.start(), world.start()]);
      await eventually(async () => {
        for (const task of everyTask) {
          const history = await world.history(task);
          expect(countOf(answersIn(history))).toBe(task.owed.length + task.skipped);
          expect(history.filter(({ status }) => isOpen(status))).toEqual([]);
        }
      }).finally(() => Promise.all(workers.map((worker) => worker.close())));
      await expectIndexesToAgree(world.engine);
    },
  };

  for (const each of [...actions, { kind: 'work' }]) {
    await perform[each.kind](each, live.get(each.key));
    expect((await world.engine.owners.get(OWNER)).tasks).toBe(live.size);
  }

  expect(new Set(calls.map(({ runId }) => runId)).size).toBe(calls.length);
  for (const task of everyTask) {
    const answers = answersIn(await world.history(task));
    const ran = calls.filter(({ runId }) => answers.some(({ id }) => id === runId)).map(({ tick }) => tick);
    expect(countOf(answers)).toBe(task.owed.length + task.skipped);
    expect(new Set(ran).size).toBe(ran.length);
    expect(task.owed).toEqual(expect.arrayContaining(ran));
  }
  await world.engine.close();
  return calls.length;
}

test('whatever the order of changes, each owed tick has one answer and the count is right', async () => {
  let runs = 0;
  const property = fc.asyncProperty(
    fc.array(action, { minLength: 15, maxLength: 40 }),
    async (actions) => void (runs += await play(actions)),
  );
  await fc.assert(property, { seed: 7420, numRuns: 20, endOnFailure: true });
  expect(runs).toBeGreaterThan(20);
});
