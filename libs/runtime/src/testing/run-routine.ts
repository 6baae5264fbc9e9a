import { setImmediate } from 'node:timers/promises';
import {
  type Envelope,
  type JsonObject,
  type Run,
  type RunStatus,
  type RunStep,
  type ScheduleInput,
  type TaskInput,
  TickwrightError,
  type Verdict,
  answerOf,
  checkRoutine,
  ownerSchema,
  parseInput,
  requireApprover,
  resolveSchedule,
  routineSchema,
  toInstant,
} from '@tickwright/core';
import { changesToResume } from '../executor/resume.ts';
import { showProgress, stopReason } from '../executor/show-steps.ts';
import { toState, valuesOf } from '../executor/state-values.ts';
import { MemoryRun } from './memory-run.ts';
import { Stage, type StageOptions, type TestEvent } from './stage.ts';

export interface RoutineOptions extends StageOptions {
  /** What earlier runs of the task left. */
  state?: JsonObject;
  /** Gives `run.previousTick`; default `{at: "now"}`, which has none. */
  schedule?: ScheduleInput;
  /** The tools for which a hook's `ask` lets the call through. */
  standingApprovals?: string[];
  /** Default true. With false, a tool that has not returned leaves the run RUNNING, so that time can pass over it. */
  waitForTools?: boolean;
}

/** Checks a routine as registration does, then runs it on the production executor until it ends or must wait. */
export async function runRoutine(routine: TaskInput['routine'], options: RoutineOptions): Promise<TestRun> {
  const stage = new Stage(options);
  const { runtime, runtimeId, owner, settings } = stage;
  const checked = parseInput(routineSchema, routine, ['routine']);
  checkRoutine(checked, runtime.info, settings);
  const schedule = resolveSchedule(options.schedule ?? { at: 'now' }, runtime.info.taskDefaults, stage.now());
  const spec = {
    runId: stage.newId('run'),
    taskId: stage.newId('task'),
    owner,
    runtimeId,
    tick: stage.now(),
    // As a worker would read it back.
    routine: JSON.parse(JSON.stringify(checked)) as typeof checked,
    task: { name: 'test', schedule },
  };
  const run = new MemoryRun(stage, spec, toState(options.state ?? {}), options.standingApprovals ?? []);
  run.claim();
  return new TestRun(stage, run, options.waitForTools ?? true).advance('0s');
}

/** A run under test. Each method resolves once the run has ended or must wait again. */
export class TestRun {
  readonly #stage: Stage;
  readonly #run: MemoryRun;
  readonly #waitsForTools: boolean;

  constructor(stage: Stage, run: MemoryRun, waitsForTools: boolean) {
    this.#stage = stage;
    this.#run = run;
    this.#waitsForTools = waitsForTools;
  }

  get status(): RunStatus {
    return this.#run.status;
  }

  /** Why it waits or stopped. */
  get reason(): string | undefined {
    return stopReason(this.status, this.completedSteps, this.#run.totalSteps) ?? this.#run.cause.reason;
  }

  get error(): string | undefined {
    return this.#run.cause.error;
  }

  get steps(): RunStep[] {
    return this.#progress().steps;
  }

  get completedSteps(): number {
    return this.#progress().completedSteps;
  }

  get outcomeUnknown(): boolean {
    return this.#progress().outcomeUnknown ?? false;
  }

  /** What the task's next run would read. */
  get state(): JsonObject {
    return valuesOf(this.#run.state);
  }

  /** The approval that it waits for. */
  get approval(): { prompt: string; approvers: string[]; expiresAt: string } | undefined {
    const { wait } = this.#run;
    if (wait?.kind !== 'approval') return undefined;
    return { prompt: wait.prompt, approvers: wait.approvers, expiresAt: toInstant(wait.until) };
  }

  /** What its hooks scheduled. These do not fire here; `runHook` tests that. */
  get rewakes(): readonly Envelope[] {
    return this.#run.rewakes;
  }

  get now(): Date {
    return new Date(this.#stage.now());
  }

  async advance(duration: string): Promise<this> {
    await this.#stage.advance(duration, () => this.#settle());
    return this;
  }

  /** Sends an event as the run's owner. One that comes early is kept. */
  async send(event: TestEvent): Promise<this> {
    this.#stage.storeEvent(event);
    this.#run.takeEvent();
    return this.advance('0s');
  }

  /** `by` is a principal; default an admin. */
  approve(by?: string, comment?: string): Promise<this> {
    return this.#answer('approved', by, comment);
  }

  deny(by?: string, comment?: string): Promise<this> {
    return this.#answer('denied', by, comment);
  }

  cancel(): Promise<this> {
    this.#run.cancel('cancelled');
    return this.advance('0s');
  }

  async resume({ unknownOutcome }: { unknownOutcome?: 'retry' | 'skip' } = {}): Promise<this> {
    if (this.status !== 'PARTIAL' && this.status !== 'FAILURE')
      throw new TickwrightError(
        'conflict',
        `only a failed run can be resumed, and this one is ${this.status}`,
      );
    this.#run.store(changesToResume(this.#run.records, unknownOutcome, this.#stage.now()));
    this.#run.claim();
    return this.advance('0s');
  }

  /** Loses the worker that has the run, if one has; another takes over from what was stored. */
  crash(): Promise<this> {
    if (this.status === 'RUNNING') this.#run.claim();
    return this.advance('0s');
  }

  async #answer(verdict: Verdict, by: string | undefined, comment: string | undefined): Promise<this> {
    const { wait } = this.#run;
    if (wait?.kind !== 'approval')
      throw new TickwrightError('conflict', `the run waits for no approval; it is ${this.status}`);
    const owner = parseInput(ownerSchema.optional(), by, ['by']);
    requireApprover({ role: 'admin', owner }, wait.approvers);
    this.#run.answer(wait, answerOf(verdict, owner ?? 'admin', this.#stage.now(), comment));
    if (verdict === 'approved') this.#run.claim();
    else this.#run.cancel('approval_denied');
    return this.advance('0s');
  }

  #progress(): Pick<Run, 'steps' | 'completedSteps' | 'outcomeUnknown'> {
    return showProgress(this.#run.records, this.status === 'RUNNING' || this.status === 'WAITING');
  }

  async #settle(): Promise<void> {
    if (!this.#waitsForTools) return setImmediate();
    while (this.status === 'RUNNING') await this.#run.idle;
  }
}
