import { OutcomeUnknownError, PermanentError } from '@tickwright/runtime';
import { expect, test, vi } from 'vitest';
import { openPage } from '../support/browser.ts';
import { openConsole, signIn } from '../support/console.ts';
import { NOOP, eventually, gate, startProxy } from '../support/index.ts';
import { answer, button, link, shows, startWorld } from './journeys.ts';

vi.setConfig({ testTimeout: 180_000 });

const broken = { run: () => Promise.reject(new PermanentError('it broke')) };

async function search(page, text) {
  await page.getByRole('search').getByLabel('Owner').fill(text);
  await page.keyboard.press('Enter');
}

test('finds the runs with an unknown outcome, marks them, and settles many at once', async () => {
  const calls: unknown[] = [];
  const pay = {
    run({ order }) {
      const isFirst = !calls.includes(order);
      calls.push(order);
      if (isFirst) throw new OutcomeUnknownError(`no reply for ${order}`);
    },
  };
  const world = await startWorld({ pay, broken });
  const runOnce = async (name, routine) =>
    world.ended(await world.tasks.run((await world.register(routine, { name })).id));
  await runOnce('Plain', NOOP);
  await runOnce('Report', [{ tool: 'broken' }]);
  await runOnce('Refund', [{ tool: 'pay', params: { order: 'a' } }]);
  await runOnce('Invoice', [{ tool: 'pay', params: { order: 'b' } }]);
  await runOnce('Payroll', [
    { tool: 'pay', forEach: '["c", "d"]', params: { order: '${{ item }}' }, onItemError: 'continue' },
  ]);
  const page = await openConsole(`${world.address}/console/runs`);

  await page.getByLabel('Outcome').selectOption('unknown');
  await shows(page.locator('tbody'), /^Payroll[^]*Success\s+Outcome unknown[^]*Invoice[^]*Refund/);
  await eventually(async () => (await page.locator('tbody tr').count()) === 3);
  await link(page, 'Overview').click();
  await page.getByText('3 runs with an unknown outcome, and 3 failing tasks').waitFor();
  await link(page, 'See what needs attention').click();
  const [unknown, failing] = ['Unknown outcomes', 'Failing tasks'].map((name) =>
    page.getByRole('region', { name }),
  );
  await shows(unknown, /Step 0 \(pay\), item 1: "d" no reply for d/);
  await shows(failing, /Report[^]*1 in a row[^]*it broke/);

  await button(unknown.getByRole('row', { name: 'Refund' }), 'Settle').click();
  await answer(page, 'It took effect');
  await page.getByText('Settled 1 call.').waitFor();
  await button(page, 'Select these 2').click();
  await button(page, 'Settle 2 runs').click();
  await answer(page, 'Call it again');
  await page.getByText('Settled 3 calls.').waitFor();
  await unknown.waitFor({ state: 'detached' });
  await shows(failing, /^Failing tasks \(1\)/);
  expect(calls.sort().join('')).toBe('abbccdd');
});

test('a dialog keeps the calls that were refused, such as one that a colleague has had made again', async () => {
  const pay = { run: vi.fn(() => Promise.reject(new OutcomeUnknownError('no reply'))) };
  const world = await startWorld({ pay });
  const runOnce = async (name) =>
    world.ended(await world.tasks.run((await world.register([{ tool: 'pay' }], { name })).id));
  const [refund] = [await runOnce('Refund'), await runOnce('Invoice')];
  const page = await openConsole(`${world.address}/console/attention`);
  await button(page, 'Select these 2').click();
  await button(page, 'Settle 2 runs').click();
  const dialog = page.getByRole('dialog');
  await shows(dialog, /Invoice[^]*Refund/);
  await world.ended(await world.engine.runs.settle(refund.id, { step: 0, outcome: 'retry' }));

  await button(dialog, 'Call it again').click();
  await shows(dialog, /1 call settled, 1 left:\s+Refund[^]*at attempt 2, not 1[^]*Not done/);
  expect(await dialog.innerText()).not.toContain('Invoice');
  await eventually(() => pay.run.mock.calls.length === 4);
  expect((await world.engine.runs.get(refund.id)).steps).toMatchObject([{ attempts: 2 }]);

  await page.goto(`${world.address}/console/runs/${refund.id}`);
  await page.getByText(`Idempotency key ${refund.executionId}:0`).waitFor();
});

test("settling a parent together with its child finishes the child, and keeps the child's output", async () => {
  const pay = { run: vi.fn(() => Promise.reject(new OutcomeUnknownError('no reply'))) };
  const world = await startWorld({ pay }, undefined, { order: { steps: [{ tool: 'pay' }, ...NOOP] } });
  const parent = await world.ended(await world.tasks.run((await world.register([{ call: 'order' }])).id));
  const page = await openConsole(`${world.address}/console/attention`);

  await button(page, 'Select these 2').click();
  await button(page, 'Settle 2 runs').click();
  await answer(page, 'It took effect');
  await page.getByText('Settled 1 call.').waitFor();
  expect(await world.ended(parent)).toMatchObject({ status: 'SUCCESS', steps: [{ output: 'done' }] });
  await page.getByRole('region', { name: 'Unknown outcomes' }).waitFor({ state: 'detached' });
  expect(pay.run).toHaveBeenCalledTimes(1);
});

test('a parent leads to its child, and asks nothing once that has had its answer', async () => {
  const pay = { run: () => Promise.reject(new OutcomeUnknownError('no reply')) };
  const world = await startWorld({ pay }, undefined, { order: { steps: [{ tool: 'pay' }, ...NOOP] } });
  const parent = await world.ended(await world.tasks.run((await world.register([{ call: 'order' }])).id));
  const { childId } = parent.steps[0];
  const page = await openConsole(`${world.address}/console/runs/${parent.id}`);

  await button(page, 'Resume run').click();
  const link = page.getByRole('dialog').getByRole('link', { name: 'its child' });
  expect(await link.getAttribute('href')).toContain(childId);
  await world.ended(await world.engine.runs.settle(childId, { step: 0, outcome: 'done' }));
  await page.reload();
  await page.getByText('a resume needs no answer').waitFor();
  await button(page, 'Resume run').click();
  await page.getByText('Resumed.').waitFor();
  expect((await world.ended(parent)).status).toBe('SUCCESS');
});

test('says which of many calls were refused, and sends only those again', async () => {
  const pay = { run: vi.fn(() => Promise.reject(new OutcomeUnknownError('no reply'))) };
  const world = await startWorld({ pay });
  for (const owner of ['user:a', 'user:b'])
    await world.ended(await world.tasks.run((await world.register([{ tool: 'pay' }], { owner })).id));
  await world.engine.owners.pause('user:b');
  const page = await openConsole(`${world.address}/console/attention`);

  await button(page, 'Select these 2').click();
  await button(page, 'Settle 2 runs').click();
  await answer(page, 'Call it again');
  await shows(page.getByRole('dialog').getByRole('alert'), /Settled 1 of 2 calls[^]*owner is paused/);
  await world.engine.owners.resume('user:b');
  await answer(page, 'Call it again');
  await page.getByText('Settled 2 calls.').waitFor();
  await eventually(async () => (await world.engine.runs.list({ status: 'FAILURE' })).items.length === 2);
  expect(pay.run).toHaveBeenCalledTimes(4);
});

test("a pool's only worker is lost in mid-run", async () => {
  const [world, hold] = [await startWorld(), gate()];
  const proxy = await startProxy(world.url);
  await world.startWorker(
    { runtimes: [{ id: 'agent:gpu', pool: 'gpu', tools: { hold: hold.tool } }] },
    { redis: proxy.url },
  );
  const task = await world.register([{ tool: 'hold' }], { runtime: 'agent:gpu' });
  const run = await world.tasks.run(task.id);
  await hold.entered();
  proxy.refuse();

  const page = await openConsole(`${world.address}/console`);
  await page.getByText('No worker serves the pool gpu').waitFor();
  await page.goto(`${world.address}/console/runs/${run.id}`);
  await shows(page.locator('.title'), /No worker/);
  await link(page, 'this task').click();
  await shows(page.locator('main'), /No worker\s+A run has stopped. Its worker was lost/);
  hold.openAll();
});

test('a search finds a rewake by its id, also one that has ended or has namesakes', async () => {
  const world = await startWorld();
  const { id } = await world.addRewake('user:alice', 'minted', undefined, { id: undefined });
  await world.engine.rewakes.cancel(id);
  await world.addRewake('user:alice', 'hers');
  await world.addRewake('user:bob', 'his');
  await world.addRewake('user:bob', 'unrelated', undefined, { id: 'other' });
  const page = await openConsole(`${world.address}/console/tasks`);
  const showsReasons = (reasons) =>
    eventually(async () => expect(await page.locator('tbody .name').allInnerTexts()).toEqual(reasons));

  await search(page, id);
  await showsReasons(['minted']);
  await page.getByLabel('Id', { exact: true }).fill('same');
  await page.keyboard.press('Enter');
  await showsReasons(['his', 'hers']);
});

test('a search takes an id or a bare name, and a tile keeps its range', async () => {
  const world = await startWorld();
  const task = await world.register(NOOP, { name: 'Backup', owner: 'group:ops' });
  const run = await world.ended(await world.tasks.run(task.id));
  const page = await openConsole(`${world.address}/console/tasks`);

  await search(page, 'ops');
  await page.getByText('group:ops has 1 task').waitFor();
  await search(page, 'user:ops');
  await link(page, 'Search for group:ops').waitFor();
  expect(await button(page, 'Pause owner').count()).toBe(0);
  for (const [text, path] of [
    [` ${task.id} `, `tasks/${task.id}`],
    [`"taskId": "${task.id}",`, `tasks/${task.id}`],
    [run.executionId, `runs/${run.id}`],
  ]) {
    await link(page, 'Tasks').click();
    await page.getByLabel('Name').fill(text);
    await page.keyboard.press('Enter');
    await page.waitForURL(`**/console/${path}`);
  }

  await page.goto(`${world.address}/console?range=hour`);
  const [listing] = await Promise.all([
    page.waitForRequest(/\/v1\/runs\?/),
    page.getByRole('link', { name: 'Succeeded' }).click(),
  ]);
  const minutes = (Date.now() - Date.parse(new URL(listing.url()).searchParams.get('endedSince')!)) / 60_000;
  expect(Math.abs(minutes - 60)).toBeLessThan(2);
  await link(page, 'Backup').waitFor();
});

test('starts a run with an input, with a task and without', async () => {
  const world = await startWorld({ echo: { run: (input) => input } });
  const task = await world.register([{ tool: 'echo', params: { city: '${{ input.city }}' } }], {
    input: { city: 'Oslo' },
  });
  const page = await openConsole(`${world.address}/console/tasks/${task.id}`);
  const input = page.getByLabel('Input as JSON');
  const opened = async () => {
    await page.waitForURL('**/runs/run_*');
    return world.ended({ id: page.url().split('/').at(-1) });
  };

  await button(page, 'Run with input').click();
  expect(JSON.parse(await input.inputValue())).toEqual({ city: 'Oslo' });
  await input.fill('{city}');
  await answer(page, 'Run');
  await shows(page.getByRole('dialog').getByRole('alert'), /JSON cannot be read/);
  await input.fill('{"city": "Lima"}');
  await answer(page, 'Run');
  expect(await opened()).toMatchObject({ taskId: task.id, output: { city: 'Lima' } });

  await link(page, 'Runs').click();
  await button(page, 'Start a run').click();
  await page.getByLabel('Tool or routine').selectOption({ label: 'echo' });
  await page.getByRole('dialog').getByLabel('Owner').fill('user:bob');
  await input.fill('{"n": 1}');
  await answer(page, 'Start');
  expect(await opened()).toMatchObject({ taskId: null, owner: 'user:bob', output: { n: 1 } });
});

test('edits a schedule with its next fires in view, and tells the two times of a repeated hour apart', async () => {
  const world = await startWorld();
  const schedule = { cron: '0 7 * * *', timezone: 'America/New_York', endAt: '2099-01-01T00:00:30.000Z' };
  const { id } = await world.register(NOOP, { schedule });
  const page = await openPage({ timezoneId: 'America/New_York', locale: 'en-US' });
  await signIn(page, `${world.address}/console/tasks/${id}`);
  const dialog = page.getByRole('dialog');
  const [preview, field] = [dialog.getByRole('status'), (name) => dialog.getByRole('textbox', { name })];

  await button(page, 'Edit schedule').click();
  await shows(preview, /^At 07:00/);
  await field('Cron').fill('61 * * * *');
  await shows(preview, /61/);
  await field('Cron').fill('30 * * * *');
  await dialog.getByLabel('Starts').fill('2090-11-05T00:00');
  await shows(preview, /00:30 [^]*01:30 EDT[^]*01:30 EST[^]*02:30 in/);
  expect((await world.tasks.get(id)).schedule).toEqual(schedule);
  await answer(page, 'Save');
  await shows(page.getByRole('region', { name: 'Schedule' }), /01:30 EDT[^]*01:30 EST/);
  expect((await world.tasks.get(id)).schedule).toEqual({
    ...schedule,
    cron: '30 * * * *',
    startAt: '2090-11-05T04:00:00.000Z',
  });

  await button(page, 'Edit schedule').click();
  await dialog.getByLabel('Kind').selectOption('every');
  await dialog.locator('[name=every]').fill('20s');
  await shows(preview, /00:00:00 [^]*00:00:20 [^]*00:00:40 /);
  await dialog.getByLabel('Kind').selectOption('at');
  await dialog.locator('[name=at]').fill('2091-01-01T09:00');
  await answer(page, 'Save');
  await dialog.waitFor({ state: 'detached' });
  expect((await world.tasks.get(id)).schedule).toEqual({ at: '2091-01-01T14:00:00.000Z' });
});

test("an owner's page shows its budgets, and changes only the limits that were edited", async () => {
  const world = await startWorld();
  const owner = 'user:a/b %#?';
  await world.register(NOOP, { owner });
  await world.engine.owners.update(owner, { concurrency: 3 });
  const page = await openConsole(`${world.address}/console/tasks`);
  await link(page, owner).click();
  await page.reload();
  const budgets = page.getByRole('region', { name: 'Budgets' });
  await shows(budgets, /1 of [^]*KiB of 64 MiB[^]*At most 3 runs/);

  await button(page, 'Edit limits').click();
  await page.getByLabel('Storage, in MiB').fill('1.5');
  await page.getByLabel('Runs at once').fill('');
  const [request] = await Promise.all([
    page.waitForRequest((each) => each.method() === 'PATCH'),
    answer(page, 'Save'),
  ]);
  expect(request.postDataJSON()).toEqual({ storageQuota: 1.5 * 2 ** 20, concurrency: null });
  await shows(budgets, /of 1.5 MiB[^]*No limit of its own/);
});
