import { endsWithin } from '@tickwright/runtime';
import { completeJob } from '@tickwright/state';
import type { Delivery, Lane, Report, WorkConsumer } from '../queues/queues.ts';
import type { Store } from '../store/store.ts';
import type { ActiveLeases, HeldWork } from './active-leases.ts';
import type { Slots } from './slots.ts';
import type { WorkerContext } from './worker-context.ts';

/** How long the rest of a batch waits for a slot before it goes back for another worker. */
const SLOT_PATIENCE = 100;
/**
 * One batch at a time would leave the worker and Redis each waiting for the other in a storm. More than two only queue
 * at Redis, while their runs weigh on the garbage collector.
 */
const FETCHES_AT_ONCE = 2;
/** The longest pause after a batch, for each of its runs. A backlog that some owner keeps up thus starves nobody. */
const PAUSE_PER_RUN = 0.5;

/** Takes the lease on whatever this id needs done. Resolves to undefined when it needs nothing from this worker. */
export type Claim = (workId: string) => Promise<HeldWork | undefined>;

interface Started {
  /** Not the work itself, or a job would keep its ended runs in memory until its last one ends. */
  claims: Promise<'taken' | 'not needed' | 'failed'>[];
  reports: Promise<Report>[];
}

const verdictOf = (work: HeldWork | undefined): 'taken' | 'not needed' => (work ? 'taken' : 'not needed');
const failedClaim = (): 'failed' => 'failed';

/** Consumes a lane's runs queue, as far as the worker has free slots. */
export class Intake {
  readonly #store: Store;
  readonly #leases: ActiveLeases;
  readonly lane: Lane;
  readonly #slots: Slots;
  readonly #claim: Claim;
  readonly #consumer: WorkConsumer;
  readonly #fetching: Promise<void>;
  readonly #active = new Set<Promise<unknown>>();
  #isStopping = false;

  constructor({ store, leases }: WorkerContext, lane: Lane, slots: Slots, claim: Claim) {
    this.#store = store;
    this.#leases = leases;
    this.lane = lane;
    this.#slots = slots;
    this.#claim = claim;
    this.#consumer = store.queues.consumeWork(lane);
    this.#fetching = this.#fetchJobs();
  }

  renewLocks(): Promise<void> {
    return this.#consumer.renew();
  }

  get isStopping(): boolean {
    return this.#isStopping;
  }

  /** Claims work that no job carries. Resolves to how much it got, which goes on behind it. */
  async takeUp(workIds: string[]): Promise<number> {
    const started = this.#start(workIds);
    const done = started.then(({ reports }) => Promise.all(reports)).finally(() => this.#active.delete(done));
    this.#active.add(done);
    const claims = await Promise.all((await started).claims);
    return claims.filter((claim) => claim === 'taken').length;
  }

  /** Stops fetching, and resolves when the jobs in hand are done. */
  async drain(): Promise<void> {
    this.#isStopping = true;
    await this.#consumer.close();
    // A fetch that was on its way may still bring a job, to be handed back.
    await this.#fetching;
    await Promise.all([this.#consumer.wakePeer(), ...this.#active]);
  }

  async #fetchJobs(): Promise<void> {
    let batchSize = 0;
    while (!this.#isStopping) {
      if (!(await this.#slots.hasRoomWithin(SLOT_PATIENCE))) continue;
      // Each partition's intake sees the same free slots.
      const room = (this.#slots.size - this.#slots.taken) / this.#store.partitions;
      const wanted = batchSize > 1 ? Math.min(FETCHES_AT_ONCE, Math.floor(room / batchSize)) : 1;
      const others = Array.from({ length: wanted - 1 }, () => this.#fetchOne(false));
      batchSize = Math.min(...(await Promise.all([...others, this.#fetchOne(true)])));
      await this.#letBacklogClear((batchSize - 1) * Math.max(1, wanted) * PAUSE_PER_RUN);
    }
  }

  /** Runs that would only wait here weigh on the garbage collector, and in the queue a peer may take them. */
  #letBacklogClear(patience: number): Promise<boolean> | undefined {
    const caughtUp = patience > 0 ? this.#store.untilCaughtUp(this.lane.partition) : undefined;
    return caughtUp && endsWithin(patience, caughtUp, (delay, fire) => this.#store.timers.start(delay, fire));
  }

  /** Resolves to how many of the job's ids got a slot. Their work goes on behind it. */
  async #fetchOne(block: boolean): Promise<number> {
    const job = await this.#consumer.next(block);
    if (!job) return 0;
    const started = this.#start(job.workIds);
    const done = this.#complete(job, started)
      .catch((error: unknown) => {
        if (!this.#isStopping) this.#store.reportTrouble('a job could not be completed', error);
      })
      .finally(() => this.#active.delete(done));
    this.#active.add(done);
    return (await started).claims.length;
  }

  async #start(workIds: string[]): Promise<Started> {
    const started: Started = { claims: [], reports: [] };
    const { claims, reports } = started;
    while (
      claims.length < workIds.length &&
      (await this.#slots.hasRoomWithin(SLOT_PATIENCE)) &&
      !this.#isStopping
    ) {
      const granted = this.#slots.take(workIds.length - claims.length);
      for (const id of workIds.slice(claims.length, claims.length + granted)) {
        const claim = this.#claim(id);
        claims.push(claim.then(verdictOf, failedClaim));
        reports.push(this.#perform(id, claim));
      }
    }
    return started;
  }

  async #perform(subject: string, claim: Promise<HeldWork | undefined>): Promise<Report> {
    try {
      const work = await claim;
      return work ? await this.#leases.perform(work) : { subject, outcome: 'nothing to run' };
    } catch (error) {
      this.#store.reportTrouble('work could not be claimed; it will be delivered again', error);
      return { subject, outcome: 'not claimed' };
    } finally {
      this.#slots.release();
    }
  }

  async #complete(job: Delivery, started: Promise<Started>): Promise<void> {
    const { claims, reports } = await started;
    const { partition, pool } = this.lane;
    const rest = job.workIds.slice(claims.length);
    // After a failed claim the outbox entry stays, so this job is added again.
    if (!(await Promise.all(claims)).includes('failed')) {
      await this.#store
        .commit(completeJob, partition, { pool, id: job.id, priority: job.priority, workIds: rest })
        .catch((error: unknown) => {
          if (!this.#isStopping) this.#store.reportTrouble('a job could not be completed', error);
        });
    }
    await job.complete([
      ...(await Promise.all(reports)),
      ...rest.map((subject) => ({ subject, outcome: 'handed back' })),
    ]);
  }
}
