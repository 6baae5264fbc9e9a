import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { startApi } from '@tickwright/api';
import { createClient } from '@tickwright/client';
import { settingsFromEnv } from '@tickwright/core';
import type { Config } from '@tickwright/runtime';
import { loadConfig, runWorker } from '@tickwright/worker';
import type { Logger } from 'pino';
import pretty from 'pino-pretty';
import { visible } from '../output/visible.ts';
import type { Env } from '../read-variable.ts';
import { LOOPBACK, readAlerts, readApiPort, readSecret, readWebhookSecrets } from '../service/environment.ts';
import { createLogger } from '../service/logger.ts';
import { readRedisUrl } from '../service/redis-url.ts';
import { type OnStop, runService } from '../service/run-service.ts';
import { readWebhookSources } from '../service/webhook-sources.ts';
import { CONFIG_FILES } from './config-files.ts';
import { startDevRedis } from './dev-redis.ts';
import { readTaskFile, registerAndRun } from './first-run.ts';
import { KEY_FILE, announceDev } from './running-dev.ts';
import { createStateFolder, initState, statePath } from './state-folder.ts';

export interface DevFlags {
  config?: string;
  task?: string;
}

async function superviseRedis(logger: Logger, onStop: OnStop): Promise<string> {
  const redis = await startDevRedis();
  let isWanted = true;
  onStop(() => {
    isWanted = false;
    return redis.stop();
  });
  void redis.exited.then(() => {
    if (!isWanted) return;
    logger.fatal('the local Redis has ended; start "tickwright dev" again');
    process.exit(1);
  });
  return redis.url;
}

function welcome(url: string, isKeyGiven: boolean): string[] {
  const keyFile = statePath(KEY_FILE);
  return [
    'Tickwright is running. Ctrl-C stops it.',
    `  API        ${url}`,
    `  Console    ${url}/console`,
    `  Dashboard  ${url}/admin/queues`,
    `  Sign in    with ${isKeyGiven ? 'your TICKWRIGHT_ADMIN_KEY' : `the key that "cat ${keyFile}" prints`}`,
  ];
}

export async function serveDev(flags: DevFlags, env: Env): Promise<void> {
  const settings = settingsFromEnv(env);
  const alerts = readAlerts(env);
  const port = readApiPort(env);
  const givenRedis = readRedisUrl(env);
  const givenKey = readSecret(env, 'TICKWRIGHT_ADMIN_KEY');
  const webhookSecrets = readWebhookSecrets(env);
  const webhookSources = await readWebhookSources(env);
  const task = flags.task === undefined ? undefined : await readTaskFile(flags.task);
  const logger = createLogger(
    env,
    givenRedis,
    pretty({ sync: true, singleLine: true, ignore: 'pid,hostname' }),
  );

  await runService(logger, async (onStop) => {
    const config = await loadDevConfig(flags.config, logger);
    createStateFolder();
    const adminKey = givenKey ?? initState(KEY_FILE, randomBytes(24).toString('hex'));
    const redis = givenRedis ?? (await superviseRedis(logger, onStop));
    const api = await startApi({
      redis,
      adminKey,
      webhookSecrets,
      webhookSources,
      host: LOOPBACK,
      port,
      settings,
      logger,
    });
    onStop(() => api.close());
    onStop(await runWorker({ redis, config, settings: { publicUrl: api.url, ...settings }, alerts, logger }));
    onStop(announceDev(api.url, givenKey === undefined));

    const report = task
      ? [...(await registerAndRun(createClient({ url: api.url, key: adminKey }), task)), '']
      : [];
    console.log(['', ...report, ...welcome(api.url, givenKey !== undefined), ''].map(visible).join('\n'));
  });
}

const demoConfig: Config = {
  runtimes: [
    {
      id: 'agent:demo',
      tools: { echo: { description: 'Returns its input', idempotent: true, run: (input: unknown) => input } },
    },
  ],
};

async function loadDevConfig(flag: string | undefined, logger: Logger): Promise<Config> {
  const file = flag ?? CONFIG_FILES.find((name) => existsSync(name));
  if (file !== undefined) return loadConfig(file);
  logger.warn(
    'no --config and no tickwright.config.ts here, so the only tool is "echo" of agent:demo; "tickwright init" writes one',
  );
  return demoConfig;
}
