import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { type BrowserContextOptions, chromium } from 'playwright-core';
import { cleanUpLater } from './cleanup.ts';

const NAMES = ['chromium', 'chromium-browser', 'google-chrome'];

/** The first Chromium on PATH, if there is one. */
export const chromiumPath = (process.env.PATH ?? '')
  .split(delimiter)
  .flatMap((folder) => NAMES.map((name) => join(folder, name)))
  .find((path) => existsSync(path));

export async function openPage(options?: BrowserContextOptions) {
  if (!chromiumPath) throw new Error(`the browser tests need one of ${NAMES.join(', ')} on PATH`);
  const browser = await chromium.launch({ executablePath: chromiumPath });
  cleanUpLater(() => browser.close());
  // A context of its own lets a test open a second tab.
  return (await browser.newContext(options)).newPage();
}
