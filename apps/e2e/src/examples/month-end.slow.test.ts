import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseCron, toInstant } from '@tickwright/core';
import { beforeAll, expect, test } from 'vitest';
import { createWorld, eventually, outline, spawnWorker, tempFolder } from '../support/index.ts';

const EXAMPLE = new URL('../../../../examples/month-end/', import.meta.url);
const taskText = readFileSync(new URL('task.json', EXAMPLE), 'utf8');

const cron = parseCron(JSON.parse(taskText).schedule.cron, 'UTC');
const ticks = [cron.previous(Date.now())];
while (ticks.length < 3) ticks.unshift(cron.previous(ticks[0] - 1));
const months = ticks.map((tick) => toInstant(cron.previous(tick - 1)).slice(0, 7));
const entriesFor = (...closed) => closed.flatMap((month) => [`closed ${month}`, `reported ${month}: 1000`]);

let world, books;
const afterDowntime = {};

/** The example's task for a company of its own, so that the tests share one fleet. */
async function open(company, changes = {}) {
  const task = await world.engine.tasks.register({
    ...JSON.parse(taskText.replaceAll('acme', company)),
    key: company,
    ...changes,
  });
  const folder = join(books, company);
  mkdirSync(folder);
  return {
    id: task.id,
    journal: () => readFileSync(join(folder, 'journal.txt'), 'utf8').trimEnd().split('\n'),
    deliverStatements(text = '1200\n-200\n') {
      for (const month of months) {
        writeFileSync(join(folder, 'upload'), text);
        renameSync(join(folder, 'upload'), join(folder, `${month}.txt`));
      }
    },
  };
}

beforeAll(async () => {
  books = await tempFolder();
  world = createWorld({ taskQuota: 20, lease: '30s' });
  const env = { ...world.process.env, BOOKS_FOLDER: books, TICKWRIGHT_LATE_AFTER: '1ms' };
  const spawn = () =>
    spawnWorker({ ...world.process, env, config: new URL('tickwright.config.ts', EXAMPLE) });
  await (await spawn()).stop();
  for (const catchUp of ['latest', 'all', 'none']) {
    afterDowntime[catchUp] = await open(catchUp, { catchUp, overlap: 'skip' });
    afterDowntime[catchUp].deliverStatements();
  }
  await world.makeDue(Object.values(afterDowntime), 3);
  await Promise.all([spawn(), spawn()]);
});

test('after three ticks of downtime, catchUp all closes every month in order', async () => {
  const task = afterDowntime.all;
  expect(outline(await world.settled(task, 3))).toEqual(['SUCCESS', 'SUCCESS', 'SUCCESS']);
  expect(task.journal()).toEqual(entriesFor(...months));
});

test('catchUp latest closes the last month, and records the others as missed', async () => {
  const task = afterDowntime.latest;
  expect(outline(await world.settled(task, 2))).toEqual(['MISSED superseded x2', 'SUCCESS']);
  expect(task.journal()).toEqual(entriesFor(months[2]));
});

test('catchUp none misses them all, and a backfill fills the gap in order', async () => {
  const task = afterDowntime.none;
  const [gap] = await world.settled(task);
  expect(outline([gap])).toEqual(['MISSED too_late x3']);
  await world.engine.tasks.backfill(task.id, { from: gap.firstScheduledFor, to: gap.scheduledFor });
  expect((await world.settled(task, 4)).slice(1)).toMatchObject(
    ticks.map((tick) => ({ status: 'SUCCESS', trigger: 'backfill', scheduledFor: toInstant(tick) })),
  );
  expect(task.journal()).toEqual(entriesFor(...months));
});

test.each([
  ['skip', ['RUNNING', 'SKIPPED overlap x2']],
  ['queue', ['RUNNING', 'SKIPPED superseded', 'QUEUED']],
  ['queue-all', ['RUNNING', 'QUEUED', 'QUEUED']],
  ['replace', ['CANCELLED replaced', 'CANCELLED replaced', 'RUNNING']],
  ['allow', ['RUNNING', 'RUNNING', 'RUNNING']],
])('three ticks while the statement is late, under overlap %s', async (overlap, rows) => {
  // A backdated tick is late, and under the example's catchUp it would queue whatever `overlap` says.
  const task = await open(`overlap-${overlap}`, { overlap, catchUp: 'latest' });
  for (let tick = 1; tick <= 3; tick += 1) {
    await world.fire(task);
    await eventually(async () => {
      const history = await world.history(task);
      const running = history.filter(({ status }) => status === 'RUNNING');
      const isWaitingForStatement =
        running.length > 0 && running.every(({ completedSteps, reason }) => completedSteps === 1 && !reason);
      return isWaitingForStatement && history.reduce((total, { count = 1 }) => total + count, 0) === tick;
    });
  }
  expect(outline(await world.history(task))).toEqual(rows);

  task.deliverStatements();
  const ended = rows.map((row) => row.replace(/RUNNING|QUEUED/, 'SUCCESS'));
  expect(outline(await world.settled(task))).toEqual(ended);
  expect(task.journal().filter((entry) => entry.startsWith('reported'))).toHaveLength(
    ended.filter((row) => row === 'SUCCESS').length,
  );
});

test('a run that fails on a bad statement resumes from there, and closes its month once', async () => {
  const task = await open('resumed');
  task.deliverStatements('1200\n12.50\n');
  await world.fire(task);
  const [failed] = await world.settled(task);
  expect(failed).toMatchObject({
    status: 'PARTIAL',
    completedSteps: 1,
    error: expect.stringContaining('line 2'),
  });

  task.deliverStatements('');
  expect((await world.ended(await world.engine.runs.resume(failed.id))).error).toContain('is empty');

  task.deliverStatements('\uFEFF1200\r\n\r\n-200');
  await world.engine.runs.resume(failed.id);
  expect(await world.settled(task)).toMatchObject([{ id: failed.id, status: 'SUCCESS' }]);
  expect(task.journal()).toEqual(entriesFor(months[2]));
});
