import {
  type JsonObject,
  type Run,
  type RunStatus,
  type RunStep,
  type ScheduleInput,
  type TaskInput,
  type Tickwright,
  TickwrightError,
  ownerSchema,
  parseInput,
  requireApprover,
} from '@tickwright/core';
import { Stage, type StageOptions } from './stage.ts';

export interface RoutineOptions extends StageOptions {
  /** What expressions read as `input`. */
  input?: JsonObject;
  onFailure?: TaskInput['onFailure'];
  runTimeout?: string;
  /** What earlier runs of the task left. */
  state?: JsonObject;
  /** Gives `run.previousTick`; by default there is none. The task is then paused, so that no tick runs. */
  schedule?: ScheduleInput;
  /** The tools for which a hook's `ask` lets the call through. */
  standingApprovals?: string[];
}

/** Registers a routine as a task with no schedule, then runs it once until it ends or must wait. */
export async function runRoutine(routine: TaskInput['routine'], options: RoutineOptions): Promise<TestRun> {
  const run = await new TestRun(options).start();
  await run.register(routine, options);
  return run.begin();
}

/** A run under test, with the engine that it runs on. */
export class TestRun extends Stage {
  /** What the task's next run would read. */
  state: JsonObject = {};
  /** The approval that it waits for. */
  approval: { prompt: string; approvers: string[]; expiresAt: string } | undefined;
  taskId = '';
  id = '';
  #run!: Run;

  async register(
    routine: TaskInput['routine'],
    { schedule, input, onFailure, runTimeout, state, standingApprovals = [] }: RoutineOptions,
  ): Promise<void> {
    const { client, owner, runtimeId: runtime } = this;
    const task = await client.as(owner).tasks.register({
      name: 'test',
      runtime,
      routine,
      input,
      onFailure,
      runTimeout,
      // A one-off has no previous tick, and would come due.
      schedule: schedule?.at === undefined ? schedule : undefined,
      keepOutputs: 'full',
    });
    const id = (this.taskId = task.id);
    if (task.schedule) await client.tasks.pause(id);
    if (state) await client.tasks.update(id, { state });
    for (const tool of standingApprovals) await client.standingApprovals.grant(runtime, { tool, owner });
  }

  async begin(): Promise<this> {
    this.id = (await this.client.tasks.run(this.taskId)).id;
    return this.advance('0s');
  }

  get status(): RunStatus {
    return this.#run.status;
  }

  /** Why it waits or stopped. */
  get reason(): string | undefined {
    return this.#run.reason;
  }

  get error(): string | undefined {
    return this.#run.error;
  }

  get steps(): RunStep[] {
    return this.#run.steps;
  }

  get completedSteps(): number {
    return this.#run.completedSteps;
  }

  get outcomeUnknown(): boolean {
    return this.#run.outcomeUnknown ?? false;
  }

  /** `by` is a principal; default an admin. */
  approve(by?: string, comment?: string): Promise<this> {
    return this.#answer('approve', by, comment);
  }

  deny(by?: string, comment?: string): Promise<this> {
    return this.#answer('deny', by, comment);
  }

  async cancel(): Promise<this> {
    await this.client.runs.cancel(this.id);
    return this.advance('0s');
  }

  async settle(call: Parameters<Tickwright['runs']['settle']>[1]): Promise<this> {
    await this.client.runs.settle(this.id, call);
    return this.advance('0s');
  }

  async resume(options: Parameters<Tickwright['runs']['resume']>[1] = {}): Promise<this> {
    await this.client.runs.resume(this.id, options);
    return this.advance('0s');
  }

  protected override async refresh(): Promise<void> {
    const { client, taskId } = this;
    await super.refresh();
    this.#run = await client.runs.get(this.id);
    this.state = (await client.tasks.get(taskId)).state ?? {};
    const { approvalId } = this.#run;
    const pending = approvalId === undefined ? undefined : await client.approvals.get(approvalId);
    this.approval = pending && {
      prompt: pending.prompt,
      approvers: pending.approvers ?? [],
      expiresAt: pending.expiresAt,
    };
  }

  async #answer(
    verdict: 'approve' | 'deny',
    by: string | undefined,
    comment: string | undefined,
  ): Promise<this> {
    const { approvalId } = this.#run;
    if (approvalId === undefined || !this.approval)
      throw new TickwrightError('conflict', `the run waits for no approval; it is ${this.status}`);
    const caller = { role: 'admin', owner: parseInput(ownerSchema.optional(), by, ['by']) } as const;
    // The API would tell a stranger only that there is no such approval.
    requireApprover(caller, this.approval.approvers);
    await this.clientOf(caller).approvals[verdict](approvalId, { comment });
    return this.advance('0s');
  }
}
