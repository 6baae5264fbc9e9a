import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { createWorld, eventually, spawnApi, spawnWorker, tempFolder } from '../support/index.ts';

const EXAMPLE = new URL('../../../../examples/refunds/', import.meta.url);
const taskText = readFileSync(new URL('task.json', EXAMPLE), 'utf8');
const ORDERS = Array.from({ length: 12 }, (_, index) => `order-${index + 1}`);

async function openShop() {
  const world = createWorld();
  const journal = join(await tempFolder(), 'refunds.jsonl');
  writeFileSync(journal, '');
  const config = new URL('refunds.config.ts', import.meta.url);
  return {
    ...world,
    spawn: (env = {}) =>
      spawnWorker({ ...world.process, config, env: { ...world.process.env, JOURNAL: journal, ...env } }),
    refunds: () =>
      readFileSync(journal, 'utf8')
        .split('\n')
        .slice(0, -1)
        .map((line) => JSON.parse(line)),
    /** The example's task, on a tick that no test meets. */
    registerExample: (changes = {}, text = taskText) =>
      world.engine.tasks.register({ ...JSON.parse(text), schedule: { cron: world.cron }, ...changes }),
  };
}

test('a run outlives every worker, and one killed in the loop repeats no finished item', async () => {
  const shop = await openShop();
  const { engine } = shop;
  const [api, first] = await Promise.all([spawnApi(shop.process), shop.spawn()]);
  const task = await shop.registerExample();
  const { id } = await engine.tasks.run(task.id);
  await eventually(async () => (await engine.runs.get(id)).reason === 'approval');
  await first.kill();

  // With no worker up, and the bank's event well ahead of the step that waits for it.
  const answer = fileURLToPath(new URL('answer.js', EXAMPLE));
  const env = { TICKWRIGHT_URL: api.url, TICKWRIGHT_KEY: api.adminKey };
  expect((await promisify(execFile)(process.execPath, [answer], { env })).stdout).toBe(
    'approved: Refund 12 orders?\n',
  );

  const stuck = ['order-3', 'order-6', 'order-7', 'order-8', 'order-9'];
  const second = await shop.spawn({ HANG_IN: stuck.join() });
  await eventually(() => shop.refunds().length >= 9);
  await second.kill();
  expect(shop.refunds().map(({ id }) => id)).toEqual(ORDERS.slice(0, 9));

  await shop.spawn();
  const run = await shop.ended({ id });
  expect(run).toMatchObject({ status: 'SUCCESS', completedSteps: 7 });
  expect(run.steps[2].output).toMatchObject({ decision: 'approved', by: 'user:kim' });
  expect(run.steps[3].output).toEqual(ORDERS.map((refunded) => ({ status: 'done', output: { refunded } })));
  expect(run.steps[5].parts.map(({ status }) => status)).toEqual(['done', 'done']);
  const refunds = shop.refunds();
  expect(
    refunds
      .slice(9)
      .map(({ id }) => id)
      .sort(),
  ).toEqual([...stuck, ...ORDERS.slice(9)].sort());
  for (const { id, key } of refunds) expect(key).toBe(`${run.executionId}:3.${ORDERS.indexOf(id)}`);

  const next = await shop.ended(await engine.tasks.run(task.id));
  expect(next).toMatchObject({ status: 'SUCCESS', reason: 'stopped', completedSteps: 2 });
});

test('of two approvals and the timeout, one wins', async () => {
  const shop = await openShop();
  const { engine } = shop;
  await Promise.all([shop.spawn(), shop.spawn()]);
  const activity = [];
  await engine.activity.follow((each) => activity.push(each));

  async function race(offset) {
    const task = await shop.registerExample({ key: `race ${offset}` }, taskText.replace('20h', '1s'));
    const run = await engine.tasks.run(task.id);
    const about = () =>
      activity.filter(({ runId, type }) => runId === run.id && type.startsWith('approval.'));
    const { approvalId } = await eventually(() => about()[0] ?? false);
    await sleep(Date.parse((await engine.approvals.get(approvalId)).expiresAt) + offset - Date.now());
    const answers = await Promise.allSettled(
      ['user:kim', 'user:lee'].map((by) => engine.as(by).approvals.approve(approvalId)),
    );
    const settled = await eventually(async () => {
      const seen = await engine.runs.get(run.id);
      return (seen.reason === 'event' || seen.status === 'CANCELLED') && about().length > 1 && seen;
    });

    const winner = ['user:kim', 'user:lee'].filter((_, index) => answers[index].status === 'fulfilled');
    for (const answer of answers)
      if (answer.status === 'rejected') expect(answer.reason.code).toBe('conflict');
    expect(winner).toEqual(settled.reason === 'approval_timeout' ? [] : [settled.steps[2].output.by]);
    expect(about().map(({ type }) => type)).toEqual([
      'approval.requested',
      winner[0] ? 'approval.approved' : 'approval.timed_out',
    ]);
    expect(shop.refunds().filter(({ runId }) => runId === run.id)).toHaveLength(winner[0] ? 12 : 0);
    return settled.reason;
  }
  const reasons = await Promise.all([-900, -40, -20, -10, -5, -2, 0, 20].map(race));
  expect(reasons.at(-1)).toBe('approval_timeout');
});

test('the snippet in the page on testing passes against the built package', async () => {
  const root = new URL('../../', EXAMPLE);
  const [, snippet] = /```js\n(.*?)```/s.exec(readFileSync(new URL('docs/testing.md', root), 'utf8'));
  const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '-e', snippet], {
    cwd: root,
  });
  expect(stdout).toMatch(/pass 2\n.*fail 0/s);
});
