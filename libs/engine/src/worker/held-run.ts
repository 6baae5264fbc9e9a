import type { Settings, Tickwright } from '@tickwright/core';
import {
  type CallResult,
  Execution,
  type HookServices,
  type Interruption,
  type Outcome,
  type Parked,
  type RunHost,
  type Runtime,
  type StepChanges,
  type ToolCall,
  UNTIL_WOKEN,
  endStatusOf,
  execute,
  failed,
  stateChanges,
  toolsOf,
} from '@tickwright/runtime';
import { type RunExtra, checkpointRun } from '@tickwright/state';
import type { Logger } from 'pino';
import { listWorkers } from '../operations/catalogue.ts';
import type { Report } from '../queues/queues.ts';
import { RunTrace } from '../telemetry/run-trace.ts';
import { type HeldWork, heed, remember } from './active-leases.ts';
import type { RunLease } from './execution-guard.ts';
import { RunPermits } from './run-permits.ts';
import type { WorkerContext } from './worker-context.ts';

/** A run in this worker's hands, from its claim until it ends, parks or is lost. */
export class HeldRun implements RunHost, HeldWork {
  readonly noun = 'a run';
  readonly lease: RunLease;
  readonly settings: Settings;
  readonly log: Logger;
  readonly #worker: WorkerContext;
  /** Undefined if this worker lacks the runtime. */
  readonly #execution: Execution | undefined;
  #permits: RunPermits | undefined;
  #trace: RunTrace | undefined;

  constructor(worker: WorkerContext, lease: RunLease) {
    this.#worker = worker;
    this.lease = lease;
    this.settings = worker.store.settings;
    this.log = worker.store.log;
    const { id, task, runtimeId, tick, definition } = lease;
    const runtime = worker.runtimes.resolve(runtimeId);
    if (!runtime) return;
    const { routine } = definition;
    const run = {
      runId: id,
      taskId: task.id,
      owner: task.owner,
      runtimeId,
      tick,
      routine,
      task: definition,
      taskKey: task.key,
    };
    this.#execution = new Execution(run, runtime, this, lease.records);
    this.#execution.markedByClaim = lease.markedByClaim;
    this.#execution.state = lease.state;
  }

  get hookServices(): HookServices {
    return this.#worker.hookServices;
  }

  get permits(): RunPermits {
    return (this.#permits ??= new RunPermits(this.#worker.store, this.lease));
  }

  now(): number {
    return this.#worker.store.now();
  }

  startTimer(delay: number, fire: () => void): () => void {
    return this.#worker.store.timers.start(delay, fire);
  }

  checkpoint(changes: StepChanges): Promise<void> {
    const { lease } = this;
    return this.#worker.store
      .commitTo(lease.id, checkpointRun, { claim: lease, changes })
      .then((kept) => heed(this, remember(lease, kept)));
  }

  holdsLease(): boolean {
    return this.#worker.leases.isValid(this.lease);
  }

  renewLease(): Promise<void> {
    return this.#worker.leases.renew(this);
  }

  tickwrightFor(owner: string, runtimeId: string): Tickwright {
    return this.#worker.tickwrightFor(owner, runtimeId);
  }

  observeCall(about: ToolCall, call: () => Promise<CallResult>): Promise<CallResult> {
    const start = performance.now();
    const settled = this.#trace ? this.#trace.step(about, call) : call();
    void settled.then((result) => {
      this.#worker.metrics.countAttempt(about.tool, performance.now() - start, result);
    });
    return settled;
  }

  interrupt(why: Interruption): void {
    this.#execution?.interrupt(why);
  }

  wake(): void {
    this.#permits?.wake();
  }

  describe(): Omit<Report, 'outcome'> {
    const { id, task } = this.lease;
    return { subject: task.id, owner: task.owner, run: id };
  }

  async perform(): Promise<string> {
    this.#trace = RunTrace.start(this.lease, this);
    let outcome = 'interrupted';
    try {
      const turn = this.lease.isOwnerLimited ? await this.permits.takeForOwner() : undefined;
      return (outcome = await this.#report(turn ?? (await this.#execute())));
    } finally {
      this.#trace?.end(outcome);
    }
  }

  #execute(): Promise<Outcome> | Outcome {
    const { isCancelled, takeovers, definition } = this.lease;
    const execution = this.#execution;
    if (isCancelled) return { kind: 'cancelled', reason: 'cancelled' };
    if (takeovers >= this.settings.maxTakeovers)
      return failed(
        'too_many_takeovers',
        `${takeovers} workers in a row were lost at this step; its tool may be crashing them`,
      );
    const tools = toolsOf(definition.routine);
    if (execution && tools.every((name) => execution.runtime.tool(name))) return execute(execution);
    return this.#handBackOrTry(tools);
  }

  /** In a deploy, a peer may have the runtime or the tool that this worker lacks. */
  async #handBackOrTry(tools: string[]): Promise<Outcome> {
    const { store, catalogue, id } = this.#worker;
    const { runtimeId, pool } = this.lease;
    const [wanted, workers] = await Promise.all([catalogue.find(runtimeId), listWorkers(store)]);
    const hasEveryTool = wanted && tools.every((name) => wanted.tools.some((tool) => tool.name === name));
    const peerHasIt = workers.some(
      (worker) =>
        worker.id !== id &&
        worker.pools.includes(pool) &&
        worker.runtimes.some(
          (runtime) =>
            runtime.id === wanted?.id &&
            (!this.#execution || (hasEveryTool && runtime.version === wanted.version)),
        ),
    );
    if (peerHasIt) return { kind: 'parked', until: this.now() + 100, reason: 'handed_back' };
    if (this.#execution) return execute(this.#execution);
    return failed('unknown_runtime', `no live worker in the pool "${pool}" has the runtime ${runtimeId}`);
  }

  /** Stores the outcome with the last records of the steps. */
  async #report(outcome: Outcome): Promise<string> {
    if (outcome.kind === 'lost') return this.#lost();
    const changes = this.#execution?.takeChanges() ?? new Map<string, undefined>();
    const unusedMark = (this.#execution ?? this.lease).markedByClaim;
    if (unusedMark) changes.set(unusedMark, undefined);
    const limits = this.#permits && (await this.#permits.giveUp(outcome));
    return outcome.kind === 'parked' ? this.#park(outcome, changes, limits) : this.#finish(outcome, changes);
  }

  async #park(
    { until, reason, wait }: Parked,
    changes: StepChanges,
    limits: string[] | undefined,
  ): Promise<string> {
    const due = this.#permits?.isWoken ? 0 : until === UNTIL_WOKEN ? undefined : until;
    const status = await this.#worker.guard.park(this.lease, { changes, reason, until: due, limits, wait });
    return status === 'lost' ? this.#lost() : status;
  }

  async #finish(outcome: Exclude<Outcome, Parked | { kind: 'lost' }>, changes: StepChanges): Promise<string> {
    const { lease } = this;
    const execution = this.#execution;
    const status = endStatusOf(outcome.kind, lease.records);
    const { reason, error }: RunExtra = outcome.kind === 'done' ? {} : outcome;
    const versions = execution && driftOf(lease, execution.runtime);
    const state = status === 'SUCCESS' && execution ? stateChanges(execution) : undefined;
    if (
      !(await this.#worker.guard.release(
        lease,
        { status, changes, extra: { reason, error, versions } },
        state,
      ))
    )
      return this.#lost();

    const fields = { taskId: lease.task.id, runId: lease.id, status, reason };
    if (versions)
      this.log.warn(
        { ...fields, versions },
        'run ended on another runtime version than its task was saved with',
      );
    else this.log[outcome.kind === 'failed' ? 'warn' : 'info'](fields, 'run ended');
    return status;
  }

  #lost(): string {
    this.log.warn({ taskId: this.lease.task.id, runId: this.lease.id }, 'another worker took this run over');
    return 'taken over';
  }
}

function driftOf({ definition }: RunLease, { info }: Runtime): RunExtra['versions'] {
  return definition.version === info.version
    ? undefined
    : { registered: definition.version, used: info.version };
}
