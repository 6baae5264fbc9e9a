import { type Envelope, type RunStatus, isOpen } from '@tickwright/core';
import { endStatusOf, execute } from '../executor/execute.ts';
import { Execution, type RunHost, type RunSpec } from '../executor/execution.ts';
import type { Outcome, StepChanges, StepRecord, Wait } from '../executor/outcomes.ts';
import type { State } from '../executor/state-values.ts';
import { stateChanges } from '../executor/state.ts';
import type { StepPath } from '../executor/step-path.ts';
import type { Stage } from './stage.ts';

/** One run's stored side, with the worker that has it. It does for the executor what the engine does with Redis. */
export class MemoryRun {
  readonly records = new Map<StepPath, StepRecord>();
  readonly rewakes: Envelope[] = [];
  status: RunStatus = 'QUEUED';
  cause: { reason?: string; error?: string } = {};
  wait: Wait | undefined;
  state: State;
  /** Resolves when no worker has the run. */
  idle: Promise<void> = Promise.resolve();

  readonly #stage: Stage;
  readonly #spec: RunSpec;
  readonly #standingApprovals: readonly string[];
  readonly #usedEvents: string[] = [];
  #execution: Execution | undefined;
  #stopTimer: (() => void) | undefined;

  constructor(stage: Stage, spec: RunSpec, state: State, standingApprovals: readonly string[]) {
    this.#stage = stage;
    this.#spec = spec;
    this.state = state;
    this.#standingApprovals = standingApprovals;
  }

  get totalSteps(): number {
    return this.#spec.routine.length;
  }

  store(changes: StepChanges): void {
    for (const [path, record] of changes) {
      if (record) this.records.set(path, record);
      else this.records.delete(path);
    }
  }

  /** Hands the run to a new worker, which knows only what was stored. One that had it is cut off. */
  claim(): void {
    this.#execution?.interrupt('lost');
    this.#leaveWait();
    const execution: Execution = new Execution(
      this.#spec,
      this.#stage.runtime,
      this.#host(() => this.#execution === execution),
      new Map(this.records),
    );
    execution.state = this.state;
    this.#execution = execution;
    this.status = 'RUNNING';
    this.cause = {};
    this.idle = execute(execution).then((outcome) => {
      if (this.#execution === execution) this.#settle(execution, outcome);
    });
  }

  cancel(reason: string): void {
    if (this.#execution) this.#execution.interrupt('cancelled');
    else if (isOpen(this.status)) {
      this.#leaveWait();
      this.status = 'CANCELLED';
      this.cause = { reason };
    }
  }

  /** Ends the waiting step from outside. */
  answer({ path }: Wait, { output, error }: { output: string; error?: string }): void {
    const completedAt = this.#stage.now();
    const { attempts = 1, startedAt = completedAt } = this.records.get(path) ?? {};
    const status = error === undefined ? 'done' : 'failed';
    this.records.set(path, { status, attempts, startedAt, completedAt, output, details: { error } });
  }

  /** Wakes the run if it waits for an event that has been sent. */
  takeEvent(): boolean {
    const { wait } = this;
    const event =
      wait?.kind === 'event' && this.#stage.oldestMatch(wait.eventType, wait.eventKey, this.#usedEvents);
    if (!event) return false;
    this.#usedEvents.push(event.id);
    this.answer(wait, { output: event.payload });
    this.claim();
    return true;
  }

  #leaveWait(): void {
    this.#stopTimer?.();
    this.wait = undefined;
  }

  #settle(execution: Execution, outcome: Outcome): void {
    if (outcome.kind === 'lost') return;
    this.#execution = undefined;
    this.store(execution.takeChanges());
    if (outcome.kind === 'done') this.state = { ...this.state, ...stateChanges(execution) };
    else this.cause = { reason: outcome.reason, error: 'error' in outcome ? outcome.error : undefined };
    if (outcome.kind !== 'parked') {
      this.status = endStatusOf(outcome.kind, this.records);
      return;
    }
    this.status = 'WAITING';
    this.wait = outcome.wait;
    const delay = outcome.until - this.#stage.now();
    if (execution.halt()?.kind === 'cancelled') this.cancel('cancelled');
    else if (delay <= 0) this.claim();
    else if (!this.takeEvent()) this.#stopTimer = this.#stage.clock.startTimer(delay, () => this.claim());
  }

  #host(isHolder: () => boolean): RunHost {
    const stage = this.#stage;
    return {
      settings: stage.settings,
      log: stage.log,
      now: () => stage.now(),
      startTimer: (delay, fire) => stage.clock.startTimer(delay, fire),
      holdsLease: () => true,
      renewLease: () => Promise.resolve(),
      checkpoint: async (changes) => {
        // A write takes a moment, in which a worker can be lost.
        await Promise.resolve();
        if (isHolder()) this.store(changes);
      },
      hookServices: {
        hasStandingApproval: async (_runtimeId, tool) => this.#standingApprovals.includes(tool),
        schedule: async (owner, input) => {
          const envelope = stage.envelopeOf(owner, input);
          this.rewakes.push(envelope);
          return envelope;
        },
      },
    };
  }
}
