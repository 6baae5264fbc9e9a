import type { Engine } from '@tickwright/engine';
import type { Logger } from 'pino';
import type { Gate } from './access/gate.ts';
import type { SigningKey } from './webhook/signatures.ts';
import type { WebhookSource } from './webhook/sources.ts';

/** What each group of routes is given. */
export interface Services {
  engine: Engine;
  gate: Gate;
  logger: Logger;
  signingKeys: readonly SigningKey[];
  webhookSources: ReadonlyMap<string, WebhookSource>;
}
