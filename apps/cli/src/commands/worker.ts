import { Command, InvalidArgumentError } from 'commander';
import type { WorkerFlags } from '../service/serve-worker.ts';

function parseConcurrency(text: string): number {
  if (!/^[1-9]\d{0,5}$/.test(text))
    throw new InvalidArgumentError('It takes a whole number from 1 to 999999.');
  return Number(text);
}

export const workerCommand = new Command('worker')
  .description('Run routines with the tools of a config')
  .requiredOption('--config <file>', 'the config module, in JavaScript or TypeScript')
  .option('--concurrency <runs>', 'how many runs may execute at once (default: 1000)', parseConcurrency)
  .option('--pool <name...>', 'the pools to serve')
  .addHelpText(
    'after',
    `
Needs REDIS_URL. Serves /livez and /readyz if TICKWRIGHT_WORKER_PORT is set.

Example:
  REDIS_URL=redis://localhost tickwright worker --config tickwright.config.ts`,
  )
  .action(async (flags: WorkerFlags) => {
    const { serveWorker } = await import('../service/serve-worker.ts');
    await serveWorker(flags, process.env);
  });
