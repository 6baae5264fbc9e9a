import { OutcomeUnknownError, PermanentError } from '@tickwright/runtime';
import { expect, test, vi } from 'vitest';
import { openConsole } from '../support/console.ts';
import { NOOP, RUNTIME, eventually, gate } from '../support/index.ts';
import { answer, button, link, shows, startWorld } from './journeys.ts';

vi.setConfig({ testTimeout: 180_000 });

const openRun = (world, { id }) => openConsole(`${world.address}/console/runs/${id}`);
const stepsIn = (page) => page.getByRole('region', { name: 'Steps' });
const start = (world, more) => world.engine.runs.start({ runtime: RUNTIME, ...more });

/** 40 items, of which 15 are skipped, 2 fail and 1 is unknown at first. The step after them fails. */
async function troubledLoop() {
  const calls: string[] = [];
  const world = await startWorld({
    send: {
      run({ n }) {
        calls.push(`send ${n}`);
        if (n === 130 || n === 135) throw new PermanentError(`bounced ${n}`);
        if (n === 138 && calls.length <= 25) throw new OutcomeUnknownError('no reply');
        return 'sent';
      },
    },
    report: { run: () => (calls.push('report'), Promise.reject(new PermanentError('no printer'))) },
  });
  const forEach = JSON.stringify(Array.from({ length: 40 }, (_, index) => 100 + index));
  const loop = {
    tool: 'send',
    forEach,
    if: 'item >= 115',
    params: { n: '${{ item }}' },
    onItemError: 'continue',
  };
  const run = await world.ended(await start(world, { routine: [loop, { tool: 'report' }] }));
  calls.fill('earlier');
  const page = await openRun(world, run);
  return { world, run, page, newCalls: () => calls.filter((call) => call !== 'earlier') };
}

test('a loop shows its counts and its troubled items first, and Skip calls nothing', async () => {
  const { world, run, page, newCalls } = await troubledLoop();
  await shows(
    stepsIn(page),
    /40 items\s+1 unknown\s+2 failed\s+22 done\s+15 skipped\s+Item 38[^]*138\s+no reply[^]*Item 30[^]*130\s+bounced[^]*Item 35[^]*135/,
  );
  await shows(stepsIn(page), /for each item\s+Done, 1 unknown, 2 failed/);
  await button(page, 'Resume run').click();
  await shows(page.getByRole('dialog'), /Step 0 \(send\), item 38\s+138[^]*step 1 \(report\)/);
  await answer(page, 'Skip the call');
  await shows(stepsIn(page), /40 items\s+2 failed\s+22 done\s+16 skipped/);
  expect(await world.engine.runs.get(run.id)).toMatchObject({ status: 'PARTIAL', outcomeUnknown: undefined });
  expect(newCalls()).toEqual([]);

  await button(page, 'Resume run').click();
  await shows(stepsIn(page), /report\s+Failed\s+2 attempts/);
  expect(newCalls()).toEqual(['report']);
});

test('Retry repeats only the unknown call of a loop that the run went past', async () => {
  const { world, run, page, newCalls } = await troubledLoop();
  await button(page, 'Resume run').click();
  await answer(page, 'Retry the call');
  await shows(stepsIn(page), /40 items\s+2 failed\s+23 done/);
  await world.ended(run);
  expect(newCalls()).toEqual(['send 138']);
});

test('an earlier run keeps its step names, its attempts and what it waited for', async () => {
  const errors = ['401', '503', '429'];
  const world = await startWorld({
    fetch: { run: () => (errors.length > 0 ? Promise.reject(new Error(errors.shift())) : 'page') },
  });
  const task = await world.register([
    { tool: 'fetch', maxRetries: 2, retryDelay: '1ms' },
    { waitFor: { eventType: 'paid', eventKey: 'order-7' } },
    { approval: { prompt: 'Ship it?' } },
  ]);
  const run = await world.ended(await world.tasks.run(task.id));
  await world.engine.runs.resume(run.id);
  const page = await openRun(world, run);
  await shows(stepsIn(page), /Waiting[^]*The event paid with the key order-7/);
  await world.engine.events.send({ eventType: 'paid', eventKey: 'order-7' });
  const approvalId = await eventually(async () => (await world.engine.runs.get(run.id)).approvalId ?? false);
  await world.engine.approvals.approve(approvalId, { comment: 'go' });
  await world.ended(run);
  await world.tasks.update(task.id, { routine: [...NOOP, ...NOOP, ...NOOP] });

  await page.reload();
  await shows(
    stepsIn(page),
    /fetch[^]*1: 401 · retried[^]*2: 503 · retried[^]*3: 429 · resumed[^]*order-7[^]*Ship it\?\s+Approved by admin.*“go”/,
  );
  await page.getByText('Resumed', { exact: true }).waitFor();
});

test("shows a durable tool's calls and progress, its input and output, and leads to its child and back", async () => {
  const hold = gate();
  const agent = {
    durable: true,
    async run(_, ctx) {
      await ctx.step('think 0', () => 'a plan');
      await ctx.call('delegate', 'helper', { part: 'half' });
      ctx.progress({ doing: 'checking' });
      await ctx.tool('act 0', 'hold', {});
      return 'the answer';
    },
  };
  const world = await startWorld({ agent, hold: hold.tool });
  const page = await openRun(world, await start(world, { tool: 'agent', input: { goal: 'refund' } }));
  await shows(
    stepsIn(page),
    /agent\s+Running[^]*"doing": "checking"[^]*think 0\s+Done[^]*a plan[^]*act 0\s+Running/,
  );
  hold.openAll();
  await shows(page.getByRole('region', { name: 'Output' }), /the answer/);
  await shows(page.getByRole('region', { name: 'Input' }), /"goal": "refund"/);
  await link(page, 'Open the child').click();
  await shows(page.locator('main'), /^helper[^]*"part": "half"[^]*noop\s+Done/);
  await link(page, 'this run').click();
  await shows(page.getByRole('region', { name: 'Details' }), /Children\s+run_/);
});

test.each([
  ['attention', 'Settle'],
  ['runs/ID', 'Settle call'],
])("%s settles a durable tool's unknown call within a loop", async (path, label) => {
  const pay = () => Promise.reject(new OutcomeUnknownError('no reply'));
  const world = await startWorld({ agent: { durable: true, run: (_, ctx) => ctx.step('pay', pay) } });
  const run = await world.ended(await start(world, { routine: [{ tool: 'agent', forEach: '["ann"]' }] }));
  const page = await openConsole(`${world.address}/console/${path.replace('ID', run.id)}`);
  await button(page, label).click();
  await shows(page.getByRole('dialog'), /Step 0 \(agent\), item 0, call “pay”:?\s+"ann"/);
  await answer(page, 'It took effect');
  await eventually(async () => (await world.engine.runs.get(run.id)).status === 'SUCCESS');
});

test.each([
  [{ sleep: '1h' }, /Sleep\s+Cancelled/],
  [{ tool: 'hold', forEach: '[1, 2, 3]' }, /for each item\s+Cancelled[^]*2 not started/],
])('a run that is cancelled in %j has not failed', async (step, text) => {
  const world = await startWorld({ hold: gate().tool });
  const page = await openRun(world, await start(world, { routine: [step] }));
  await shows(stepsIn(page), /Waiting|Item 0/);
  await button(page, 'Cancel run').click();
  await answer(page, 'Cancel run');
  await shows(stepsIn(page), text);
  expect(await page.locator('main').innerText()).not.toMatch(/Failed|resume/i);
});

test('Run now says that the queue is paused, on the run and on its task', async () => {
  const world = await startWorld();
  const task = await world.register(NOOP, { schedule: { cron: '0 7 29 2 *' } });
  for (const queue of await world.engine.queues()) await queue.pause();
  const page = await openConsole(`${world.address}/console/tasks/${task.id}`);
  await button(page, 'Run now').click();
  await shows(
    page.locator('main'),
    /One run of[^]*Queue paused\s+It is due, but the queue default\.runs.* is paused/,
  );
  await link(page, 'this task').click();
  await shows(page.locator('main'), /Queue paused\s+A run is queued/);
});

test('a fired rewake says when, why and with what result, and a pending one has its button in view at 820 px', async () => {
  const world = await startWorld({}, ({ rewake }) => ({ feedback: `heard ${rewake.cause}` }));
  await world.addRewake('user:alice', 'answered', { event: { type: 'mail', key: 'a' } });
  await world.engine.as('user:alice').events.send({ eventType: 'mail', eventKey: 'a' });
  await world.addRewake('user:bob', 'silent', { event: { type: 'mail', key: 'b' } }, { timeout: '1s' });
  await world.addRewake('user:carol', 'a reason of several words '.repeat(4));
  const page = await openConsole(`${world.address}/console/rewakes?status=fired`);
  await shows(page.getByRole('row', { name: 'user:alice' }), /Its event came[^]*heard event[^]*Ended/);
  await shows(page.getByRole('row', { name: 'user:bob' }), /It timed out[^]*heard timeout[^]*Ended/);

  await page.setViewportSize({ width: 820, height: 800 });
  await link(page, 'Clear').click();
  const { x, width } = await button(page, 'Cancel rewake').boundingBox();
  expect(x + width).toBeLessThan(820 - 16);
});
