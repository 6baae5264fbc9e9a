import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { TestRunner, onTestFinished } from 'vitest';

const fileCleanups: (() => unknown)[] = [];

/**
 * Runs `cleanup` when the current test ends, or when the file ends if it is called from `beforeAll`.
 * The newest runs first. Vitest cannot tell concurrent tests apart here, so do not use it in those.
 */
export function cleanUpLater(cleanup: () => unknown) {
  if (TestRunner.getCurrentTest()) onTestFinished(async () => void (await cleanup()));
  else fileCleanups.push(cleanup);
}

export async function cleanUpFile() {
  for (const cleanup of fileCleanups.splice(0).reverse()) await cleanup();
}

export async function tempFolder() {
  const folder = await mkdtemp(join(tmpdir(), 'tickwright-test-'));
  cleanUpLater(() => rm(folder, { recursive: true, force: true, maxRetries: 5 }));
  return folder;
}
