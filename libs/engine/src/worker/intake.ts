import { setTimeout as sleep } from 'node:timers/promises';
import { isJsonObject } from '@tickwright/core';
import { type Job, UnrecoverableError } from 'bullmq';
import { type Lane, type RunJobData, queueName } from '../delivery/queues.ts';
import { partitionOfId } from '../store/ids.ts';
import { defineScript } from '../store/script.ts';
import type { Store } from '../store/store.ts';
import { Consumer, PAUSE_AFTER_ERROR, consumerOptions, passOnWakeUp, reportAndPause } from './consumer.ts';
import type { Slots } from './slots.ts';

/** How long the rest of a batch waits for a slot before it goes back for another worker. */
const SLOT_PATIENCE = 100;

/**
 * In a storm, with room for them. One batch at a time would leave the worker and Redis each waiting for the other.
 * More only queue at Redis, while their runs weigh on the garbage collector.
 */
const FETCHES_AT_ONCE = 2;

const WORK_ID = /^((task|run|rewake|alert)_[0-9a-f]{13}|limit_[\w-]{22})_(0|[1-9]\d{0,2})$/;

/** Shown with the job in bull-board. */
export interface Report {
  subject: string;
  owner?: string;
  run?: string;
  outcome: string;
}

/** Work that this worker holds the lease for. It never rejects. */
export type Claimed = () => Promise<Report>;

/** Resolves to undefined when the subject needs nothing from this worker. */
export type Claim = (subject: string) => Promise<Claimed | undefined>;

const settleScript = defineScript<{ pool: string; id: string; turn: number; rest?: string[] }, 'settled'>(
  'settle-job',
);

/** Consumes a lane's runs queue. It fetches by hand, because BullMQ's own limit counts jobs and ours counts runs. */
export class Intake {
  readonly #store: Store;
  readonly #lane: Lane;
  readonly #slots: Slots;
  readonly #claim: Claim;
  readonly #consumer: Consumer<RunJobData>;
  readonly #fetching: Promise<void>;
  readonly #active = new Map<Job<RunJobData>, Promise<void>>();
  #isStopping = false;

  constructor(store: Store, lane: Lane, slots: Slots, claim: Claim) {
    this.#store = store;
    this.#lane = lane;
    this.#slots = slots;
    this.#claim = claim;
    this.#consumer = reportAndPause(
      store,
      new Consumer<RunJobData>(queueName('runs', lane), null, consumerOptions(store, lane)),
    );
    void this.#consumer.startStalledCheckTimer();
    this.#fetching = this.#fetchJobs();
  }

  async renewLocks(): Promise<void> {
    const jobs = [...this.#active.keys()];
    if (jobs.length === 0) return;
    await this.#consumer.extendJobLocks(
      jobs.map((job) => job.id ?? ''),
      jobs.map((job) => job.token ?? ''),
      this.#store.settings.lease,
    );
  }

  /** Stops fetching, and resolves when the jobs in hand are done. */
  async drain(): Promise<void> {
    this.#isStopping = true;
    // A pause would leave the wait for a job standing. The jobs in hand use the store's connection, which stays open.
    await this.#consumer.close(true);
    // A fetch that was on its way may still bring a job, to be handed back.
    await this.#fetching;
    await Promise.all([passOnWakeUp(this.#store, this.#consumer), ...this.#active.values()]);
  }

  async #fetchJobs(): Promise<void> {
    let batchSize = 0;
    while (!this.#isStopping) {
      try {
        if (!(await this.#slots.hasRoomWithin(SLOT_PATIENCE))) continue;
        // Each partition's intake sees the same free slots.
        const room = (this.#slots.size - this.#slots.taken) / this.#store.partitions;
        const wanted = batchSize > 1 ? Math.min(FETCHES_AT_ONCE, Math.floor(room / batchSize)) : 1;
        const others = Array.from({ length: wanted - 1 }, () => this.#fetchOne(false));
        batchSize = Math.min(...(await Promise.all([...others, this.#fetchOne(true)])));
      } catch (error) {
        this.#consumer.emit('error', error as Error);
        await sleep(PAUSE_AFTER_ERROR, undefined, { ref: false });
      }
    }
  }

  /** Returns how many of the job's subjects got a slot. */
  async #fetchOne(block: boolean): Promise<number> {
    const job = (await this.#consumer.getNextJob(this.#store.newToken(), { block })) as
      Job<RunJobData> | undefined;
    if (job && isOurs(job, this.#store.partitions)) return (await this.#take(job)).claims.length;
    if (job) await refuse(job);
    return 0;
  }

  /** Resolves once the job's subjects have slots or are to go back; their runs go on behind it. */
  #take(job: Job<RunJobData>): Promise<Started> {
    const started = this.#start(job.data.subjects);
    const done = this.#complete(job, started)
      .catch((error: unknown) => {
        if (!this.#isStopping) this.#store.reportTrouble('a job could not be completed', error);
      })
      .finally(() => this.#active.delete(job));
    this.#active.set(job, done);
    return started;
  }

  async #start(subjects: string[]): Promise<Started> {
    const started: Started = { claims: [], reports: [] };
    const { claims, reports } = started;
    while (
      claims.length < subjects.length &&
      (await this.#slots.hasRoomWithin(SLOT_PATIENCE)) &&
      !this.#isStopping
    ) {
      const granted = this.#slots.take(subjects.length - claims.length);
      for (const subject of subjects.slice(claims.length, claims.length + granted)) {
        const claim = this.#claim(subject);
        claims.push(claim);
        reports.push(this.#perform(subject, claim));
      }
    }
    return started;
  }

  async #perform(subject: string, claim: Promise<Claimed | undefined>): Promise<Report> {
    try {
      const claimed = await claim;
      return claimed ? await claimed() : { subject, outcome: 'nothing to run' };
    } catch (error) {
      this.#store.reportTrouble('work could not be claimed; it will be delivered again', error);
      return { subject, outcome: 'not claimed' };
    } finally {
      this.#slots.release();
    }
  }

  async #complete(job: Job<RunJobData>, started: Promise<Started>): Promise<void> {
    const { id = '', token = '', data } = job;
    const { claims, reports } = await started;
    const rest = data.subjects.slice(claims.length);
    // After a failed claim the outbox entry stays, so the reconciler adds this job again.
    if ((await Promise.allSettled(claims)).every(({ status }) => status === 'fulfilled')) {
      const item = { pool: this.#lane.pool, id, turn: data.turn, rest: rest.length > 0 ? rest : undefined };
      await this.#store.run(settleScript, this.#lane.partition, item);
    }
    const handedBack = rest.map((subject) => ({ subject, outcome: 'handed back' }));
    await job.moveToCompleted([...(await Promise.all(reports)), ...handedBack], token, false);
  }
}

interface Started {
  claims: Promise<unknown>[];
  reports: Promise<Report>[];
}

/** bull-board lets an admin add a job with any data. */
function isOurs({ data }: Job<unknown>, partitions: number): boolean {
  if (!isJsonObject(data) || !(data.turn === undefined || Number.isSafeInteger(data.turn))) return false;
  const { subjects } = data;
  const isWorkId = (id: unknown): boolean =>
    typeof id === 'string' && WORK_ID.test(id) && partitionOfId(id) < partitions;
  return Array.isArray(subjects) && subjects.length > 0 && subjects.every(isWorkId);
}

function refuse(job: Job): Promise<unknown> {
  const error = new UnrecoverableError('Tickwright did not add this job; to start a task, use run now');
  return job.moveToFailed(error, job.token ?? '', false);
}
