import { OutcomeUnknownError } from '@tickwright/runtime';
import { expect, test, vi } from 'vitest';
import { openConsole } from '../support/console.ts';
import { NOOP, RUNTIME, eventually, gate } from '../support/index.ts';
import { answer, button, link, shows, startWorld } from './journeys.ts';

// Each test is a long journey, and a browser is slow on a loaded machine.
vi.setConfig({ testTimeout: 180_000 });

const ASK = { approval: { prompt: 'Refund 3 orders?' } };
const HTML = '<img src=x onerror="document.title=1"><b>bold</b>';

test('signs in, finds a task by owner, runs it, watches its steps, approves it and opens bull-board', async () => {
  const hold = gate();
  const world = await startWorld({ hold: hold.tool });
  const routine = [{ tool: 'hold' }, { tool: 'hold' }, ASK, { tool: 'noop', forEach: '[1, 2]' }];
  await world.register(routine, { name: 'Refunds', owner: 'user:alice', schedule: { cron: '0 7 29 2 *' } });
  await world.register(NOOP, { name: 'Digest', owner: 'user:bob' });
  const page = await openConsole(`${world.address}/console`);

  await link(page, 'Tasks').click();
  await link(page, 'Digest').waitFor();
  await page.getByLabel('Owner').fill('alice');
  await page.keyboard.press('Enter');
  await page.getByText('user:alice has 1 task').waitFor();
  await shows(
    page.locator('tbody'),
    /^Refunds\s+user:alice\s+At 07:00, on day 29 of February[^]*No runs yet$/,
  );
  await link(page, 'Refunds').click();
  await button(page, 'Run now').click();

  const steps = page.getByRole('region', { name: 'Steps' });
  await shows(steps, /hold\s+Running[^]*hold\s+Not started/);
  (await hold.entered()).open('three orders');
  await shows(steps, /Done[^]*three orders[^]*hold\s+Running/);
  (await hold.entered(2)).open({ checked: true });
  await shows(steps, /"checked": true[^]*Approval\s+Waiting/);

  await link(page, 'Open the request').click();
  await page.getByText('Refund 3 orders?').waitFor();
  await button(page, 'Approve').click();
  await page.getByLabel('Comment').fill('looks right');
  await answer(page, 'Approve');
  await page.getByText('Nothing to approve').waitFor();
  await link(page, 'one run').click();
  await page.reload();
  await shows(steps, /looks right[^]*Item 0\s+Done[^]*Item 1\s+Done/);

  await link(page, 'Overview').click();
  await shows(page.getByRole('link', { name: 'Succeeded' }), /Succeeded\s+1$/);
  await link(page, 'Queues').click();
  await page.getByText('default.runs').first().waitFor();

  await page.goBack();
  await button(page, 'Sign out').click();
  await page.getByLabel('Admin or viewer key').waitFor();
  expect(await page.evaluate(() => fetch('/v1/tasks').then(({ status }) => status))).toBe(401);
});

test('a viewer sees everything and can change nothing, and HTML stays text', async () => {
  const world = await startWorld({ html: { run: () => HTML } });
  const task = await world.register([{ tool: 'html' }, { approval: { prompt: HTML } }], {
    name: HTML,
    owner: 'user:alice',
  });
  const run = await world.tasks.run(task.id);
  await world.addRewake('user:alice', HTML);
  const approval = await eventually(async () => (await world.engine.approvals.list()).items[0] ?? false);
  const { id: keyId, key } = await world.engine.keys.create({ role: 'viewer' });
  const page = await openConsole(`${world.address}/console/runs/${run.id}`, key);
  await page.locator('pre').getByText(HTML, { exact: true }).waitFor();

  for (const path of [
    `runs/${run.id}`,
    `tasks/${task.id}`,
    'tasks?owner=user:alice',
    'runs',
    'approvals',
    'rewakes',
  ]) {
    await page.goto(`${world.address}/console/${path}`);
    await page.getByText('Read only').waitFor();
    await page.getByText(HTML, { exact: true }).first().waitFor();
    expect(await page.locator('main :is(img, b)').count()).toBe(0);
    const buttons = await page.locator('main button').allInnerTexts();
    expect(buttons.filter((label) => label !== 'Search')).toEqual([]);
  }

  const writes = [
    ...['run', 'pause'].map((action) => ['POST', `/v1/tasks/${task.id}/${action}`]),
    ['DELETE', `/v1/tasks/${task.id}`],
    ['POST', `/v1/runs/${run.id}/cancel`],
    ['POST', `/v1/approvals/${approval.id}/approve`],
    ['POST', '/v1/owners/user:alice/pause'],
    ['DELETE', '/v1/rewakes/same'],
    ['PUT', '/admin/queues/api/queues/default.runs/pause'],
  ];
  for (const write of writes) {
    const status = await page.evaluate(
      async ([method, path]) => (await fetch(path, { method })).status,
      write,
    );
    expect([...write, status]).toEqual([...write, 403]);
  }

  await world.engine.keys.revoke(keyId);
  await link(page, 'Workers').click();
  await page.getByLabel('Admin or viewer key').waitFor();
});

test('settles an unknown call with an output', async () => {
  const world = await startWorld({ pay: { run: () => Promise.reject(new OutcomeUnknownError('no reply')) } });
  const run = await world.ended(await world.tasks.run((await world.register([{ tool: 'pay' }])).id));
  const page = await openConsole(`${world.address}/console/runs/${run.id}`);
  await button(page, 'Settle call').click();
  await page.getByLabel('Its output as JSON').fill('{"receipt": 7}');
  await answer(page, 'It took effect');
  await shows(page.locator('.title'), /Success/);
  expect((await world.engine.runs.get(run.id)).output).toEqual({ receipt: 7 });
});

test('asks before it destroys, asks retry or skip after an unknown outcome, and shows a refusal', async () => {
  let calls = 0;
  const world = await startWorld({
    pay: { run: () => Promise.reject(new OutcomeUnknownError(`no reply ${++calls}`)) },
  });
  const task = await world.register([{ tool: 'pay' }, { sleep: '1h' }], { name: 'Pay' });
  const run = await world.ended(await world.tasks.run(task.id));
  const page = await openConsole(`${world.address}/console/runs/${run.id}`);
  const standing = page.locator('.title');

  await button(page, 'Resume run').click();
  await answer(page, 'Retry the step');
  await shows(page.locator('main'), /Failure[^]*Unknown[^]*no reply 2/);
  await button(page, 'Resume run').click();
  await answer(page, 'Skip the step');
  await shows(standing, /Waiting/);
  expect(calls).toBe(2);

  await link(page, 'this task').click();
  await button(page, 'Run now').click();
  await shows(page.getByRole('dialog'), new RegExp(`Not done\\s+Run ${run.id} is still open`));
  await answer(page, 'Close');
  await button(page, 'Cancel task').click();
  await page.keyboard.press('Enter');
  await button(page, 'Pause').click();
  await page.getByLabel('Reason').fill('audit');
  await page.keyboard.press('Enter');
  await shows(page.getByRole('region', { name: 'Last tick' }), /Task paused[^]*audit/);
  await button(page, 'Resume').click();
  await shows(standing, /Active/);
  await button(page, 'Backfill').click();
  await page.getByLabel('From').fill('2020-01-01T00:00');
  await page.getByLabel('To', { exact: true }).fill('2020-01-02T23:59');
  await answer(page, 'Backfill');
  await shows(page.locator('tbody'), /Queued[^]*Backfill[^]*Queued[^]*Backfill[^]*Waiting/);
  await button(page, 'Cancel task').click();
  await answer(page, 'Cancel task');
  await shows(standing, /Cancelled/);

  await link(page, 'system:system').click();
  await button(page, 'Pause owner').click();
  await answer(page, 'Pause owner');
  await button(page, 'Resume owner').waitFor();

  await world.addRewake('user:alice', 'hers');
  await world.addRewake('user:bob', 'his');
  await link(page, 'Rewakes').click();
  await button(page.getByRole('row', { name: 'user:bob' }), 'Cancel rewake').click();
  await answer(page, 'Cancel rewake');
  await page.getByText('The rewake is cancelled.').waitFor();
  expect((await world.engine.rewakes.list()).items).toMatchObject([{ reason: 'hers' }]);
});

test('a search goes on past empty pages and says so, all from the keyboard', async () => {
  const world = await startWorld();
  await world.register(NOOP, { name: 'The needle' });
  const hay = { name: 'Hay', runtime: RUNTIME, schedule: { cron: '0 0 29 2 *' }, routine: NOOP };
  await world.registerMany(Array(6000).fill(hay));
  const page = await openConsole(`${world.address}/console`);
  const secondPage = gate();
  await page.route(/\/v1\/tasks\?.*cursor=/, async (route) => {
    await secondPage.tool.run();
    await route.continue();
  });

  await page.keyboard.press('2');
  await link(page, 'Older →').waitFor();
  for (const key of ['/', 'Tab', ...'NEEDLE', 'Enter']) await page.keyboard.press(key);
  await shows(page.getByRole('status'), /Still searching: 0 found/);
  secondPage.openAll();
  await link(page, 'The needle').waitFor();
  for (const key of ['Tab', 'Tab', 'j', 'Enter']) await page.keyboard.press(key);
  await page.getByRole('heading', { name: 'The needle' }).waitFor();
});
