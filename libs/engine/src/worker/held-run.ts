import { type Cause, type Settings, type Tickwright, formatDuration, quote } from '@tickwright/core';
import {
  type CallResult,
  Execution,
  type Failed,
  type HookServices,
  type Interruption,
  type LateResult,
  MISSING_CODE,
  type Outcome,
  type Parked,
  type RunHost,
  type Runtime,
  type StepChanges,
  type ToolCall,
  UNTIL_WOKEN,
  type Wait,
  bytesOfChanges,
  endStatusOf,
  executeRun,
  failUnstored,
  failed,
  parseRoutineInput,
  stateChanges,
  waitToExecute,
  withFailureFields,
} from '@tickwright/runtime';
import { type RunExtra, checkpointRun, partitionOfId, settleLateResult } from '@tickwright/state';
import type { Logger } from 'pino';
import type { Report } from '../queues/queues.ts';
import { RunTrace } from '../telemetry/run-trace.ts';
import { type HeldWork, heed, remember } from './active-leases.ts';
import type { RunLease } from './execution-guard.ts';
import { type HandBack, type Need, handBackForCode } from './missing-code.ts';
import { RunPermits } from './run-permits.ts';
import type { Holding } from './shares.ts';
import type { WorkerContext } from './worker-context.ts';

const NO_ROOM: Parked = { kind: 'parked', until: UNTIL_WOKEN, reason: 'worker_full' };

/** A run in this worker's hands, from its claim until it ends, parks or is lost. */
export class HeldRun implements RunHost, HeldWork {
  readonly noun = 'a run';
  readonly lease: RunLease;
  readonly settings: Settings;
  readonly log: Logger;
  readonly #worker: WorkerContext;
  /** Undefined if this worker lacks the runtime, or the run has no steps to go by. */
  readonly #execution: Execution | undefined;
  readonly #holding: Holding;
  /** Set once this worker has no room for it: the bytes that it needs. */
  #neededBytes: number | undefined;
  #permits: RunPermits | undefined;
  #trace: RunTrace | undefined;
  /** Asked once, however many items of a loop lack their tool. */
  #handBack: Promise<HandBack | undefined> | undefined;

  constructor(worker: WorkerContext, lease: RunLease) {
    this.#worker = worker;
    this.lease = lease;
    this.settings = worker.store.settings;
    this.log = worker.store.log;
    this.#holding = { owner: lease.owner, hasSlot: false, bytes: 0 };
    const { id, task, owner, runtimeId, tick, trigger, given, definition, body } = lease;
    const runtime = worker.runtimes.resolve(runtimeId);
    if (!runtime || !body) return;
    const run = {
      runId: id,
      taskId: task?.id,
      owner,
      runtimeId,
      tick,
      routine: body.steps,
      trigger,
      event: given?.event,
      input: given?.input === undefined ? definition.input : given.input,
      isToolCall: given?.tool === undefined ? undefined : (true as const),
      task: definition,
      taskKey: task?.key,
    };
    this.#execution = new Execution(
      withFailureFields(run, body, definition, lease.since),
      runtime,
      this,
      lease.records,
    );
    this.#execution.markedByClaim = lease.markedByClaim;
    this.#execution.state = lease.state;
    if (lease.waits) this.#execution.waits.adopt(lease.waits);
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

  afterThisTurn(work: () => void): void {
    this.#worker.store.timers.afterThisTurn(work);
  }

  checkpoint(changes: StepChanges, waits?: Wait[], isForced = false): Promise<void> {
    const { lease } = this;
    const { store, shares } = this.#worker;
    // Not the whole run's bytes, or the many small writes of a long loop would keep the worker from taking any work.
    return shares
      .whileStoring(
        lease.owner,
        bytesOfChanges(changes),
        store.commitTo(lease.id, checkpointRun, { claim: lease, changes, waits, isForced }),
      )
      .then(
        (kept) => {
          if (kept.standing === 'lost') this.#salvage(changes);
          heed(this, remember(lease, kept));
          // Only a new claim reads how the wait ended.
          if (kept.hasEndedWait) this.interrupt('draining');
        },
        async (error: unknown) =>
          (await this.#findRoom(error, changes))
            ? this.checkpoint(changes, undefined, true)
            : this.checkpoint(changes, waits),
      );
  }

  settleLate(result: LateResult): void {
    const { store } = this.#worker;
    const { id } = this.lease;
    store.followUp(
      store.commitTo(id, settleLateResult, { id, ...result }),
      'a late result could not be stored',
    );
  }

  /** The fence refused these records, but a call that returned has still had its effect. */
  #salvage(changes: StepChanges | undefined): void {
    for (const [path, record] of changes ?? [])
      if (record?.status === 'done' && record.output !== undefined && record.attempts > 0)
        this.settleLate({ path, attempt: record.attempts, output: record.output });
  }

  /** For a write that found its owner's storage full. If no history can give way, the run fails, and this says why. */
  async #findRoom(error: unknown, changes: StepChanges): Promise<Failed | undefined> {
    const { id, records } = this.lease;
    const refusal = await this.#worker.store.room.recover(partitionOfId(id), error);
    const failure = refusal && failed(refusal.code, refusal.message);
    if (failure && this.#execution) failUnstored(this.#execution, changes.keys(), failure);
    // A later write of another part may have landed meanwhile, and must not be undone.
    for (const [path, change] of changes) {
      const record = records.get(path);
      changes.set(
        path,
        change?.isAmended && record?.status === change.status ? { ...record, isAmended: true } : record,
      );
    }
    return failure;
  }

  paceCall(): Promise<void> | undefined {
    return this.#worker.shares.paceCall(this.lease.owner);
  }

  paceProgress(bytes: number): number {
    return this.#worker.shares.paceProgress(this.lease.owner, bytes, this.now());
  }

  weigh(): void {
    if (this.#neededBytes !== undefined || this.#worker.shares.takeBytes(this.#holding, this.#bytes()))
      return;
    this.#neededBytes = this.#bytes();
    this.interrupt('draining');
  }

  #bytes(): number {
    return this.lease.givenBytes + (this.#execution?.bytes.inMemory ?? 0);
  }

  inTurn(begin: () => Outcome | Promise<Outcome>): Outcome | Promise<Outcome> {
    this.weigh();
    const halt = this.#neededBytes === undefined ? undefined : this.#execution?.halt();
    return halt ?? this.#worker.store.timeShare.run(this.lease.owner, begin);
  }

  holdsLease(): boolean {
    return this.#worker.leases.isValid(this.lease);
  }

  renewLease(): Promise<void> {
    return this.#worker.leases.renew(this);
  }

  tickwrightFor(owner: string, runtimeId: string): Tickwright {
    return this.#worker.tickwrightFor(owner, runtimeId, this.cause());
  }

  cause(): Cause {
    const { id, task, given, trigger, routineName, definition, since } = this.lease;
    return {
      name: `${definition.name ?? routineName ?? given?.tool ?? 'run'} (${id})`,
      startedAt: since,
      lineage: trigger === 'schedule' ? task?.lineage : given?.lineage,
    };
  }

  observeCall(about: ToolCall, call: () => Promise<CallResult>): Promise<CallResult> {
    const start = performance.now();
    const settled = this.#trace ? this.#trace.step(about, call) : call();
    void settled.then((result) => {
      this.#worker.metrics.countAttempt(about.tool, performance.now() - start, result);
    });
    return settled;
  }

  async waitsForTool(name: string, hasAnotherVersion: boolean): Promise<boolean> {
    if (!hasAnotherVersion) return this.#waitsForCode({ name });
    const { version } = this.lease.definition;
    return version !== this.#execution?.runtime.info.version && this.#waitsForCode({ name, version });
  }

  async #waitsForCode(need: Pick<Need, 'name' | 'version'>): Promise<boolean> {
    const { pool, runtimeId: runtime, missing } = this.lease;
    const asking = (this.#handBack ??= handBackForCode(this.#worker, { ...need, pool, runtime, missing }));
    if (await asking) return true;
    // A loop may go on past the failure, to a step that needs something else.
    if (this.#handBack === asking) this.#handBack = undefined;
    return false;
  }

  interrupt(why: Interruption): void {
    this.#execution?.interrupt(why);
  }

  isCalling(): boolean {
    return (this.#execution?.stopper.calls.size ?? 0) > 0;
  }

  wake(): void {
    this.#permits?.wake();
  }

  describe(): Omit<Report, 'outcome'> {
    const { id, task, owner } = this.lease;
    return { subject: task?.id ?? id, owner, run: id };
  }

  async perform(): Promise<string> {
    this.#trace = RunTrace.start(this.lease, this);
    const { shares } = this.#worker;
    let outcome = 'interrupted';
    try {
      const admission = this.#admit();
      const turn = admission instanceof Promise ? await admission : admission;
      let result = turn ? this.#waitFor(turn) : await this.#execute();
      if (this.#neededBytes !== undefined && result.kind === 'parked' && result.reason === 'handed_back')
        result = this.#waitFor(NO_ROOM);
      return (outcome = await shares.whileStoring(this.lease.owner, this.#bytes(), this.#report(result)));
    } finally {
      shares.release(this.#holding);
      // Room may have come free while it was being deferred.
      if (this.#neededBytes !== undefined) shares.onRoom?.();
      this.#trace?.end(outcome);
    }
  }

  /** Gives how the run waits, if it may not go on yet. An owner's own `concurrency` stands in for its share of the slots. */
  #admit(): Parked | undefined | Promise<Parked | undefined> {
    const { isCancelled, isOwnerLimited, neededBytes } = this.lease;
    const { shares } = this.#worker;
    if (isCancelled) return undefined;
    const bytes = Math.max(this.#bytes(), neededBytes ?? 0);
    if (!shares.takeBytes(this.#holding, bytes)) return this.#defer(bytes);
    if (isOwnerLimited) return this.permits.takeForOwner();
    const hasSlot = shares.takeSlot(this.#holding, neededBytes !== undefined);
    if (hasSlot === true) return undefined;
    return Promise.resolve(hasSlot).then((isGranted) => (isGranted ? undefined : this.#defer(bytes)));
  }

  #waitFor(turn: Parked): Outcome {
    return this.#execution ? waitToExecute(this.#execution, turn) : turn;
  }

  #defer(bytes: number): Parked {
    this.#neededBytes = bytes;
    return NO_ROOM;
  }

  #execute(): Promise<Outcome> | Outcome {
    const { isCancelled, takeovers, body } = this.lease;
    const execution = this.#execution;
    if (isCancelled) return { kind: 'cancelled', reason: 'cancelled' };
    const refusal =
      execution &&
      body?.inputSchema &&
      parseRoutineInput(execution, this.lease.routineName ?? '', body.inputSchema);
    if (takeovers >= this.settings.maxTakeovers) {
      const error = `${takeovers} workers in a row were lost at this step; its tool may be crashing them`;
      const failure = failed('too_many_takeovers', error);
      return execution ? executeRun(execution, failure) : failure;
    }
    if (!execution) return body ? this.#waitForRuntime() : this.#waitForRoutine();
    return executeRun(execution, refusal);
  }

  /** Each claim looks the name up again. */
  async #waitForRoutine(): Promise<Outcome> {
    if (await this.#waitsForCode({})) return MISSING_CODE;
    const { runtimeId, routineName } = this.lease;
    const wait = formatDuration(this.settings.missingHookWait);
    return failed('unknown_routine', `for ${wait} ${runtimeId} had no routine ${quote(routineName)}`);
  }

  async #waitForRuntime(): Promise<Outcome> {
    if (await this.#waitsForCode({})) return MISSING_CODE;
    const { runtimeId, pool } = this.lease;
    const wait = formatDuration(this.settings.missingHookWait);
    return failed(
      'unknown_runtime',
      `for ${wait} no worker in the pool "${pool}" had the runtime ${runtimeId}`,
    );
  }

  /** Stores the outcome with the last records of the steps. */
  async #report(outcome: Outcome): Promise<string> {
    if (outcome.kind === 'lost') return this.#lost(this.#execution?.takeChanges());
    const changes = this.#execution?.takeChanges() ?? new Map<string, undefined>();
    const unusedMark = (this.#execution ?? this.lease).markedByClaim;
    if (unusedMark) changes.set(unusedMark, undefined);
    const limits = this.#permits && (await this.#permits.giveUp(outcome));
    return outcome.kind === 'parked' ? this.#park(outcome, changes, limits) : this.#finish(outcome, changes);
  }

  async #park(
    { until, reason }: Parked,
    changes: StepChanges,
    limits: string[] | undefined,
  ): Promise<string> {
    const neededBytes = reason === NO_ROOM.reason ? this.#neededBytes : undefined;
    const { due: dueForCode = until, missing } = (this.#handBack && (await this.#handBack)) ?? {};
    const earliest = Math.min(until, dueForCode);
    const due = this.#permits?.isWoken ? 0 : earliest === UNTIL_WOKEN ? undefined : earliest;
    const waits = this.#execution?.takeNewWaits();
    const parking = { changes, reason, until: due, limits, waits, missing, neededBytes };
    for (;;) {
      try {
        const status = await this.#worker.guard.park(this.lease, parking);
        return status === 'lost' ? this.#lost(changes) : status;
      } catch (error) {
        const failure = await this.#findRoom(error, changes);
        if (failure) return this.#finish(failure, changes);
      }
    }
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
      return this.#lost(changes);

    const fields = { taskId: lease.task?.id, runId: lease.id, status, reason };
    if (versions)
      this.log.warn(
        { ...fields, versions },
        'run ended on another runtime version than its task was saved with',
      );
    else this.log[outcome.kind === 'failed' ? 'warn' : 'info'](fields, 'run ended');
    return status;
  }

  #lost(changes: StepChanges | undefined): string {
    this.#salvage(changes);
    this.log.warn({ taskId: this.lease.task?.id, runId: this.lease.id }, 'another worker took this run over');
    return 'taken over';
  }
}

/** A named routine comes with its runtime, so the task's version says nothing about it. */
function driftOf({ definition, routineName }: RunLease, { info }: Runtime): RunExtra['versions'] {
  return routineName !== undefined || definition.version === info.version
    ? undefined
    : { registered: definition.version, used: info.version };
}
