import { type TickPlan, jitterOffset, nextTick, planTicks } from '@tickwright/core';
import {
  type EndStatus,
  type Runtimes,
  type StepPath,
  type StepChanges,
  type StepRecord,
  UNTIL_WOKEN,
  opensWithCall,
} from '@tickwright/runtime';
import { type RunExtra, readOpenRun } from '../runs/run-record.ts';
import { encodeChanges, encodeStep } from '../runs/step-codec.ts';
import { partitionOfId } from '../store/ids.ts';
import { defineScript } from '../store/script.ts';
import { Store, type StoreOptions } from '../store/store.ts';
import { untilSettled } from '../store/until-settled.ts';
import { type Definition, decodeDefinition } from '../tasks/definition-codec.ts';
import { type StoredTask, readTask } from '../tasks/task-record.ts';
import { type Lease, type Standing, leaseEnd, renewLease } from './lease.ts';

/** Hands out the lease that a worker needs to execute a task. */
export interface ScheduledExecutionGuard<Held extends Lease = Lease> {
  /** Answers the task's due ticks up to `tick`. Of all callers on all nodes, at most one gets a lease for a tick. */
  tryBegin(taskId: string, tick: number | Date): Promise<Held | undefined>;
  renew(lease: Held): Promise<Standing>;
  /** Ends the run. Returns false, and changes nothing, if another holder has replaced this one. */
  release(lease: Held, ending?: Ending): Promise<boolean>;
}

export interface Ending {
  status: EndStatus;
  changes?: StepChanges;
  extra?: RunExtra;
}

/** A lease, with all that its holder needs to execute the run. */
export interface RunLease extends Lease {
  readonly task: StoredTask;
  /** The runtime and the definition that the run began with. */
  readonly runtimeId: string;
  readonly definition: Definition;
  readonly tick: number;
  readonly records: Map<StepPath, StepRecord>;
  readonly markedByClaim?: StepPath;
  /** The claim of its tick began it, with no wait between. */
  readonly isFromTick?: true;
  readonly takeovers: number;
  readonly isCancelled: boolean;
  /** Its owner has a `concurrency`, so it needs a permit first. */
  readonly isOwnerLimited: boolean;
}

type Claimed = string | { id: string; isOwnerLimited: true };

function readClaim(claimed: Claimed): { id: string; isOwnerLimited: boolean } {
  return typeof claimed === 'string' ? { id: claimed, isOwnerLimited: false } : claimed;
}

interface TickClaim extends Omit<TickPlan, 'watermark' | 'isLast'> {
  task: string;
  revision: number;
  from: number;
  to: number;
  nextDue?: number;
  isLast?: true;
  jitter?: number;
  steps: number;
  token: string;
  firstStep?: string;
}

interface Write {
  id: string;
  token: string;
  changes: string[];
}

const claimTickScript = defineScript<TickClaim, Claimed>('claim-tick', { admitsWork: true });
const claimRunScript = defineScript<{ id: string; token: string }, Claimed>('claim-run');
const checkpointScript = defineScript<Write, Standing>('checkpoint');
const parkScript = defineScript<
  Write & { due?: number; reason: string; limits?: string },
  'WAITING' | 'CANCELLED' | 'lost'
>('park-run');
const finishScript = defineScript<Write & Omit<Ending, 'changes'>, EndStatus | 'lost'>('finish-run');

/** The guard on Redis: `SET NX PX` for the lease, a watermark for ticks already answered, a token on every write. */
export class RedisExecutionGuard implements ScheduledExecutionGuard<RunLease> {
  readonly #store: Store;
  readonly #ownsStore: boolean;
  readonly #runtimes: Runtimes | undefined;

  constructor(source: StoreOptions | Store, runtimes?: Runtimes) {
    this.#runtimes = runtimes;
    this.#ownsStore = !(source instanceof Store);
    this.#store = source instanceof Store ? source : new Store(source, 'patient');
  }

  async tryBegin(taskId: string, tick: number | Date): Promise<RunLease | undefined> {
    if (this.#ownsStore) await this.#store.ready();
    if (this.#ownsStore && !this.#store.holds('task', taskId)) return undefined;
    return (await untilSettled('task', () => this.#claimTicks(taskId, Number(tick)))) ?? undefined;
  }

  /** Null when there is nothing to run; undefined when the task changed between the read and the claim. */
  async #claimTicks(taskId: string, upTo: number): Promise<RunLease | null | undefined> {
    const store = this.#store;
    const task = await readTask(store, taskId);
    if (task?.record.status !== 'active') return null;
    const { record, definition } = task;
    const { watermark, scheduledRuns = 0 } = record;
    const planAt = (now: number): TickPlan | undefined =>
      planTicks(definition, { watermark, upTo: Math.min(upTo, now), now, scheduledRuns }, store.settings);
    // Our idea of Redis's time lags after a stall, and a tick that is passed over here is not delivered again.
    const plan = planAt(store.now()) ?? planAt(await store.readClock());
    if (!plan) return null;
    const nextDue = nextTick(definition.schedule, plan.watermark);

    const token = store.newToken();
    const validUntil = leaseEnd(store);
    const markedByClaim = opensWithCall(definition.routine, this.#runtimes?.resolve(record.runtime))
      ? '0'
      : undefined;
    const result = await store.run(claimTickScript, task.partition, {
      task: taskId,
      revision: record.revision,
      from: watermark,
      to: plan.watermark,
      nextDue: nextDue !== undefined && nextDue <= upTo ? nextDue : undefined,
      ticks: plan.ticks,
      keepsPlace: plan.keepsPlace,
      missed: plan.missed,
      isLast: plan.isLast || undefined,
      jitter: jitterOffset(definition.schedule, taskId) || undefined,
      steps: definition.routine.length,
      token,
      firstStep: markedByClaim && encodeStep({ status: 'running', attempts: 1, startedAt: store.now() }),
    });
    if (result === 'stale' || result === 'early') return undefined;
    if (result === 'answered') return null;
    const [tick = plan.watermark] = plan.ticks;
    const { id, isOwnerLimited } = readClaim(result);
    return {
      id,
      token,
      validUntil,
      task,
      runtimeId: record.runtime,
      definition,
      tick,
      records: new Map(),
      markedByClaim: isOwnerLimited ? undefined : markedByClaim,
      isOwnerLimited,
      isFromTick: true,
      takeovers: 0,
      isCancelled: false,
    };
  }

  /** Takes an open run that is due, or whose holder was given up for dead. */
  async tryContinue(runId: string): Promise<RunLease | undefined> {
    const store = this.#store;
    const token = store.newToken();
    const validUntil = leaseEnd(store);
    const result = await store.run(claimRunScript, partitionOfId(runId), { id: runId, token });
    if (result === 'nothing') return undefined;
    const { id: taskId, isOwnerLimited } = readClaim(result);
    // In this order: an update pins the old definition on the run as it writes the new one.
    const task = await readTask(store, taskId);
    const run = await readOpenRun(store, runId);
    if (!task || run?.open.holder !== token) return undefined;
    const { runtime, takeovers, isCancelled } = run.open;
    const definition = run.open.definition ? decodeDefinition(run.open.definition) : task.definition;
    return {
      id: runId,
      token,
      validUntil,
      task,
      runtimeId: runtime,
      definition,
      tick: run.tick,
      records: run.steps,
      takeovers,
      isCancelled,
      isOwnerLimited,
    };
  }

  renew(lease: RunLease): Promise<Standing> {
    return renewLease(this.#store, lease);
  }

  checkpoint({ id, token, task }: RunLease, changes: StepChanges): Promise<Standing> {
    return this.#store.run(checkpointScript, task.partition, { id, token, changes: encodeChanges(changes) });
  }

  /** Lets go of the run until `due`, or until one of `limits` wakes it. One that was cancelled meanwhile ends instead. */
  park(
    { id, token, task }: RunLease,
    changes: StepChanges,
    due: number,
    reason: string,
    limits?: string[],
  ): Promise<'WAITING' | 'CANCELLED' | 'lost'> {
    return this.#store.run(parkScript, task.partition, {
      id,
      token,
      changes: encodeChanges(changes),
      due: due === UNTIL_WOKEN ? undefined : due,
      reason,
      limits: limits?.join(' '),
    });
  }

  async release(
    { id, token, task, markedByClaim }: RunLease,
    ending: Ending = { status: 'SUCCESS' },
  ): Promise<boolean> {
    const { status, extra } = ending;
    const changes = encodeChanges(
      ending.changes ?? new Map(markedByClaim ? [[markedByClaim, undefined]] : []),
    );
    return (
      (await this.#store.run(finishScript, task.partition, { id, token, changes, status, extra })) !== 'lost'
    );
  }

  /** Closes the connection that it opened. */
  async close(): Promise<void> {
    if (this.#ownsStore) await this.#store.close();
  }
}
