import { setTimeout as sleep } from 'node:timers/promises';
import { hasFailedStatus, partitionOfId } from '@tickwright/state';
import {
  DelayedError,
  type Job,
  type Processor,
  UnrecoverableError,
  Worker,
  type WorkerOptions,
} from 'bullmq';
import { z } from 'zod';
import type { Connection } from '../store/connection.ts';
import type { Store } from '../store/store.ts';
import type { AnswerWakeUp, Delivery, Report, WorkConsumer } from './queues.ts';

export const PAUSE_AFTER_ERROR = 250;

const WORK_ID = /^((task|run|rewake|alert)_[0-9a-f]{13}|limit_[\w-]{22})_(0|[1-9]\d{0,2})$/;

// Any BullMQ client can add a job, with any data.
const workSchema = z.object({
  subjects: z.array(z.string().regex(WORK_ID)).min(1),
  turn: z.int().default(0),
});
const wakeUpSchema = z.object({ due: z.int().min(0).optional(), timetable: z.string().optional() });

/** BullMQ's worker, fitted for a Redis that may be away or full. */
export class Consumer extends Worker<unknown> {
  readonly #store: Store;
  readonly #redis: Connection;

  constructor(
    store: Store,
    redis: Connection,
    name: string,
    processor: Processor<unknown> | null,
    options: WorkerOptions,
  ) {
    super(name, processor, options);
    this.#store = store;
    this.#redis = redis;
    this.on('error', (error) => this.#reportAndPause(error));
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

  async abort(): Promise<void> {
    await this.pause(true);
    await this.lockManager.close();
    await this.backend.close(true);
  }

  /** Without this, the other workers would sleep on for their whole `drainDelay`. */
  async wakePeer(): Promise<void> {
    await this.#redis.zadd(this.toKey('marker'), 0, '0').catch((error: unknown) => {
      this.#store.reportTrouble(
        'other workers could not be woken; they will look for work by themselves',
        error,
      );
    });
  }

  /** BullMQ retries at once when Redis is full, thousands of times a second, unless it is paused. */
  #reportAndPause(error: Error): void {
    if (this.closing) return;
    this.#store.reportTrouble('a queue cannot be read', error);
    if (!this.isRunning() || this.isPaused()) return;
    void this.pause(true);
    setTimeout(() => {
      if (!this.closing) void this.resume();
    }, PAUSE_AFTER_ERROR).unref();
  }
}

export function wakeUpProcessor(answer: AnswerWakeUp): Processor<unknown> {
  return async (job, token) => {
    const { data } = wakeUpSchema.safeParse(job.data);
    if (!data) throw new UnrecoverableError('Tickwright did not add this job');
    const wait = await answer({ due: data.due ?? job.opts.prevMillis ?? 0, timetable: data.timetable });
    if (wait === undefined) return;
    await job.moveToDelayed(Date.now() + wait, token);
    throw new DelayedError();
  };
}

function hasFailed({ outcome }: Report): boolean {
  return hasFailedStatus(outcome);
}

/** Files the job where an operator looks for failures. Each line starts with a run's id, which bull-board links. */
function failureOf(reports: Report[]): Error {
  const lines = reports
    .filter(hasFailed)
    .map(({ run, owner, outcome }) => `${run} of ${owner} ended as ${outcome}`);
  const error = new UnrecoverableError(lines.join('\n'));
  error.stack = error.message;
  return error;
}

/** It fetches by hand, because BullMQ's own limit counts jobs and ours counts runs. */
export function consumeWork(consumer: Consumer, store: Store): WorkConsumer {
  /** The tokens of the jobs in hand. */
  const inHand = new Map<Job<unknown>, string>();
  void consumer.startStalledCheckTimer();

  async function fetch(block: boolean): Promise<Delivery | undefined> {
    const token = store.newToken();
    const job = (await consumer.getNextJob(token, { block })) as Job<unknown> | undefined;
    if (!job) return undefined;
    const { data } = workSchema.safeParse(job.data);
    if (!data || data.subjects.some((id) => partitionOfId(id) >= store.partitions)) {
      await job.moveToFailed(
        new UnrecoverableError('Tickwright did not add this job; to start a task, use run now'),
        token,
        false,
      );
      return undefined;
    }
    inHand.set(job, token);
    const complete = (reports: Report[]): Promise<unknown> =>
      (reports.some(hasFailed)
        ? job.moveToFailed(failureOf(reports), token, false)
        : job.moveToCompleted(reports, token, false)
      ).finally(() => inHand.delete(job));
    return { id: job.id ?? '', workIds: data.subjects, priority: data.turn, complete };
  }

  return {
    next: (block) =>
      fetch(block).catch((error: unknown) => {
        consumer.emit('error', error as Error);
        return sleep(PAUSE_AFTER_ERROR, undefined, { ref: false });
      }),
    async renew() {
      const ids = [...inHand.keys()].map((job) => job.id ?? '');
      if (ids.length > 0) await consumer.extendJobLocks(ids, [...inHand.values()], store.settings.lease);
    },
    // A pause would leave the wait for a job standing. The jobs in hand use the store's connection, which stays open.
    close: () => consumer.close(true),
    wakePeer: () => consumer.wakePeer(),
  };
}
