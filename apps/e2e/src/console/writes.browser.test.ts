import { expect, test, vi } from 'vitest';
import { openConsole, signIn } from '../support/console.ts';
import { NOOP, eventually, gate } from '../support/index.ts';
import { answer, button, shows, startWorld } from './journeys.ts';

vi.setConfig({ testTimeout: 180_000 });

const ASK = [{ approval: { prompt: 'Refund 3 orders?' } }];

/** The server gets the next such request, and the page never hears of it. */
const loseReply = (page, url) =>
  page.route(url, (route) => route.fetch().then(() => route.abort()), { times: 1 });

async function fillBackfill(page, from, to) {
  await page.getByLabel('From').fill(from);
  await page.getByLabel('To', { exact: true }).fill(to);
}

async function askApproval(world) {
  await world.tasks.run((await world.register(ASK)).id);
  return eventually(async () => (await world.engine.approvals.list()).items[0] ?? false);
}

test('a backfill counts its ticks first, keeps a refused form, and runs once though its replies are lost', async () => {
  const world = await startWorld();
  const task = await world.register(NOOP, { schedule: { cron: '0 12 1 1 *' } });
  const page = await openConsole(`${world.address}/console/tasks/${task.id}`);
  const dialog = page.getByRole('dialog');

  await button(page, 'Backfill').click();
  await fillBackfill(page, '2020-03-01T00:00', '2020-04-01T00:00');
  await shows(dialog.getByRole('status'), /No tick in this range/);
  await answer(page, 'Backfill');
  await shows(dialog.getByRole('alert'), /Not done\s+No tick in this range/);
  await fillBackfill(page, '2020-03-01T00:00', '2019-04-01T00:00');
  await answer(page, 'Backfill');
  await shows(dialog.getByRole('alert'), /is before from/);
  expect(await page.getByLabel('From').inputValue()).toBe('2020-03-01T00:00');

  await fillBackfill(page, '2020-03-01T00:00', '2023-04-01T00:00');
  await shows(dialog.getByRole('status'), /^3 ticks/);
  expect(await world.history(task)).toEqual([]);
  for (let tries = 0; tries < 2; tries += 1) {
    await loseReply(page, /backfill$/);
    await Promise.all([
      page.waitForEvent('requestfailed', (r) => r.method() === 'POST'),
      answer(page, 'Backfill'),
    ]);
    await shows(dialog.getByRole('alert'), /may or may not have taken effect/);
  }
  await page.reload();
  await button(page, 'Backfill').click();
  await fillBackfill(page, '2020-03-01T00:00', '2023-04-01T00:00');
  await answer(page, 'Backfill');
  await page.getByText('The backfill has 3 runs. This repeated').waitFor();
  expect(await world.history(task)).toHaveLength(3);

  // Once it has been answered, the same request is a new one.
  await button(page, 'Backfill').click();
  await fillBackfill(page, '2020-03-01T00:00', '2023-04-01T00:00');
  await answer(page, 'Backfill');
  await dialog.waitFor({ state: 'detached' });
  expect(await world.history(task)).toHaveLength(6);
});

test('another change in between neither doubles a run whose reply was lost, nor swallows a second pause', async () => {
  const world = await startWorld();
  const task = await world.register(NOOP, { overlap: 'allow' });
  const page = await openConsole(`${world.address}/console/tasks/${task.id}`);
  const giveUp = async () => {
    await shows(page.getByRole('dialog'), /may or may not have taken effect/);
    await answer(page, 'Close');
  };

  await loseReply(page, /\/run$/);
  await button(page, 'Run now').click();
  await giveUp();
  await loseReply(page, /pause$/);
  await button(page, 'Pause').click();
  await answer(page, 'Pause');
  await giveUp();
  await button(page, 'Resume').click();
  await button(page, 'Pause').click();
  await answer(page, 'Pause');
  await page.getByRole('dialog').waitFor({ state: 'detached' });
  expect((await world.tasks.get(task.id)).status).toBe('paused');

  await button(page, 'Run now').click();
  await page.getByText('One run of').waitFor();
  expect(await world.history(task)).toHaveLength(1);
});

test('an approval whose reply is lost is answered once, in a dialog that outlives its row', async () => {
  const world = await startWorld();
  const { runId } = await askApproval(world);
  const page = await openConsole(`${world.address}/console/approvals`);
  await button(page, 'Approve').click();
  await page.getByLabel('Comment').fill('fine');
  await loseReply(page, /approve$/);
  await answer(page, 'Approve');
  await page.getByText('Nothing to approve').waitFor();
  await shows(page.getByRole('alert'), /may or may not have taken effect/);
  await answer(page, 'Approve');
  await page.getByText(/^Approved\./).waitFor();
  expect((await world.ended({ id: runId })).output).toMatchObject({ decision: 'approved', comment: 'fine' });
});

test('of two tabs that answer one approval, the second keeps its comment and hears who was first', async () => {
  const world = await startWorld();
  const { runId } = await askApproval(world);
  const address = `${world.address}/console/approvals`;
  const { key } = await world.engine.keys.create({ role: 'admin', name: 'On call' });
  const first = await openConsole(address, key);
  const second = await first.context().newPage();
  await second.goto(address);

  await button(second, 'Deny').click();
  await second.keyboard.type('not ');
  await button(first, 'Approve').click();
  await answer(first, 'Approve');
  await second.getByText('Nothing to approve').waitFor();
  await shows(second.getByRole('dialog'), /has been approved by On call \(admin key key_/);
  await second.keyboard.type('1 of 2?');
  await answer(second, 'Deny');
  await shows(second.getByRole('alert'), /Not done\s+The approval was already approved/);
  expect(await second.getByLabel('Comment').inputValue()).toBe('not 1 of 2?');
  expect(second.url()).toBe(address);
  expect((await world.ended({ id: runId })).status).toBe('SUCCESS');
});

test('a dialog keeps its values while the session is renewed in another tab', async () => {
  const world = await startWorld();
  const task = await world.register(NOOP);
  const page = await openConsole(`${world.address}/console/tasks/${task.id}`);
  await button(page, 'Pause').click();
  await page.getByLabel('Reason').fill('audit');
  await page.context().clearCookies();
  await answer(page, 'Pause');
  await shows(page.getByRole('dialog'), /Your session has ended/);
  await signIn(await page.context().newPage(), `${world.address}/console`);
  await answer(page, 'Pause');
  await page.getByText('The task is paused.').waitFor();
  expect((await world.tasks.get(task.id)).paused).toMatchObject({ reason: 'audit' });
});

test('cancelling a run that has just ended says how it ended', async () => {
  const hold = gate();
  const world = await startWorld({ hold: hold.tool });
  const run = await world.tasks.run((await world.register([{ tool: 'hold' }])).id);
  const page = await openConsole(`${world.address}/console/runs/${run.id}`);
  await button(page, 'Cancel run').click();
  hold.openAll();
  await shows(page.getByRole('dialog'), /The run has ended: Success/);
  await answer(page, 'Cancel run');
  await shows(page.getByRole('alert'), /Not done\s+The run had already ended: Success/);
});

test('cancelling a rewake that has fired names its chain, and one that is firing says that the call goes on', async () => {
  const hold = gate();
  const world = await startWorld({}, hold.tool.run);
  const event = { type: 'mail', key: 'in' };
  await world.addRewake('user:alice', 'first', { event });
  const page = await openConsole(`${world.address}/console/rewakes`);
  const again = { rewakes: [{ trigger: { delay: '1s' }, reason: 'second', maxAttempts: 5 }] };

  await button(page, 'Cancel rewake').click();
  await world.engine.as('user:alice').events.send({ eventType: event.type, eventKey: event.key });
  (await hold.entered()).open(again);
  const firing = await hold.entered(2);
  const { chainedId } = await world.engine.rewakes.get('same');
  await answer(page, 'Cancel rewake');
  await shows(page.getByRole('alert'), new RegExp(`already ended: Fired. Its chain goes on as ${chainedId}`));
  await answer(page, 'Close');

  await button(page.getByRole('row', { name: 'second' }), 'Cancel rewake').click();
  await answer(page, 'Cancel rewake');
  await page.getByText('Its hook is being called, and that call goes on.').waitFor();
  firing.open(again);
  await eventually(async () => (await world.engine.rewakes.get(chainedId)).status === 'fired');
  expect((await world.engine.rewakes.list()).items).toEqual([]);
});

test('a dialog waits for a slow answer, and neither Escape nor a second press gets past it', async () => {
  const world = await startWorld();
  const task = await world.register(NOOP, { overlap: 'allow' });
  const page = await openConsole(`${world.address}/console/tasks/${task.id}`);
  const slow = gate();
  await page.route(/\/run$/, (route) => slow.tool.run().then(() => route.continue()));
  await button(page, 'Run now').click();
  await slow.entered();
  for (const key of ['Escape', 'Escape', '2']) await page.keyboard.press(key);
  await button(page.getByRole('dialog'), 'Run now').click({ force: true });
  slow.openAll();
  await page.getByText('One run of').waitFor();
  expect([slow.calls.length, (await world.history(task)).length]).toEqual([1, 1]);
});
