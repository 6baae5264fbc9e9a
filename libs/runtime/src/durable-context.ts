import type { AsJson, JsonObject, ToolStep } from '@tickwright/core';

/** A value as it comes back from its record: a `Date` is text, and nothing is null. */
export type Recorded<Value> = AsJson<Value>;

/** What the function of a `ctx.step` gets. */
export interface StepContext {
  /** Aborted by the call's timeout, by a cancel, and when this worker is replaced. */
  readonly signal: AbortSignal;
  /** The same for every attempt at this call of this run. */
  readonly idempotencyKey: string;
  /** From 1. */
  readonly attempt: number;
}

/** `timeout` is by default that of the tool's own step. */
export type CallOptions = Pick<ToolStep, 'maxRetries' | 'retryDelay' | 'backoff' | 'timeout'>;

export interface StepOptions extends CallOptions {
  /** Whether the function may be called again when its outcome is unknown. Default false. */
  idempotent?: boolean;
}

export interface EventWaitSpec {
  eventType: string;
  eventKey: string | number;
  /** Default 24h. */
  timeout?: string;
  /** Default `fail`, which throws. `continue` gives null. */
  onTimeout?: 'fail' | 'continue';
}

export interface ApprovalSpec {
  prompt: string;
  /** Default: the run's owner. */
  approvers?: string[];
  /** Default 24h. */
  timeout?: string;
  /** Default `cancel`, which cancels the run. */
  onDeny?: 'cancel' | 'continue';
  onTimeout?: 'cancel' | 'continue';
}

export interface ApprovalDecision {
  decision: 'approved' | 'denied' | 'timed_out';
  by: string | null;
  at: string;
  comment?: string;
}

/** Each call has a name of its own. Once it has finished, it gives its recorded value whenever the tool is entered again. */
export interface DurableCalls {
  /** A step of code. */
  readonly step: <Value>(
    name: string,
    run: (context: StepContext) => Value,
    options?: StepOptions,
  ) => Promise<Recorded<Awaited<Value>>>;
  /** Calls another tool of the runtime, through its schema, hooks, limits and credentials. */
  readonly tool: <Output = unknown>(
    name: string,
    tool: string,
    params?: unknown,
    options?: CallOptions,
  ) => Promise<Output>;
  readonly sleep: (name: string, duration: string) => Promise<null>;
  /** Gives the event's payload. */
  readonly waitFor: <Payload = JsonObject | null>(name: string, spec: EventWaitSpec) => Promise<Payload>;
  readonly approval: (name: string, spec: ApprovalSpec) => Promise<ApprovalDecision>;
  /** Runs a named routine as a child, and gives its output. */
  readonly call: <Output = unknown>(name: string, routine: string, input?: unknown) => Promise<Output>;
}
