import { startApi } from '@tickwright/api';
import { settingsFromEnv } from '@tickwright/core';
import type { Env } from '../read-variable.ts';
import { readApiPort, readHost, readSecret, readWebhookSecrets } from './environment.ts';
import { createLogger } from './logger.ts';
import { requireRedisUrl } from './redis-url.ts';
import { runService } from './run-service.ts';
import { readWebhookSources } from './webhook-sources.ts';

export async function serveApi(env: Env): Promise<void> {
  const adminKey = readSecret(env, 'TICKWRIGHT_ADMIN_KEY');
  if (!adminKey) {
    throw new Error(
      'TICKWRIGHT_ADMIN_KEY is not set; give it, or TICKWRIGHT_ADMIN_KEY_FILE, a secret of 16 characters or more',
    );
  }
  const redis = requireRedisUrl(env);
  const logger = createLogger(env, redis);
  const options = {
    redis,
    adminKey,
    webhookSecrets: readWebhookSecrets(env),
    webhookSources: await readWebhookSources(env),
    host: readHost(env),
    port: readApiPort(env),
    settings: settingsFromEnv(env),
    logger,
  };

  await runService(logger, async (onStop) => {
    const api = await startApi(options);
    onStop(() => api.close());
    logger.info({ url: api.url }, 'api listening');
  });
}
