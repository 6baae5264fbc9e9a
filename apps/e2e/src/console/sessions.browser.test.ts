import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { request } from 'node:http';
import { createServer } from 'node:https';
import { expect, test, vi } from 'vitest';
import { openPage } from '../support/browser.ts';
import { makeCertificates } from '../support/certificates.ts';
import { cleanUpLater } from '../support/cleanup.ts';
import { openConsole, serve, signIn } from '../support/console.ts';
import { NOOP, createWorld, eventually, startRedis } from '../support/index.ts';
import { answer, button, shows, startWorld } from './journeys.ts';

vi.setConfig({ testTimeout: 180_000 });

/** Like a proxy left at its defaults, it sends the upstream's own `Host` and no `X-Forwarded-Proto`. */
async function endTls(upstream) {
  const { key, cert } = await makeCertificates();
  const proxy = createServer({ key: readFileSync(key), cert: readFileSync(cert) }, (incoming, outgoing) => {
    const headers = { ...incoming.headers, host: new URL(upstream).host };
    const forwarded = request(upstream + incoming.url, { method: incoming.method, headers }, (reply) =>
      reply.pipe(outgoing.writeHead(reply.statusCode, reply.headers)),
    );
    incoming.pipe(forwarded).on('error', () => outgoing.destroy());
    outgoing.on('close', () => forwarded.destroy());
  }).listen(0, '127.0.0.1');
  cleanUpLater(() => proxy.close().closeAllConnections());
  await once(proxy, 'listening');
  return `https://127.0.0.1:${proxy.address().port}`;
}

test('signs in, writes and signs out behind a proxy that ends TLS', async () => {
  const world = await startWorld();
  const task = await world.register(NOOP);
  const address = `${await endTls(world.address)}/console/tasks/${task.id}`;
  const page = await openPage({ ignoreHTTPSErrors: true });
  await signIn(page, address);
  expect(page.url()).toBe(address);
  const cookies = await page.context().cookies();
  expect(cookies).toMatchObject([{ secure: true, httpOnly: true, sameSite: 'Strict' }]);

  await button(page, 'Pause').click();
  await answer(page, 'Pause');
  await page.getByText('The task is paused.').waitFor();

  await button(page, 'Sign out').click();
  await page.getByLabel('Admin or viewer key').waitFor();
  expect(await page.context().cookies()).toEqual([]);
  await page.context().addCookies(cookies);
  await page.goto(address);
  await page.getByLabel('Admin or viewer key').waitFor();
});

test('says in words that Redis is away, at a page, a sign-in and a sign-out, and comes back by itself', async () => {
  const redis = await startRedis({ args: ['--appendonly', 'yes'] });
  const world = createWorld({ url: redis.url, partitions: 1 });
  const address = await serve(world);
  const { key } = await world.engine.keys.create({ role: 'admin' });
  const page = await openConsole(`${address}/console`, key);
  const other = await page.context().newPage();

  await redis.stop();
  await other.goto(`${address}/console`);
  await shows(other.getByRole('alert'), /cannot reach Redis. This page tries again/);
  await button(page, 'Sign out').click();
  await page.getByText('You are still signed in').waitFor();
  await page.goto(`${address}/admin/sign-in`);
  await page.getByLabel('Admin or viewer key').fill(key);
  await button(page, 'Sign in').click();
  await page.getByText('cannot check this key').waitFor();

  await redis.restart();
  await other.getByRole('heading', { name: 'Overview' }).waitFor();
});

test('a later page that has been emptied does not say that there is nothing', async () => {
  const world = await startWorld();
  const task = await world.register([{ approval: { prompt: 'Go on?' } }], { overlap: 'allow' });
  for (let count = 0; count < 26; count += 1) await world.tasks.run(task.id);
  await eventually(async () => (await world.engine.approvals.list()).items.length === 26);
  const page = await openConsole(`${world.address}/console/approvals`);
  await page.getByRole('link', { name: 'Older' }).click();
  await eventually(async () => (await button(page, 'Approve').count()) === 1);
  await button(page, 'Approve').click();
  await answer(page, 'Approve');
  await shows(page.locator('main'), /Nothing more on this page[^]*Newest/);
});
