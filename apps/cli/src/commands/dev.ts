import { Command } from 'commander';
import type { DevFlags } from '../dev/serve-dev.ts';

export const devCommand = new Command('dev')
  .description('Run a local Redis, the API and a worker, on loopback')
  .option('--config <file>', 'the config module (default: tickwright.config.ts, .mts, .js or .mjs)')
  .option('--task <file>', 'a task in JSON or YAML, with a key, to register and run at once')
  .addHelpText(
    'after',
    `
Keeps its data and its admin key in .tickwright/. With REDIS_URL set, it uses that Redis instead.

Example:
  PORT=8000 tickwright dev --config tools.ts`,
  )
  .action(async (flags: DevFlags) => {
    const { serveDev } = await import('../dev/serve-dev.ts');
    await serveDev(flags, process.env);
  });
