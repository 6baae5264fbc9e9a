import { settingsFromEnv } from '@tickwright/core';
import { loadConfig, runWorker } from '@tickwright/worker';
import type { Env } from '../read-variable.ts';
import { readAlerts, readHost, readPort } from './environment.ts';
import { createLogger } from './logger.ts';
import { requireRedisUrl } from './redis-url.ts';
import { runService } from './run-service.ts';

export interface WorkerFlags {
  config: string;
  concurrency?: number;
  pool?: string[];
}

export async function serveWorker(
  { config: file, concurrency, pool: pools }: WorkerFlags,
  env: Env,
): Promise<void> {
  const redis = requireRedisUrl(env);
  const settings = settingsFromEnv(env);
  const alerts = readAlerts(env);
  const port = readPort(env, 'TICKWRIGHT_WORKER_PORT');
  const probes = port === undefined ? undefined : { host: readHost(env), port };
  const logger = createLogger(env, redis);

  await runService(logger, async (onStop) => {
    const config = await loadConfig(file);
    onStop(await runWorker({ redis, config, concurrency, pools, settings, alerts, logger, probes }));
  });
}
