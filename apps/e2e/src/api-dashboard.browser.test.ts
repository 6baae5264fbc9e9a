import { expect, it } from 'vitest';
import { API_ADMIN_KEY, greeting, startPlatform } from './support/api.ts';
import { openPage } from './support/browser.ts';

it('signs in, shows a run job in bull-board with no outside request, and signs out', async () => {
  const api = await startPlatform();
  const task = await api.admin.as('user:alice').tasks.register(greeting());
  await api.runToEnd(task.id);

  const page = await openPage();
  const outside = [];
  await page.route(
    (url) => url.origin !== api.url,
    (route) => (outside.push(route.request().url()), route.abort()),
  );
  page.on('console', (message) => {
    if (message.text().includes('Content Security Policy')) outside.push(message.text());
  });
  const signIn = async (key) => {
    await page.getByLabel('Admin or viewer key').fill(key);
    await page.getByRole('button', { name: 'Sign in' }).click();
  };

  await page.goto(`${api.url}/admin/queues/queue/default.runs?status=completed`);
  await signIn('wrong');
  expect(await page.getByRole('alert').textContent()).toContain('unknown');
  await signIn(API_ADMIN_KEY);
  await page.getByText(task.id).first().waitFor();
  expect(await page.locator('body').innerText()).toMatch(/user:alice[^]*SUCCESS|SUCCESS[^]*user:alice/);

  const pause = (id) => fetch(`/v1/tasks/${id}/pause`, { method: 'POST' }).then(({ status }) => status);
  expect(await page.evaluate(pause, task.id)).toBe(200);
  expect(await page.evaluate('document.cookie')).toBe('');

  await page.goto(`${api.url}/admin/sign-out`);
  await page.getByRole('button', { name: 'Sign out' }).click();
  await page.getByLabel('Admin or viewer key').waitFor();
  expect(await page.evaluate(pause, task.id)).toBe(401);
  expect(outside).toEqual([]);
});
