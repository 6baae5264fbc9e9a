import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { findFreePort } from '@tickwright/local-redis';
import { expect, test } from 'vitest';
import { openPage } from '../support/browser.ts';
import { cleanUpLater, createWorld, spawnApi, spawnWorker } from '../support/index.ts';
import { blockOf, pathOf } from '../support/manual.ts';

test("the example's page shows a run as it moves, and leads to its approval", async () => {
  const world = createWorld({ lease: '10s' });
  const PORT = String(await findFreePort());
  const origin = `http://127.0.0.1:${PORT}`;
  const [api, page] = await Promise.all([
    spawnApi({ ...world.process, env: { ...world.process.env, TICKWRIGHT_CORS_ORIGINS: origin } }),
    openPage(),
    spawnWorker({ ...world.process, config: pathOf('examples/support-agent/tickwright.config.ts') }),
  ]);
  const task = JSON.parse(blockOf('docs/agents.md', 'json'));
  await world.engine.tasks.register({ ...task, schedule: { cron: world.cron } });
  const { key } = await world.engine.keys.create({ role: 'service', runtimes: [task.runtime] });
  const env = { PORT, TICKWRIGHT_URL: api.url, TICKWRIGHT_KEY: key };
  const server = spawn(process.execPath, [pathOf('examples/support-agent/server.js')], { env });
  cleanUpLater(() => server.kill());
  await once(server.stdout, 'data');

  await Promise.all([page.waitForResponse(/\/v1\/runs\?/), page.goto(origin)]);
  await page.getByRole('button', { name: 'Take a ticket now' }).click();
  await page.getByText('waiting for an approval').waitFor();
  const [approval] = await Promise.all([
    page.context().waitForEvent('page'),
    page.getByRole('link', { name: 'Answer the approval' }).click(),
  ]);
  await approval.getByRole('button', { name: 'Approve' }).click();

  await page.getByText('We have refunded your order.').waitFor();
  expect(await page.getByRole('listitem').allTextContents()).toEqual(
    [
      'think 0',
      'get_order 0.0',
      'think 1',
      'allow 1.0',
      'refund 1.0',
      'think 2',
      'send_reply 2.0',
      'think 3',
    ].map((name) => `${name}: done`),
  );
  expect(await page.getByRole('link').count()).toBe(0);
});
