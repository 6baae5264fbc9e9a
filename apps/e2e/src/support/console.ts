import { startApi } from '@tickwright/api';
import type { Page } from 'playwright-core';
import { expect } from 'vitest';
import { API_ADMIN_KEY } from './api.ts';
import { openPage } from './browser.ts';
import { cleanUpLater } from './cleanup.ts';
import type { World } from './world.ts';

/** An API on the world's store; gives its address. */
export async function serve({ url, settings, logger }: World) {
  const api = await startApi({ redis: url, settings, logger, adminKey: API_ADMIN_KEY, port: 0 });
  cleanUpLater(() => api.close());
  return api.url;
}

export async function signIn(page: Page, address: string, key = API_ADMIN_KEY) {
  await page.goto(address);
  await page.getByLabel('Admin or viewer key').fill(key);
  await page.getByRole('button', { name: 'Sign in' }).click();
  await page.getByRole('navigation', { name: 'Sections' }).waitFor();
}

/** A signed-in page. The test fails if it throws, breaks its security policy or asks another origin. */
export async function openConsole(address: string, key?: string) {
  const page = await openPage();
  const faults: string[] = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on(
    'console',
    (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()),
  );
  page.on(
    'request',
    (request) => new URL(request.url()).origin !== new URL(address).origin && faults.push(request.url()),
  );
  cleanUpLater(() => expect(faults).toEqual([]));
  await signIn(page, address, key);
  return page;
}
