import { existsSync } from 'node:fs';
import type { Config } from '@tickwright/runtime';
import { loadConfig } from '@tickwright/worker';
import type { Logger } from 'pino';
import { CONFIG_FILES } from './config-files.ts';

const demoConfig: Config = {
  runtimes: [
    {
      id: 'agent:demo',
      tools: { echo: { description: 'Returns its input', idempotent: true, run: (input: unknown) => input } },
    },
  ],
};

export async function loadDevConfig(flag: string | undefined, logger: Logger): Promise<Config> {
  const file = flag ?? CONFIG_FILES.find((name) => existsSync(name));
  if (file !== undefined) return loadConfig(file);
  logger.warn(
    'no --config and no tickwright.config.ts here, so the only tool is "echo" of agent:demo; "tickwright init" writes one',
  );
  return demoConfig;
}
