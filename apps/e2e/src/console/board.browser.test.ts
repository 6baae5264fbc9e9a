import { PermanentError } from '@tickwright/runtime';
import { expect, test } from 'vitest';
import { openConsole, serve } from '../support/console.ts';
import { NOOP, RUNTIME, createIdleWorld, eventually, noop } from '../support/index.ts';

const broken = { run: () => Promise.reject(new PermanentError('no')) };

async function openBoard() {
  const world = await createIdleWorld({ noop, broken }, { partitions: 1 });
  const address = await serve(world);
  const page = await openConsole(`${address}/console`);
  const show = (status, queue = 'runs') =>
    page.goto(`${address}/admin/queues/queue/default.${queue}?status=${status}`);
  return { ...world, page, show };
}

const linksOf = (page) =>
  page
    .getByRole('link', { name: 'Open in the console' })
    .evaluateAll((links) => links.map((link) => link.pathname));

test('names the tasks and owners of a waiting job, and files a failed run under Failed', async () => {
  const { page, show, ...world } = await openBoard();
  const task = await world.register([{ tool: 'broken' }], { name: '<b>Refunds</b>', owner: 'user:alice' });
  const run = await world.tasks.run(task.id);
  const others = await world.registerMany(
    [1, 2, 3, 4, 5].map((number) => ({
      name: `Digest ${number}`,
      owner: 'user:bob',
      runtime: RUNTIME,
      routine: NOOP,
    })),
  );
  await (await world.queue('runs')).add('batch of 5', { subjects: others.map(({ id }) => id) });

  await show('latest');
  await page.getByText('<b>Refunds</b> (user:alice)').waitFor();
  await page.getByText('Digest 1 (user:bob), Digest 2 (user:bob), Digest 3 (user:bob) and 2 more').waitFor();
  expect((await linksOf(page)).sort()).toEqual([`/console/runs/${run.id}`, `/console/tasks/${others[0].id}`]);

  await world.start();
  await eventually(async () => (await (await world.queue('runs')).getFailedCount()) === 1);
  await show('failed');
  await page.getByText('<b>Refunds</b> (user:alice)').waitFor();
  expect(await linksOf(page)).toEqual([`/console/runs/${run.id}`]);
});

test('a long name stays within the page', async () => {
  const { page, show, ...world } = await openBoard();
  await world.tasks.run((await world.register(NOOP, { name: 'W'.repeat(150) })).id);
  await show('latest');
  await page.getByText('WWW (system:system)').waitFor();
  expect(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth)).toBe(true);
});

test('offers only the controls that work', async () => {
  const { page, show, ...world } = await openBoard();
  await world.tasks.run((await world.register(NOOP, { name: 'Digest' })).id);
  const [menu, jobControls] = [
    page.locator('main [aria-haspopup="menu"]'),
    page.locator('[class^="jobActions-"]'),
  ];

  const [job] = await (await world.queue('runs')).getJobs();
  await show(await job.getState());
  await page.getByText('Digest (system:system)').waitFor();
  expect([await jobControls.count(), await jobControls.isVisible()]).toEqual([1, false]);
  await menu.click();
  await page.getByRole('menuitem').first().waitFor();
  expect(await page.getByRole('menuitem').allInnerTexts()).toEqual([
    'Pause',
    'Set concurrency',
    'Set rate limit',
  ]);

  await show('delayed', 'ticks');
  await page.getByText(`Every task on ${world.cron}`).waitFor();
  expect([await menu.count(), await jobControls.count()]).toEqual([0, 0]);

  const ticks = await world.queue('ticks');
  await ticks.pause();
  await page.reload();
  await menu.click();
  await page.getByRole('menuitem', { name: 'Resume' }).click();
  await page.getByRole('button', { name: 'Confirm' }).click();
  await eventually(async () => !(await ticks.isPaused()));
});

test('an open tab says when the API is out of reach, and goes to the sign-in when its session ends', async () => {
  const { page, show } = await openBoard();
  await show('latest');
  await page.getByText('A job carries up to 100 runs').waitFor();
  await page.route('**/api/queues?*', (route) => route.abort());
  await page.getByText('This page is out of date').waitFor();
  await page.unrouteAll();
  await page.evaluate(() => fetch('/admin/sign-out', { method: 'POST' }));
  await page.getByLabel('Admin or viewer key').waitFor();
  expect(new URL(page.url()).searchParams.get('next')).toContain('default.runs');
});
