import { parseTimetable } from '@tickwright/core';
import { Queue, type QueueOptions } from 'bullmq';
import type { Store } from '../store/store.ts';

/** A partition's share of one pool's work. */
export interface Lane {
  partition: number;
  pool: string;
}

/** An outbox entry, and the job on the runs queue that carries it. */
export interface OutboxJob {
  kind: 'job';
  pool: string;
  id: string;
  subjects: string[];
  turn: number;
  delay?: number;
}

interface TimerEffect {
  kind: 'set-timer' | 'clear-timer';
  pool: string;
  subject: string;
  due: number;
}

type TimetableEffect = { pool: string; timetable: string } & (
  { kind: 'arm'; due: number } | { kind: 'disarm' }
);

/** What a script asks of BullMQ once its own writes are stored. */
export type Effect = OutboxJob | TimerEffect | TimetableEffect;

export type RunJobData = Pick<OutboxJob, 'subjects' | 'turn'>;
export interface BellData {
  due?: number;
  timetable?: string;
}

export type QueueKind = 'runs' | 'ticks';

/** How many finished jobs stay visible in bull-board. */
const RECENT_JOBS = 200;

export function queueName(kind: QueueKind, { partition, pool }: Lane): string {
  return partition === 0 ? `${pool}.${kind}` : `${pool}.${kind}.${partition}`;
}

/** BullMQ's own cron code can fire twice in a repeated hour, so it never reads a pattern. */
function repeatStrategy(after: number, { pattern }: { pattern?: string }): number | undefined {
  try {
    return parseTimetable(pattern ?? '').next(after);
  } catch {
    // The sweep reports a zone that this Node.js lacks, and a peer that has it arms the timetable again.
    return undefined;
  }
}

/** The BullMQ queues of a store, and every write to them. */
export class Queues {
  readonly #store: Store;
  readonly #open = new Map<string, Queue>();

  constructor(store: Store) {
    this.#store = store;
  }

  optionsFor({ partition }: Lane): Pick<QueueOptions, 'connection' | 'prefix' | 'skipVersionCheck'> & {
    settings: { repeatStrategy: typeof repeatStrategy };
  } {
    const prefix = this.#store.keys(partition).queues;
    return { connection: this.#store.redis, prefix, skipVersionCheck: true, settings: { repeatStrategy } };
  }

  get(kind: QueueKind, lane: Lane): Queue {
    const name = queueName(kind, lane);
    let queue = this.#open.get(name);
    if (!queue) {
      queue = new Queue(name, {
        ...this.optionsFor(lane),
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

  /** Never throws: the records are stored, and the reconciler makes up for whatever fails here. */
  async apply(partition: number, effects: readonly Effect[]): Promise<void> {
    const outcomes = await Promise.allSettled(
      effects.map((effect) => this.#applyOne({ partition, pool: effect.pool }, effect)),
    );
    const failure = outcomes.find((outcome) => outcome.status === 'rejected');
    if (failure)
      this.#store.reportTrouble('a job could not be queued; the reconciler will try again', failure.reason);
  }

  #applyOne(lane: Lane, effect: Effect): Promise<unknown> {
    switch (effect.kind) {
      case 'job':
        return this.#addRunJob(lane, effect);
      case 'set-timer':
        return this.#addBell(lane, effect.subject, effect.due);
      case 'clear-timer':
        return this.#removeBell(lane, effect.due);
      case 'arm':
        return this.#arm(lane, effect.timetable, effect.due);
      case 'disarm':
        return this.#disarm(lane, effect.timetable);
    }
  }

  #addRunJob(lane: Lane, { id, subjects, turn, delay }: OutboxJob): Promise<unknown> {
    const name = subjects.length === 1 ? subjects.join() : `batch of ${subjects.length}`;
    return this.get('runs', lane).add(name, { subjects, turn } satisfies RunJobData, {
      jobId: id,
      priority: turn,
      delay,
      removeOnComplete: RECENT_JOBS,
      removeOnFail: RECENT_JOBS,
    });
  }

  /** All timers of one instant share a bell, which is named after the first of them. */
  #addBell(lane: Lane, subject: string, due: number): Promise<unknown> {
    // BullMQ counts the delay from the timestamp, which it would otherwise take later.
    const timestamp = Date.now();
    return this.get('ticks', lane).add(subject, { due } satisfies BellData, {
      jobId: `timer-${due}`,
      timestamp,
      delay: Math.max(0, this.#store.clock.toLocal(due) - timestamp),
      removeOnComplete: true,
      removeOnFail: true,
    });
  }

  async #removeBell(lane: Lane, due: number): Promise<void> {
    await this.get('ticks', lane).remove(`timer-${due}`);
    // Another timer may have been set for that instant meanwhile.
    const timers = this.#store.keys(lane.partition).timers + lane.pool;
    const [subject] = await this.#store.redis.zrangebyscore(timers, due, due, 'LIMIT', 0, 1);
    if (subject) await this.#addBell(lane, subject, due);
  }

  async #arm(lane: Lane, timetable: string, due: number): Promise<void> {
    const opts = { removeOnComplete: true, removeOnFail: true };
    const template = { name: timetable, data: { timetable } satisfies BellData, opts };
    await this.get('ticks', lane).upsertJobScheduler(timetable, { pattern: timetable }, template);
    // BullMQ starts from this host's present, which may already be past the first tick.
    if (due <= Date.now()) await this.#addBell(lane, timetable, due);
  }

  async #disarm(lane: Lane, timetable: string): Promise<void> {
    const nextTick = (): Promise<string | null> =>
      this.#store.redis.zscore(this.#store.keys(lane.partition).timetables + lane.pool, timetable);
    if ((await nextTick()) !== null) return;
    await this.get('ticks', lane).removeJobScheduler(timetable);
    // A task may have joined between the check and the removal.
    const due = await nextTick();
    if (due !== null) await this.#arm(lane, timetable, Number(due));
  }

  async close(): Promise<void> {
    await Promise.allSettled([...this.#open.values()].map((queue) => queue.close()));
  }
}
