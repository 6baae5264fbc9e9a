import type { Activity, Envelope, Run, Task } from '@tickwright/core';

/** A tool's own record of a call. One that was refused has no receipt. */
export interface Call {
  taskId: string | null;
  runId: string;
  tick: number;
  /** Such as `1`, or `1.2` for an item of a loop. */
  step: string;
  attempt: number;
  key: string;
  idempotent: boolean;
  receipt?: string;
  /** The receipts of the earlier steps, as the tool was handed them. */
  saw: (string | null)[];
  at: number;
}

/** A hook's own record of a call. */
export interface Fire {
  rewake: string;
  attempt: number;
  cause: string;
  event?: string;
  dueAt: number;
  idempotent: boolean;
  at: number;
}

/** With no `ack`, the sender never learnt whether it arrived. */
export interface SentEvent {
  id: string;
  /** Sent for another owner than the one who waits. */
  isForeign: boolean;
  ack?: { matched: number; at: number };
}

/** What the clients asked for, and what they were told. */
export interface Ledger {
  tasks: { id: string; name: string; ticks: number[]; mayOverlap?: boolean }[];
  manualRuns: { id: string; taskId: string }[];
  /** The runs with no task, by the name in their metadata, and what waits for them gave. */
  starts: { id: string; name: string }[];
  results: { id: string; output: unknown }[];
  /** How many run-nows and backfilled ticks were asked of a task, if more than one run-now. */
  runsAsked: Record<string, number>;
  /** The `reason`s that a caller gave a task or a run cause for, each as `id reason`. */
  excuses: string[];
  /** The runs that a caller tried to resume, and what it said of a call whose outcome is unknown. */
  resumes: { runId: string; unknownOutcome: 'retry' | 'skip' }[];
  waits: { runId: string; events: SentEvent[] }[];
  /** `mayJoin` says that several events may share one answer. */
  triggers: {
    taskId: string;
    mayJoin: boolean;
    events: { id: string; sentAt: number; acknowledgedAt?: number }[];
  }[];
  /** The tasks whose one run fails, and whose step at `index` is its `onFailure`. */
  failures: { taskId: string; index: number }[];
  approvals: { runId: string; acks: ('approved' | 'denied')[] }[];
  rewakes: { name: string; events: SentEvent[]; triedCancel?: boolean; wasCancelled?: boolean }[];
  /** What no fault excuses: a 500, a process that ended by itself, a gap in the activity. */
  surprises: string[];
}

export const emptyLedger = (): Ledger => ({
  tasks: [],
  manualRuns: [],
  starts: [],
  results: [],
  runsAsked: {},
  excuses: [],
  resumes: [],
  waits: [],
  triggers: [],
  failures: [],
  approvals: [],
  rewakes: [],
  surprises: [],
});

export interface Evidence {
  // Kept outside Redis, as it happened.
  ledger: Ledger;
  calls: Call[];
  fires: Fire[];
  activity: Activity[];
  // Read from Redis at the end.
  tasks: Pick<Task, 'id' | 'name' | 'overlap' | 'retention'>[];
  runs: Run[];
  envelopes: Envelope[];
  /** The quotas in use and the keys of unfinished work, once every task is cancelled. */
  leftovers: string[];
}
