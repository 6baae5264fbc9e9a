import { type Settings, type Tickwright, messageOf } from '@tickwright/core';
import {
  type CallResult,
  Execution,
  type HookServices,
  type Interruption,
  type Outcome,
  type RunHost,
  type Runtime,
  type StepChanges,
  type ToolCall,
  endStatusOf,
  execute,
  failed,
  startTimer,
  stateChanges,
  toolsOf,
} from '@tickwright/runtime';
import type { Logger } from 'pino';
import { listWorkers } from '../fleet/presence.ts';
import type { RunLease } from '../guard/execution-guard.ts';
import { RunPermits } from '../limits/run-permits.ts';
import type { RunExtra } from '../runs/run-record.ts';
import { pinState, releaseWithState, usesState } from '../runs/run-state.ts';
import { RunTrace } from '../telemetry/run-trace.ts';
import { beginWait } from '../waits/run-waits.ts';
import type { Crew } from './crew.ts';
import { type Holding, heed } from './holdings.ts';
import type { Report } from './intake.ts';

/** Long enough that the same worker does not spin on work that it cannot do. */
const HAND_BACK_DELAY = 100;

/** A run in this worker's hands, from its claim until it ends, parks or is lost. */
export class HeldRun implements RunHost, Holding {
  readonly lease: RunLease;
  readonly settings: Settings;
  readonly log: Logger;
  readonly startTimer = startTimer;
  readonly #crew: Crew;
  readonly #execution: Execution | undefined;
  #permits: RunPermits | undefined;
  #trace: RunTrace | undefined;

  constructor(crew: Crew, lease: RunLease) {
    this.#crew = crew;
    this.lease = lease;
    this.settings = crew.store.settings;
    this.log = crew.store.log;
    const { id, task, runtimeId, tick, definition } = lease;
    const runtime = crew.runtimes.resolve(runtimeId);
    if (!runtime) return;
    const run = {
      runId: id,
      taskId: task.id,
      owner: task.record.owner,
      runtimeId,
      tick,
      routine: definition.routine,
      task: definition,
      taskKey: task.record.key,
    };
    this.#execution = new Execution(run, runtime, this, lease.records);
    this.#execution.markedByClaim = lease.markedByClaim;
  }

  get hookServices(): HookServices {
    return this.#crew.hookServices;
  }

  get permits(): RunPermits {
    return (this.#permits ??= new RunPermits(this.#crew.store, this.lease));
  }

  wake(): void {
    this.#permits?.wake();
  }

  now(): number {
    return this.#crew.store.now();
  }

  async checkpoint(changes: StepChanges): Promise<void> {
    heed(this, await this.#crew.guard.checkpoint(this.lease, changes));
  }

  holdsLease(): boolean {
    return performance.now() < this.lease.validUntil;
  }

  renewLease(): Promise<void> {
    return this.#crew.holdings.renew(this);
  }

  tickwrightFor(owner: string, runtimeId: string): Tickwright {
    return this.#crew.access.for(owner, runtimeId);
  }

  observeCall(about: ToolCall, call: () => Promise<CallResult>): Promise<CallResult> {
    const start = performance.now();
    const settled = this.#trace ? this.#trace.step(about, call) : call();
    void settled.then((result) => {
      this.#crew.metrics.countAttempt(about.tool, performance.now() - start, result);
    });
    return settled;
  }

  interrupt(why: Interruption): void {
    this.#execution?.interrupt(why);
  }

  async perform(): Promise<Report> {
    const { id, task } = this.lease;
    const { holdings, store } = this.#crew;
    let outcome: string;
    holdings.add(this);
    try {
      this.#trace = RunTrace.start(this.lease, store);
      if (this.#execution && usesState(this.lease)) this.#execution.state = await pinState(store, this.lease);
      outcome = await this.#settle(
        await (this.lease.isOwnerLimited ? this.#executeInTurn() : this.#execute()),
      );
    } catch (error) {
      // The lease is left to run out, and the takeover starts from the last checkpoint.
      this.interrupt('lost');
      store.reportTrouble('a run could not be recorded and will be taken over', error, {
        taskId: task.id,
        runId: id,
      });
      outcome = `interrupted: ${messageOf(error)}`;
    }
    holdings.remove(this);
    this.#trace?.end(outcome);
    return { subject: task.id, owner: task.record.owner, run: id, outcome };
  }

  async #executeInTurn(): Promise<Outcome> {
    return (await this.permits.takeForOwner()) ?? this.#execute();
  }

  #execute(): Promise<Outcome> | Outcome {
    const { isCancelled, takeovers, definition } = this.lease;
    const execution = this.#execution;
    if (isCancelled) return { kind: 'cancelled', reason: 'cancelled' };
    if (takeovers >= this.settings.maxTakeovers) {
      return failed(
        'too_many_takeovers',
        `${takeovers} workers in a row were lost at this step; its tool may be crashing them`,
      );
    }
    const tools = toolsOf(definition.routine);
    if (execution && tools.every((name) => execution.runtime.tool(name))) return execute(execution);
    return this.#handBackOrTry(tools);
  }

  /** In a deploy, a peer may have the runtime or the tool that this worker lacks. */
  async #handBackOrTry(tools: string[]): Promise<Outcome> {
    const { store, catalogue, id } = this.#crew;
    const { runtimeId, task } = this.lease;
    const [wanted, workers] = await Promise.all([catalogue.find(runtimeId), listWorkers(store)]);
    const hasEveryTool = wanted && tools.every((name) => wanted.tools.some((tool) => tool.name === name));
    const peerHasIt = workers.some(
      (worker) =>
        worker.id !== id &&
        worker.pools.includes(task.record.pool) &&
        worker.runtimes.some(
          (runtime) =>
            runtime.id === wanted?.id &&
            (!this.#execution || (hasEveryTool && runtime.version === wanted.version)),
        ),
    );
    if (peerHasIt) return { kind: 'parked', until: this.now() + HAND_BACK_DELAY, reason: 'handed_back' };
    if (this.#execution) return execute(this.#execution);
    return failed(
      'unknown_runtime',
      `no live worker in the pool "${task.record.pool}" has the runtime ${runtimeId}`,
    );
  }

  async #settle(outcome: Outcome): Promise<string> {
    const { lease } = this;
    const { guard, store } = this.#crew;
    if (outcome.kind === 'lost') return this.#lost();
    const changes = this.#execution?.takeChanges() ?? new Map<string, undefined>();
    const unusedMark = this.#execution ? this.#execution.markedByClaim : lease.markedByClaim;
    if (unusedMark) changes.set(unusedMark, undefined);
    const limits = this.#permits && (await this.#permits.settle(outcome));
    if (outcome.kind === 'parked') {
      const due = Math.max(this.#permits?.isWoken ? 0 : outcome.until, this.now());
      const status = await (outcome.wait
        ? beginWait(store, lease, changes, outcome.wait)
        : guard.park(lease, changes, due, outcome.reason, limits));
      return status === 'lost' ? this.#lost() : status;
    }

    const status = endStatusOf(outcome.kind, lease.records);
    const versions = this.#execution && driftOf(lease, this.#execution.runtime);
    const cause =
      outcome.kind === 'done'
        ? undefined
        : { reason: outcome.reason, error: 'error' in outcome ? outcome.error : undefined };
    const extra = versions ? { ...cause, versions } : cause;
    const state = status === 'SUCCESS' && this.#execution?.state && stateChanges(this.#execution);
    const ending = { status, changes, extra };
    if (!(await (state ? releaseWithState(store, lease, ending, state) : guard.release(lease, ending))))
      return this.#lost();
    const fields = { taskId: lease.task.id, runId: lease.id, status, reason: cause?.reason };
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
