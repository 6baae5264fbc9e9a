import type { AddressInfo } from 'node:net';
import { SECOND, type SettingsInput, fieldError, messageOf } from '@tickwright/core';
import { createEngine } from '@tickwright/engine';
import type { FastifyInstance } from 'fastify';
import { type Logger, pino } from 'pino';
import { createGate } from './access/gate.ts';
import { buildServer } from './server.ts';
import { signingKeyOf } from './webhook/signatures.ts';
import { type WebhookSourceConfig, loadWebhookSources } from './webhook/sources.ts';

export interface ApiOptions {
  /** A `redis://` or `rediss://` URL. */
  redis: string;
  /** At least 16 characters, and the same on every API node. */
  adminKey: string;
  /** Any of them may sign a webhook: one, or two during a rotation. Without one the webhook answers 503. */
  webhookSecrets?: readonly string[];
  /** Each is served at `POST /webhooks/<name>`. */
  webhookSources?: Record<string, WebhookSourceConfig>;
  /** Default 127.0.0.1. */
  host?: string;
  /** Default 7420; 0 picks a free one. */
  port?: number;
  settings?: SettingsInput;
  logger?: Logger;
}

export interface Api {
  url: string;
  /** Lets requests in progress finish and ends activity streams. May be called twice. */
  close(): Promise<void>;
}

export async function startApi(options: ApiOptions): Promise<Api> {
  const { redis, adminKey, host = '127.0.0.1', port = 7420, settings, logger = pino() } = options;
  const engine = createEngine({ redis, settings, logger });
  try {
    const gate = await createGate(engine, adminKey, logger);
    const signingKeys = (options.webhookSecrets ?? []).map((secret) =>
      signingKeyOf(secret, 'webhookSecrets'),
    );
    const webhookSources = loadWebhookSources(options.webhookSources ?? {});
    await engine.start({ waitMs: engine.settings.lease });
    const server = buildServer({ engine, gate, logger, signingKeys, webhookSources });
    await server.ready();
    const url = await listen(server, host, port);
    // The default names the default port, where a link to this API would lead nowhere.
    if (settings?.publicUrl === undefined)
      engine.settings.publicUrl = url.replace(/\/\/(0\.0\.0\.0|\[::])/, '//127.0.0.1');
    let closed: Promise<void> | undefined;
    return { url, close: () => (closed ??= closeServer(server).finally(() => engine.close())) };
  } catch (error) {
    await engine.close();
    throw error;
  }
}

async function listen(server: FastifyInstance, host: string, port: number): Promise<string> {
  try {
    await server.listen({ host, port });
  } catch (error) {
    const message = `cannot listen on ${host}:${port} (${messageOf(error)}); choose another host or port`;
    throw fieldError('invalid_request', 'port', message);
  }
  const address = server.server.address() as AddressInfo;
  return `http://${host.includes(':') ? `[${host}]` : host}:${address.port}`;
}

const GRACE = 5 * SECOND;
const SWEEP_INTERVAL = 50;

/** Node closes only the connections that are idle at the start; the others would stay for their keep-alive time. */
async function closeServer(server: FastifyInstance): Promise<void> {
  const deadline = performance.now() + GRACE;
  const sweeper = setInterval(() => {
    if (performance.now() < deadline) server.server.closeIdleConnections();
    else server.server.closeAllConnections();
  }, SWEEP_INTERVAL);
  try {
    await server.close();
  } finally {
    clearInterval(sweeper);
  }
}
