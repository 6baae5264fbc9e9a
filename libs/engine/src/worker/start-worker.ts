import { type Cause, type Tickwright, parseInput, poolSchema } from '@tickwright/core';
import { type Config, type Plugin, Runtimes, endsWithin } from '@tickwright/runtime';
import { ALERT_POOL, KEY_NAMES, kindOf, refreshLimit } from '@tickwright/state';
import { z } from 'zod';
import { Catalogue } from '../operations/catalogue.ts';
import { changeLimit, removeCancelledWaiters } from '../operations/limits.ts';
import { type Operator, operateOn, surfaceFor } from '../operations/operator.ts';
import { maintenanceInterval } from '../queues/queues.ts';
import { checkServers, noticeLoss, waitUntilOpen } from '../store/open-store.ts';
import { RedisStore, type StoreOptions } from '../store/redis-store.ts';
import type { RetryMode, Store } from '../store/store.ts';
import { flushSpans } from '../telemetry/run-trace.ts';
import { WorkerMetrics } from '../telemetry/worker-metrics.ts';
import { ActiveLeases, type HeldWork } from './active-leases.ts';
import { type AlertOptions, Receiver } from './alert-receiver.ts';
import { RedisExecutionGuard } from './execution-guard.ts';
import { alertIntakes, dropAlertsIfOff, switchAlertsOn } from './held-alert.ts';
import { HeldFire } from './held-fire.ts';
import { HeldRun } from './held-run.ts';
import { Intake } from './intake.ts';
import { Loops } from './loops.ts';
import {
  applyRetention,
  continueStalledFanOuts,
  giveUpOnDeadHolders,
  leaderLock,
  moveToNewPools,
  readdLostJobs,
  rearmOverdueTimetables,
} from './maintenance.ts';
import { Presence } from './presence.ts';
import { reviewLimits } from './review-limits.ts';
import { Shares } from './shares.ts';
import { Slots } from './slots.ts';
import { listenForWakeUps } from './sweep.ts';
import { takeUpDeferredRuns } from './take-up-deferred.ts';
import type { WorkerContext } from './worker-context.ts';
import { createHookServices, watchHooksFiles } from './worker-hooks.ts';
import { startWorkerPlugins } from './worker-plugins.ts';

/** How long a stopping worker with no call in progress waits for Redis. */
const STORE_PATIENCE = 25_000;
/** How long the last writes may take once the grace is over. */
const LAST_WRITES = 2000;
/** A sweep that is cut short leaves its jobs to the next pass, but one that Redis holds up may never end. */
const SWEEP_PATIENCE = 10_000;
/** Enough for a child process that has to be killed. */
const PLUGIN_PATIENCE = 5000;
/** How soon an idle worker finds the runs that a peer had no room for. */
const DEFERRED_POLL = 1000;

export interface WorkOptions {
  config: Config;
  /** Runs at once. Default 1,000. */
  concurrency?: number;
  /** Default: the pools of the config's runtimes. */
  pools?: string[];
  plugins?: readonly Plugin[];
  /** Switches alerts on for the whole store. */
  alerts?: AlertOptions;
}

export type WorkerOptions = StoreOptions & WorkOptions;

export interface Worker {
  readonly id: string;
  isReady(): boolean;
  /** Its own metrics, in Prometheus's text format. */
  metrics(): Promise<string>;
  /** Stops fetching, lets each call in progress reach its end or its timeout, and hands its runs back. */
  close(): Promise<void>;
}

const optionsSchema = z.object({
  concurrency: z.int().min(1).default(1000),
  pools: z.array(poolSchema).optional(),
});

/** Resolves once the worker's runtimes are in the catalogue. It waits for Redis for as long as that takes. */
export function startWorker(options: WorkerOptions): Promise<Worker> {
  return startWorkerOn(
    (retryMode, logger = options.logger) => new RedisStore({ ...options, logger }, retryMode),
    options,
  );
}

/** A worker opens a patient store for itself. Its tools get a prompt one, since their calls must fail in an outage. */
export async function startWorkerOn(
  open: (retryMode: RetryMode, logger?: Store['log']) => Store,
  options: WorkOptions,
  { watchesFiles = true } = {},
): Promise<Worker> {
  const runtimes = new Runtimes(options.config);
  const { concurrency, pools } = parseInput(optionsSchema, options);
  const served = [...new Set(pools?.length ? pools : runtimes.all.map(({ info }) => info.pool))];
  const receiver = options.alerts && new Receiver(options.alerts);
  const store = open('patient');
  let toolsEngine: Operator | undefined;
  let isClosed = false;
  const tickwrightFor = (owner: string, runtimeId: string, cause?: Cause): Tickwright => {
    if (isClosed) throw new Error('the worker has stopped');
    toolsEngine ??= operateOn(open('prompt', store.log));
    return surfaceFor(toolsEngine, { role: 'owner', owner, runtimes: [runtimeId], cause });
  };
  const closeStores = async (): Promise<void> => {
    isClosed = true;
    await toolsEngine?.close();
    await store.close();
  };

  try {
    for (const runtime of runtimes.all) runtime.checkRoutines(store.settings);
    await waitUntilOpen(store, Infinity);
    const catalogue = new Catalogue(store);
    const slots = new Slots(concurrency, store.timers);
    const worker: WorkerContext = {
      id: `worker_${store.newToken()}`,
      store,
      catalogue,
      runtimes,
      tickwrightFor,
      guard: new RedisExecutionGuard(store, runtimes),
      leases: new ActiveLeases(store),
      shares: new Shares(slots, store.settings, store.timers),
      hookServices: createHookServices(store, catalogue),
      metrics: new WorkerMetrics(),
    };
    const stop = await work(worker, {
      pools: served,
      slots,
      receiver,
      plugins: options.plugins ?? [],
      watchesFiles,
    });
    let closing: Promise<void> | undefined;
    return {
      id: worker.id,
      isReady: () => !closing && store.isConnected,
      metrics: () => worker.metrics.scrape(store, slots),
      close: () => (closing ??= stop().then(closeStores)),
    };
  } catch (error) {
    await closeStores();
    throw error;
  }
}

async function claimWork(worker: WorkerContext, id: string): Promise<HeldWork | undefined> {
  const kind = kindOf(id);
  if (kind === 'rewake') return HeldFire.claim(worker, id);
  if (kind === 'limit') return changeLimit(worker.store, refreshLimit, { limit: id }).then(() => undefined);
  // An alert's id in a pool of runs was put there by hand.
  if (kind === 'alert') return undefined;
  const lease = await (kind === 'task' ? worker.guard.tryBegin(id, Infinity) : worker.guard.tryContinue(id));
  return lease && new HeldRun(worker, lease);
}

interface Setup {
  pools: string[];
  slots: Slots;
  receiver: Receiver | undefined;
  plugins: readonly Plugin[];
  watchesFiles: boolean;
}

/** Starts all that a worker does, and returns the way to stop it. */
async function work(
  worker: WorkerContext,
  { pools, slots, receiver, plugins, watchesFiles }: Setup,
): Promise<() => Promise<void>> {
  const { store, leases } = worker;
  const { settings, timers } = store;
  if (receiver) await switchAlertsOn(store);
  const running = await startWorkerPlugins(worker, plugins);
  const presence = new Presence(worker, () => ({ pools, concurrency: slots.size, running: slots.taken }));
  await presence.announce().catch(async (error: unknown) => {
    await running.close();
    throw error;
  });

  const channels = store
    .allPartitions()
    .flatMap((partition) => [store.keys(partition).cancellations, store.keys(partition).wakeUps]);
  const listener = await store.listen(channels, (channel, id) =>
    channel.endsWith(KEY_NAMES.wakeUps) ? leases.wake(id) : leases.cancel(id),
  );
  const intakes = store
    .lanesOf(pools)
    .map((lane) => new Intake(worker, lane, slots, (id) => claimWork(worker, id)));
  const takeUpDeferred = takeUpDeferredRuns(worker, [...intakes]);
  if (receiver) intakes.push(...alertIntakes(worker, receiver));
  const lanes = store.lanesOf(receiver ? [...pools, ALERT_POOL] : pools);
  const wakeUps = lanes.map((lane) => listenForWakeUps(store, lane));

  const [renewals, sweeps, maintenance] = [new Loops(store), new Loops(store), new Loops(store)];
  const interval = maintenanceInterval(settings);
  const stopWatchingStalls = store.watchForStalls?.();
  const retention = leaderLock(store, 'retention');
  renewals.every(settings.lease / 3, 'renewing leases', () =>
    Promise.all([leases.renewAll(), ...intakes.map((intake) => intake.renewLocks())]),
  );
  renewals.every(interval, 'the heartbeat', presence.announce);
  maintenance.every(Math.min(interval, DEFERRED_POLL), 'taking up deferred runs', takeUpDeferred);
  maintenance.every(interval, 'keeping alerts', () => (receiver ? switchAlertsOn : dropAlertsIfOff)(store));
  // A failover can bring a primary with other settings.
  maintenance.every(settings.lease, "checking Redis's settings", () => checkServers(store));
  maintenance.every(interval, 'listening for cancellations', () => listener.check());
  maintenance.every(interval, 'applying retention', async () => {
    await retention.hold();
    if (retention.isHeld())
      await Promise.all(store.allPartitions().map((partition) => applyRetention(store, partition)));
  });
  for (const lane of lanes) {
    sweeps.every(interval, 'sweeping overdue ticks', () => rearmOverdueTimetables(store, lane));
    maintenance.every(interval, 're-adding lost jobs', () => readdLostJobs(store, lane));
    maintenance.every(interval, 'expiring finished jobs', () =>
      store.queues.dropFinished(lane, settings.activityAge),
    );
  }
  for (const partition of store.allPartitions()) {
    if (partition > 0)
      maintenance.every(interval, 'checking for lost data', () => noticeLoss(store, partition));
    maintenance.every(interval, 'following pools', async () => {
      if (retention.isHeld()) await moveToNewPools(worker, partition);
    });
    maintenance.every(interval, 'offering takeovers', () => giveUpOnDeadHolders(store, partition));
    maintenance.every(interval, 'reviewing limits', () => reviewLimits(store, worker.runtimes, partition));
    maintenance.every(interval, 'clearing wait queues', () => removeCancelledWaiters(store, partition));
    maintenance.every(interval, 'handing out events', () => continueStalledFanOuts(store, partition));
  }
  const stopWatchingHooks = watchesFiles ? watchHooksFiles(worker) : undefined;

  const within = (patience: number, ...work: Promise<unknown>[]): Promise<boolean> =>
    endsWithin(patience, Promise.allSettled(work), (delay, fire) => timers.start(delay, fire));
  const endsInTime = async (drained: Promise<unknown>): Promise<boolean> => {
    const deadline = timers.elapsed() + settings.shutdownGrace;
    for (;;) {
      // A call that has only just ended still needs its outcome stored.
      const wasCalling = leases.isAnyCalling();
      if (await within(Math.min(STORE_PATIENCE, deadline - timers.elapsed()), drained)) return true;
      if (timers.elapsed() >= deadline || !(wasCalling || leases.isAnyCalling())) return false;
      store.log.info('still waiting for calls in progress');
    }
  };
  return async () => {
    stopWatchingHooks?.();
    maintenance.stop();
    sweeps.stop();
    presence.stop();
    leases.stopAll('draining');
    const drained = Promise.allSettled([
      ...wakeUps.map((consumer) => consumer.close()),
      ...intakes.map((intake) => intake.drain()),
      within(Math.min(SWEEP_PATIENCE, settings.shutdownGrace), sweeps.endOfPasses()),
    ]);
    if (!(await endsInTime(drained))) leases.stopAll('abandoned');
    await within(
      LAST_WRITES,
      drained.then(() => Promise.allSettled([store.endOfFollowUps(), presence.leave(), retention.leave()])),
    );
    renewals.stop();
    stopWatchingStalls?.();
    leases.stopAll('lost');
    listener.close();
    await within(PLUGIN_PATIENCE, running.close(), flushSpans());
    await within(LAST_WRITES, ...wakeUps.map((consumer) => consumer.abort()));
  };
}
