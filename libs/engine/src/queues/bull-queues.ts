import { SECOND, parseTimetable } from '@tickwright/core';
import { type Job, type JobData, type WorkJob, comingTimer } from '@tickwright/state';
import { Queue, type WorkerOptions } from 'bullmq';
import type { Connection } from '../store/connection.ts';
import type { Store } from '../store/store.ts';
import { Consumer, PAUSE_AFTER_ERROR, consumeWork, wakeUpProcessor } from './consumer.ts';
import {
  type AnswerWakeUp,
  type Lane,
  type QueueKind,
  type Queues,
  type WakeUp,
  type WakeUpConsumer,
  type WorkConsumer,
  maintenanceInterval,
  queueName,
} from './queues.ts';

export type BullQueue = Queue;

/** How many finished jobs stay visible in bull-board. */
const RECENT_JOBS = 200;

/** BullMQ's own cron code can fire twice in a repeated hour, so it never reads a pattern. */
function repeatStrategy(after: number, { pattern }: { pattern?: string }): number | undefined {
  try {
    return parseTimetable(pattern ?? '').next(after);
  } catch {
    // The sweep reports a zone that this Node.js lacks, and a peer that has it arms the timetable again.
    return undefined;
  }
}

/** The BullMQ queues of a store. */
export class BullQueues implements Queues {
  readonly #store: Store;
  readonly #redis: Connection;
  readonly #open = new Map<string, Queue>();

  constructor(store: Store, redis: Connection) {
    this.#store = store;
    this.#redis = redis;
  }

  get(kind: QueueKind, lane: Lane): Queue {
    const name = queueName(kind, lane);
    let queue = this.#open.get(name);
    if (!queue) {
      queue = new Queue(name, {
        ...this.#optionsFor(lane),
        skipVersionCheck: true,
        skipWaitingForReady: true,
        // Return values are copied into this stream, which nothing of ours reads.
        streams: { events: { maxLen: 100 } },
      });
      // The shared connection reports its own errors.
      queue.on('error', () => undefined);
      this.#open.set(name, queue);
    }
    return queue;
  }

  async add(partition: number, jobs: readonly Job[]): Promise<void> {
    // All timers of one instant share a wake-up job, which is named after the first of them.
    const distinct = new Map(
      jobs
        .flatMap((job) => this.#shared(job))
        .reverse()
        .map((job) => ['workId' in job ? `${job.kind} ${job.pool} ${job.due}` : job, job]),
    );
    const outcomes = await Promise.allSettled(
      [...distinct.values()].reverse().map((job) => this.#addOne({ partition, pool: job.pool }, job)),
    );
    const failure = outcomes.find((outcome) => outcome.status === 'rejected');
    if (failure)
      this.#store.reportTrouble('a job could not be queued; the reconciler will try again', failure.reason);
  }

  consumeWork(lane: Lane): WorkConsumer {
    return consumeWork(
      new Consumer(this.#store, this.#redis, queueName('runs', lane), null, this.#consumerOptions(lane)),
      this.#store,
    );
  }

  consumeWakeUps(lane: Lane, answer: AnswerWakeUp): WakeUpConsumer {
    const consumer = new Consumer(
      this.#store,
      this.#redis,
      queueName('ticks', lane),
      wakeUpProcessor(answer),
      this.#consumerOptions(lane),
    );
    return { close: () => consumer.close().then(() => consumer.wakePeer()), abort: () => consumer.abort() };
  }

  async isArmed(lane: Lane, timetable: string): Promise<boolean> {
    const ticks = this.get('ticks', lane);
    const next = (await ticks.getJobScheduler(timetable))?.next;
    return next !== undefined && (await ticks.getJob(`repeat:${timetable}:${next}`)) !== undefined;
  }

  async isOnItsWay(lane: Lane, id: string): Promise<boolean> {
    const runs = this.get('runs', lane);
    // Not getJobState, which reads whole lists: in a backlog that would cost the square of its length.
    const [[addedAt, endedAt], delayedUntil] = await Promise.all([
      this.#redis.hmget(runs.toKey(id), 'timestamp', 'finishedOn'),
      this.#redis.zscore(runs.toKey('delayed'), id),
    ]);
    // BullMQ counts a delay on the clock of whoever added the job, which may be far ahead of Redis's.
    if (addedAt && !endedAt && delayedUntil === null) return true;
    // An id cannot be added again while its job is kept.
    await runs.remove(id);
    return false;
  }

  isPaused(kind: QueueKind, lane: Lane): Promise<boolean> {
    return this.get(kind, lane).isPaused();
  }

  countWaiting(lane: Lane): Promise<number> {
    return this.get('runs', lane).getJobCountByTypes('waiting', 'prioritized');
  }

  dropWaiting(lane: Lane): Promise<void> {
    return this.get('runs', lane).drain(true);
  }

  /** A finished job's report names owners, and BullMQ drops old jobs only when another one finishes. */
  async dropFinished(lane: Lane, age: number): Promise<void> {
    const queue = this.get('runs', lane);
    await Promise.all([
      queue.clean(age, 0, 'completed'),
      queue.clean(age, 0, 'failed'),
      this.#redis.xtrim(queue.toKey('events'), 'MINID', Math.max(0, this.#store.now() - age)),
    ]);
  }

  async close(): Promise<void> {
    await Promise.allSettled([...this.#open.values()].map((queue) => queue.close()));
  }

  #optionsFor({ partition }: Lane): {
    connection: Connection;
    prefix: string;
    settings: { repeatStrategy: typeof repeatStrategy };
  } {
    return {
      connection: this.#redis,
      prefix: this.#store.keys(partition).queues,
      settings: { repeatStrategy },
    };
  }

  /** The version check stays on: unless BullMQ knows the version, it rounds each wait for a delayed job up to a second. */
  #consumerOptions(lane: Lane): WorkerOptions {
    const { settings } = this.#store;
    return {
      ...this.#optionsFor(lane),
      lockDuration: settings.lease,
      stalledInterval: maintenanceInterval(settings),
      // A job is only a hint, so it may come back any number of times.
      maxStalledCount: Number.MAX_SAFE_INTEGER,
      // Also the longest that a wake-up lost in a reconnect goes unnoticed.
      drainDelay: maintenanceInterval(settings) / 1000,
      runRetryDelay: PAUSE_AFTER_ERROR,
    };
  }

  /**
   * Each sweep adds a job for the next timer within a lease, and sweeps come more often than that. So a later timer
   * needs no job, and a nearer one only a sweep that comes after it was stored: the one at its whole second.
   */
  #shared(job: Job): Job[] {
    if (job.kind !== 'set-timer' || !job.sharesJob) return [job];
    const [now, second] = [this.#store.now(), job.due - (job.due % SECOND)];
    if (job.due > now + this.#store.settings.lease) return [];
    return [second > now + SECOND ? { ...job, due: second } : job];
  }

  #addOne(lane: Lane, job: Job): Promise<unknown> {
    switch (job.kind) {
      case 'work':
        return this.#addWork(lane, job);
      case 'set-timer':
        return this.#addWakeUp(lane, job.workId, job.due);
      case 'clear-timer':
        return this.#removeWakeUp(lane, job.due);
      case 'arm':
        return this.#arm(lane, job.timetable, job.due);
      case 'disarm':
        return this.#disarm(lane, job.timetable);
    }
  }

  #addWork(lane: Lane, { id, workIds, priority, delay }: WorkJob): Promise<unknown> {
    const name = workIds.length === 1 ? workIds.join() : `batch of ${workIds.length}`;
    const options = { jobId: id, priority, delay, removeOnComplete: RECENT_JOBS, removeOnFail: RECENT_JOBS };
    return this.get('runs', lane).add(name, { subjects: workIds, turn: priority } satisfies JobData, options);
  }

  #addWakeUp(lane: Lane, name: string, due: number): Promise<unknown> {
    // BullMQ counts the delay from the timestamp, which it would otherwise take later.
    const timestamp = Date.now();
    return this.get('ticks', lane).add(name, { due } satisfies WakeUp, {
      jobId: `timer-${due}`,
      timestamp,
      delay: Math.max(0, due + this.#store.clockSkew - timestamp),
      removeOnComplete: true,
      removeOnFail: true,
    });
  }

  async #removeWakeUp(lane: Lane, due: number): Promise<void> {
    const coming = (): Promise<[workId: string, due: number] | undefined> =>
      this.#store.view(lane.partition, (reader) => comingTimer(reader, lane.pool, due));
    if ((await coming())?.[1] === due) return;
    await this.get('ticks', lane).remove(`timer-${due}`);
    // A timer may have been set for that instant meanwhile, and a later one may have counted on this job's sweep.
    const timer = await coming();
    if (timer) await this.#addWakeUp(lane, ...timer);
  }

  async #arm(lane: Lane, timetable: string, due: number): Promise<void> {
    const template = {
      name: timetable,
      data: { timetable },
      opts: { removeOnComplete: true, removeOnFail: true },
    };
    await this.get('ticks', lane).upsertJobScheduler(timetable, { pattern: timetable }, template);
    // BullMQ starts from this host's present, which may already be past the first tick.
    if (due <= Date.now()) await this.#addWakeUp(lane, timetable, due);
  }

  async #disarm(lane: Lane, timetable: string): Promise<void> {
    const nextTick = (): Promise<number | undefined> =>
      this.#store.view(lane.partition, (reader) =>
        reader.score(reader.keys.timetables + lane.pool, timetable),
      );
    if ((await nextTick()) !== undefined) return;
    await this.get('ticks', lane).removeJobScheduler(timetable);
    // A task may have joined between the check and the removal.
    const due = await nextTick();
    if (due !== undefined) await this.#arm(lane, timetable, due);
  }
}
