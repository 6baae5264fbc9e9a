import type { Caller, Settings, TickwrightFor, WebhookReceipt } from '@tickwright/core';
import { ALERT_POOL, areAlertsOn, endSession, hasSessionEnded } from '@tickwright/state';
import { type LinkHolder, holderOfLink } from './operations/access/approval-links.ts';
import { authenticate } from './operations/access/keys.ts';
import { acceptWebhook } from './operations/events.ts';
import { type Operator, operateOn, surfaceFor } from './operations/operator.ts';
import { type WorkDescription, describeWork } from './operations/overview/describe-work.ts';
import type { BullQueue } from './queues/bull-queues.ts';
import { RedisStore, type StoreOptions } from './store/redis-store.ts';
import type { TimeShare } from './store/time-share.ts';
import { scrapeStore } from './telemetry/store-metrics.ts';

export type EngineOptions = StoreOptions;

/** The client's methods with no API process, as an admin. */
export type Engine<Config = unknown> = TickwrightFor<Config> & EngineServices;

/** What a server needs to offer those methods to others. */
interface EngineServices extends Operator {
  readonly settings: Settings;
  /** Shares this process's event loop among owners. A server parses their requests in it. */
  readonly timeShare: TimeShare;
  /** Checks Redis and the store. Optional: the first call does it too. `waitMs` rides out an outage. */
  start(options?: { waitMs?: number }): Promise<void>;
  ping(): Promise<void>;
  /** The store's metrics and this process's, in Prometheus's text format. It also answers while Redis is away. */
  metrics(): Promise<string>;
  /** The caller that a stored API key stands for. */
  authenticate(secret: string): Promise<Caller | undefined>;
  /** Remembers for so long, on every node, that a server's session has been signed out of. */
  endSession(id: string, millis: number): Promise<void>;
  hasSessionEnded(id: string): Promise<boolean>;
  /** Whom the token of an approval link stands for. */
  holderOfLink(token: string): Promise<LinkHolder | undefined>;
  /** Sends the event in a webhook's body, once per key. Check its signature first: it may name any owner. */
  acceptWebhook(body: unknown, idempotencyKey?: string, keyAgeMs?: number): Promise<WebhookReceipt>;
  /** Every BullMQ queue, for bull-board. The list grows when a pool appears. */
  queues(): Promise<BullQueue[]>;
  /** The name and the owner behind an id in a job. */
  describeWork(id: string): Promise<WorkDescription | undefined>;
}

export function createEngine<Config = unknown>(options: EngineOptions): Engine<Config>;
export function createEngine(options: EngineOptions): Engine {
  const store = new RedisStore(options, 'prompt');
  const { catalogue, withStore, ...operator } = operateOn(store);
  return {
    ...surfaceFor(operator, { role: 'admin' }),
    ...operator,
    settings: store.settings,
    timeShare: store.timeShare,
    start: ({ waitMs } = {}) => withStore(() => Promise.resolve(), waitMs),
    ping: () => withStore(async () => void (await store.readClock())),
    metrics: () => scrapeStore(store, catalogue),
    authenticate: (secret) => withStore(() => authenticate(store, secret)),
    endSession: (id, millis) => withStore(() => store.commit(endSession, 0, { id, millis })),
    hasSessionEnded: (id) => withStore(() => store.view(0, (reader) => hasSessionEnded(reader, id))),
    holderOfLink: (token) => withStore(() => holderOfLink(store, token)),
    acceptWebhook: (body, key, keyAge) => withStore(() => acceptWebhook(store, body, key, keyAge)),
    describeWork: (id) => withStore(() => describeWork(store, id)),
    queues: () =>
      withStore(async () => {
        const [pools, hasAlerts] = await Promise.all([catalogue.pools(), store.view(0, areAlertsOn)]);
        const lanes = store.lanesOf(hasAlerts ? [...pools, ALERT_POOL] : pools);
        return lanes.flatMap((lane) => [store.queues.get('runs', lane), store.queues.get('ticks', lane)]);
      }),
  };
}
