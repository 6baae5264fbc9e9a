import {
  type Call,
  type Caller,
  type Follow,
  type Settings,
  type Tickwright,
  TickwrightError,
  type WebhookReceipt,
  checkStepCount,
  fieldError,
  nameSchema,
  parseInput,
} from '@tickwright/core';
import type { Queue } from 'bullmq';
import { surfaceFor } from './access/caller-surface.ts';
import { authenticate } from './access/keys-record.ts';
import { ActivityFeed } from './activity/feed.ts';
import { alertLanesInUse } from './alerts/alert-lanes.ts';
import { acceptWebhook } from './events/send-event.ts';
import { Catalogue } from './fleet/catalogue.ts';
import type { Request } from './handler.ts';
import { handlers } from './handlers.ts';
import { digestOf } from './store/ids.ts';
import { waitUntilOpen } from './store/open-store.ts';
import { explainOutage } from './store/outage.ts';
import { type Idempotency, Store, type StoreOptions } from './store/store.ts';
import { scrapeStore } from './telemetry/store-metrics.ts';

export type EngineOptions = StoreOptions;

/** The client's methods with no API process, as an admin. The rest is what a server needs to offer them to others. */
export interface Engine extends Tickwright {
  readonly settings: Settings;
  /** Checks Redis and the store. Optional: the first call does it too. `waitMs` rides out an outage. */
  start(options?: { waitMs?: number }): Promise<void>;
  close(): Promise<void>;
  ping(): Promise<void>;
  /** The store's metrics and this process's, in Prometheus's text format. It also answers while Redis is away. */
  metrics(): Promise<string>;
  call(call: Call, caller: Caller): Promise<unknown>;
  followAs(caller: Caller): Follow;
  /** The caller that a stored API key stands for. */
  authenticate(secret: string): Promise<Caller | undefined>;
  /** Sends the event in a webhook's body, once per key. Check its signature first: it may name any owner. */
  acceptWebhook(body: unknown, idempotencyKey?: string): Promise<WebhookReceipt>;
  /** Every BullMQ queue, for bull-board. The list grows when a pool appears. */
  queues(): Promise<Queue[]>;
}

type AnyHandler = (request: Request, ...args: unknown[]) => Promise<unknown>;

const idempotencyKeySchema = nameSchema(255);

export function createEngine(options: EngineOptions): Engine {
  const store = new Store(options, 'prompt');
  const catalogue = new Catalogue(store);
  const feed = new ActivityFeed(store);
  let closing: Promise<void> | undefined;

  async function withStore<Result>(work: () => Promise<Result>, patience?: number): Promise<Result> {
    if (closing) throw new TickwrightError('unavailable', 'the engine is closed');
    try {
      await (patience ? waitUntilOpen(store, patience) : store.ready());
      return await work();
    } catch (error) {
      throw explainOutage(error);
    }
  }

  async function call(request: Call, caller: Caller): Promise<unknown> {
    const { operation, params } = request;
    if (!operation.roles.includes(caller.role)) {
      throw new TickwrightError(
        'forbidden',
        `${operation.group}.${operation.name} takes a key with role ${operation.roles.join(' or ')}`,
      );
    }
    checkStepCount(request.input, store.settings);
    const input = parseInput(operation.input, request.input);
    const handler = (handlers[operation.group] as unknown as Record<string, AnyHandler>)[
      operation.name
    ] as AnyHandler;
    const once = idempotencyOf(request, caller);
    return withStore(() => handler({ store, catalogue, caller, once }, ...params, input));
  }

  const followAs =
    (caller: Caller): Follow =>
    (listener, followOptions) =>
      withStore(() => feed.followAs(caller)(listener, followOptions));

  return {
    ...surfaceFor({ call, followAs }, { role: 'admin' }),
    settings: store.settings,
    call,
    followAs,
    start: ({ waitMs } = {}) => withStore(() => Promise.resolve(), waitMs),
    close: () => {
      feed.close();
      return (closing ??= store.endOfFollowUps().then(() => store.close()));
    },
    ping: () => withStore(async () => void (await store.readClock())),
    metrics: () => scrapeStore(store, catalogue),
    authenticate: (secret) => withStore(() => authenticate(store, secret)),
    acceptWebhook: (body, key) => withStore(() => acceptWebhook(store, body, key)),
    queues: () =>
      withStore(async () => {
        const lanes = (await catalogue.pools()).flatMap((pool) =>
          store.allPartitions().map((partition) => ({ partition, pool })),
        );
        lanes.push(...(await alertLanesInUse(store)));
        return lanes.flatMap((lane) => [store.queues.get('runs', lane), store.queues.get('ticks', lane)]);
      }),
  };
}

/** Scoped to the API key, the owner and the route, so that no caller can replay another's result. */
function idempotencyOf(
  { operation, params, input, idempotencyKey }: Call,
  caller: Caller,
): Idempotency | undefined {
  if (idempotencyKey === undefined || operation.method !== 'POST') return undefined;
  if (!idempotencyKeySchema.safeParse(idempotencyKey).success) {
    throw fieldError(
      'invalid_request',
      'Idempotency-Key',
      'takes 1 to 255 characters, with no control characters',
    );
  }
  return {
    key: digestOf(JSON.stringify([caller.keyId, caller.owner, operation.path, params, idempotencyKey])),
    fingerprint: fingerprintOf(input),
  };
}

function fingerprintOf(input: unknown): string {
  try {
    return digestOf(JSON.stringify(input));
  } catch {
    // Input that JSON cannot carry is refused by the operation's own checks, which name the field.
    return '';
  }
}
