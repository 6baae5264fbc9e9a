import type { Worker } from '@tickwright/engine';
import { withoutCredentials } from '@tickwright/runtime';
import type { Logger } from 'pino';
import { type ProbeAddress, serveProbes } from './probes.ts';
import { startWorker } from './with-plugins.ts';

type RunWorkerOptions = Parameters<typeof startWorker>[0] & { logger: Logger; probes?: ProbeAddress };

/** Starts a worker in a process that exists for it, and gives the function that drains it. */
export async function runWorker({
  probes: address,
  ...options
}: RunWorkerOptions): Promise<() => Promise<void>> {
  const { logger } = options;
  // One tool's forgotten promise must not end the other runs in this process.
  process.on('unhandledRejection', (err) => withoutCredentials(logger).error({ err }, 'unhandled rejection'));

  // Listening first keeps /livez answering while the worker waits for Redis.
  let worker: Worker | undefined = undefined;
  const probes = address && (await serveProbes(address, () => worker));
  worker = await startWorker(options);
  logger.info({ workerId: worker.id, probesUrl: probes?.url }, 'worker ready');

  return async () => {
    await worker.close();
    probes?.close();
  };
}
