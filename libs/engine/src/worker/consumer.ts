import { type Processor, Worker, type WorkerOptions } from 'bullmq';
import type { Lane } from '../delivery/queues.ts';
import { reconcileInterval } from '../delivery/reconcile.ts';
import type { Store } from '../store/store.ts';

export const PAUSE_AFTER_ERROR = 250;

/** BullMQ's worker, fitted for a Redis that may be away. */
export class Consumer<Data> extends Worker<Data> {
  constructor(name: string, processor: Processor<Data> | null, options: WorkerOptions) {
    super(name, processor, options);
    // In an outage BullMQ reopens its blocking connection even after a close, and the process would never end.
    this.backend.blockingClient?.then(
      (client) =>
        client.on('connecting', () => {
          if (this.closing) client.disconnect();
        }),
      () => undefined,
    );
  }

  /** No longer than `drainDelay`, so that a longer silence means a dead connection. */
  override get maximumBlockTimeout(): number {
    return this.opts.drainDelay ?? super.maximumBlockTimeout;
  }

  /** Ends its timers and its connection, also behind a `close()` that is waiting for Redis. */
  async abort(): Promise<void> {
    await this.pause(true);
    await this.lockManager.close();
    await this.backend.close(true);
  }
}

export function consumerOptions(store: Store, lane: Lane): WorkerOptions {
  const interval = reconcileInterval(store);
  return {
    ...store.queues.optionsFor(lane),
    // Unless BullMQ knows the version, it rounds each wait for a delayed job up to a whole second.
    skipVersionCheck: false,
    lockDuration: store.settings.lease,
    stalledInterval: interval,
    // A job is only a hint, so it may come back any number of times.
    maxStalledCount: Number.MAX_SAFE_INTEGER,
    // Also the longest that a wake-up lost in a reconnect goes unnoticed.
    drainDelay: interval / 1000,
    runRetryDelay: PAUSE_AFTER_ERROR,
  };
}

/**
 * Only one worker hears of each job, a delayed one included. One that has stopped waiting calls this,
 * or the others would sleep on for their whole `drainDelay`.
 */
export async function passOnWakeUp<Data>(store: Store, consumer: Consumer<Data>): Promise<void> {
  await store.redis.zadd(consumer.toKey('marker'), 0, '0').catch((error: unknown) => {
    store.reportTrouble('other workers could not be woken; they will look for work by themselves', error);
  });
}

/** BullMQ retries at once when Redis is full, thousands of times a second, unless it is paused. */
export function reportAndPause<Data>(store: Store, worker: Consumer<Data>): Consumer<Data> {
  return worker.on('error', (error) => {
    if (worker.closing) return;
    store.reportTrouble('a queue cannot be read', error);
    if (!worker.isRunning() || worker.isPaused()) return;
    void worker.pause(true);
    setTimeout(() => {
      if (!worker.closing) void worker.resume();
    }, PAUSE_AFTER_ERROR).unref();
  });
}
