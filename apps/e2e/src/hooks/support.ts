import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { type RuntimeConfig, createHookRunner } from '@tickwright/runtime';
import { RUNTIME, cleanUpLater, createWorld, tempFolder } from '../support/index.ts';

/** A worker and a hook runner over one config. */
export async function startHooks(runtime: Omit<RuntimeConfig, 'id'>, lease = '3s') {
  const world = createWorld({ lease });
  const config = { runtimes: [{ id: RUNTIME, ...runtime }] };
  const worker = await world.startWorker(config);
  const runner = createHookRunner({ config, runtime: RUNTIME, client: world.engine, logger: world.logger });
  cleanUpLater(() => runner.close());
  return { ...world, config, worker, runner };
}

export const fileOf = (event: string, ...hooks: object[]) =>
  JSON.stringify({ hooks: { [event]: [{ hooks }] } });

export async function writeHooksFile(text: string) {
  const folder = await tempFolder();
  const hooksFile = join(folder, 'hooks.json');
  await writeFile(hooksFile, text);
  return { folder, hooksFile };
}
