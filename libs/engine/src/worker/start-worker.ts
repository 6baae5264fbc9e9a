import { parseInput, poolSchema } from '@tickwright/core';
import { type Config, type Plugin, Runtimes, endsWithin } from '@tickwright/runtime';
import { z } from 'zod';
import { alertIntakes, alertLanes, dropOrphanedAlerts, keepAlertsOn } from '../alerts/alert-lanes.ts';
import { type AlertOptions, Receiver } from '../alerts/receiver.ts';
import { expireActivity, expireFinishedJobs } from '../activity/retention.ts';
import {
  expireHistory,
  offerTakeovers,
  readdLostJobs,
  rearmOverdueTimetables,
  reconcileInterval,
} from '../delivery/reconcile.ts';
import { spreadStalledEvents } from '../events/spread-event.ts';
import { Catalogue } from '../fleet/catalogue.ts';
import { Presence } from '../fleet/presence.ts';
import { RedisExecutionGuard } from '../guard/execution-guard.ts';
import { createHookServices, watchHooksFiles } from '../hooks/worker-hooks.ts';
import { removeLeavers, reviewLimits } from '../limits/review.ts';
import { expireEnvelopesAndEvents } from '../rewakes/retention.ts';
import { KEY_NAMES } from '../store/keys.ts';
import { checkServers, noticeLoss, waitUntilOpen } from '../store/open-store.ts';
import { Store, type StoreOptions } from '../store/store.ts';
import { flushSpans } from '../telemetry/run-trace.ts';
import { WorkerMetrics } from '../telemetry/worker-metrics.ts';
import { startAnnouncer } from './announcer.ts';
import { listenForBells } from './bell.ts';
import { claimSubject } from './claim.ts';
import { passOnWakeUp } from './consumer.ts';
import type { Crew } from './crew.ts';
import { Duties } from './duties.ts';
import { Holdings } from './holdings.ts';
import { Intake } from './intake.ts';
import { RunAccess } from './run-access.ts';
import { Slots } from './slots.ts';
import { startWorkerPlugins } from './worker-plugins.ts';

/** How long the last writes may take once the grace is over. */
const LAST_WRITES = 2000;
/** A sweep that is cut short leaves its jobs to the next reconciler, but one that Redis holds up may never end. */
const SWEEP_PATIENCE = 10_000;
/** Enough for a child process that has to be killed. */
const PLUGIN_PATIENCE = 5000;

export interface WorkerOptions extends StoreOptions {
  config: Config;
  /** Runs at once. Default 1,000. */
  concurrency?: number;
  /** Default: the pools of the config's runtimes. */
  pools?: string[];
  plugins?: readonly Plugin[];
  /** Switches alerts on for the whole store. */
  alerts?: AlertOptions;
}

export interface Worker {
  readonly id: string;
  isReady(): boolean;
  /** Its own metrics, in Prometheus's text format. */
  metrics(): Promise<string>;
  /** Stops fetching, lets current steps end within the grace, and hands its runs back. */
  close(): Promise<void>;
}

const optionsSchema = z.object({
  concurrency: z.int().min(1).default(1000),
  pools: z.array(poolSchema).optional(),
});

/** Resolves once the worker's runtimes are in the catalogue. It waits for Redis for as long as that takes. */
export async function startWorker(options: WorkerOptions): Promise<Worker> {
  const runtimes = new Runtimes(options.config);
  const { concurrency, pools } = parseInput(optionsSchema, options);
  const served = [...new Set(pools?.length ? pools : runtimes.all.map(({ info }) => info.pool))];
  const receiver = options.alerts && new Receiver(options.alerts);
  const store = new Store(options, 'patient');
  try {
    await waitUntilOpen(store, Infinity);
    const access = new RunAccess({ ...options, logger: store.log });
    return await work(store, access, runtimes, served, new Slots(concurrency), receiver, options.plugins);
  } catch (error) {
    await store.close();
    throw error;
  }
}

async function work(
  store: Store,
  access: RunAccess,
  runtimes: Runtimes,
  pools: string[],
  slots: Slots,
  receiver: Receiver | undefined,
  plugins: readonly Plugin[] = [],
): Promise<Worker> {
  const presence = new Presence(store);
  const holdings = new Holdings(store);
  const catalogue = new Catalogue(store);
  const crew: Crew = {
    id: presence.id,
    store,
    access,
    runtimes,
    holdings,
    catalogue,
    hookServices: createHookServices(store, catalogue),
    metrics: new WorkerMetrics(),
    guard: new RedisExecutionGuard(store, runtimes),
  };
  if (receiver) await keepAlertsOn(store);
  const running = await startWorkerPlugins(crew, plugins);
  const announcer = startAnnouncer(crew, presence, () => ({
    pools,
    concurrency: slots.size,
    running: slots.taken,
  }));
  await announcer.announce().catch(async (error: unknown) => {
    await running.close();
    throw error;
  });

  const cancellations = store.connect('patient').on('message', (channel: string, id: string) => {
    if (channel.endsWith(KEY_NAMES.wakeUps)) holdings.wake(id);
    else holdings.cancel(id);
  });
  await cancellations
    .subscribe(
      ...store
        .allPartitions()
        .flatMap((partition) => [store.keys(partition).cancellations, store.keys(partition).wakeUps]),
    )
    .catch((error: unknown) => {
      store.reportTrouble('cancellations cannot be heard at once, only at the next write or renewal', error);
    });

  const lanes = store.allPartitions().flatMap((partition) => pools.map((pool) => ({ partition, pool })));
  const intakes = lanes.map(
    (lane) => new Intake(store, lane, slots, (subject) => claimSubject(crew, subject)),
  );
  if (receiver) {
    lanes.push(...alertLanes(store));
    intakes.push(...alertIntakes(crew, receiver));
  }
  const bells = lanes.map((lane) => listenForBells(store, lane));

  const renewals = new Duties(store.reportTrouble);
  renewals.every(store.settings.lease / 3, 'renewing leases', () =>
    Promise.all([holdings.renewAll(), ...intakes.map((intake) => intake.renewLocks())]),
  );

  const duties = new Duties(store.reportTrouble);
  const sweeps = new Duties(store.reportTrouble);
  const interval = reconcileInterval(store);
  duties.every(interval, 'the heartbeat', announcer.announce);
  duties.every(interval, 'keeping alerts', () => (receiver ? keepAlertsOn : dropOrphanedAlerts)(store));
  // A failover can bring a primary with other settings.
  duties.every(store.settings.lease, "checking Redis's settings", () => checkServers(store));
  // A subscriber sends nothing by itself, so it would not notice a silent connection.
  duties.every(interval, 'listening for cancellations', () => cancellations.ping());
  for (const lane of lanes) {
    sweeps.every(interval, 'sweeping overdue ticks', () => rearmOverdueTimetables(store, lane));
    duties.every(interval, 're-adding lost jobs', () => readdLostJobs(store, lane));
    duties.every(interval, 'expiring finished jobs', () => expireFinishedJobs(store, lane));
  }
  for (const partition of store.allPartitions()) {
    if (partition > 0) duties.every(interval, 'checking for lost data', () => noticeLoss(store, partition));
    duties.every(interval, 'offering takeovers', () => offerTakeovers(store, partition));
    duties.every(interval, 'reviewing limits', () => reviewLimits(store, runtimes, partition));
    duties.every(interval, 'clearing the lines of limits', () => removeLeavers(store, partition));
    duties.every(interval, 'applying retention', () => expireHistory(store, partition));
    duties.every(interval, 'expiring envelopes and events', () => expireEnvelopesAndEvents(store, partition));
    duties.every(interval, 'expiring activity', () => expireActivity(store, partition));
    duties.every(interval, 'handing out events', () => spreadStalledEvents(store, partition));
  }

  const stopWatchingHooks = watchHooksFiles(crew);

  const close = async (): Promise<void> => {
    stopWatchingHooks();
    duties.stop();
    sweeps.stop();
    announcer.stop();
    holdings.stopAll('draining');
    const drained = Promise.allSettled([
      ...bells.map((bell) => bell.close().then(() => passOnWakeUp(store, bell))),
      ...intakes.map((intake) => intake.drain()),
      endsWithin(Math.min(SWEEP_PATIENCE, store.settings.shutdownGrace), sweeps.endOfPasses()),
    ]);
    if (!(await endsWithin(store.settings.shutdownGrace, drained))) holdings.stopAll('abandoned');
    await endsWithin(
      LAST_WRITES,
      drained.then(() => Promise.allSettled([store.endOfFollowUps(), presence.leave()])),
    );
    renewals.stop();
    holdings.stopAll('lost');
    cancellations.disconnect();
    await endsWithin(PLUGIN_PATIENCE, Promise.allSettled([running.close(), flushSpans()]));
    await endsWithin(LAST_WRITES, Promise.allSettled(bells.map((bell) => bell.abort())));
    await access.close();
    await store.close();
  };
  let closing: Promise<void> | undefined;
  return {
    id: presence.id,
    isReady: () => !closing && store.redis.status === 'ready',
    metrics: () => crew.metrics.scrape(store.redis.status === 'ready', slots),
    close: () => (closing ??= close()),
  };
}
