import { type FailedAttempt, type JsonObject, type Lineage, type StepStatus, quote } from '@tickwright/core';
import type { Failure } from '../tool-errors.ts';
import { type StepPath, isWithin, placeOf } from './step-path.ts';

export interface StepRecord {
  status: StepStatus;
  attempts: number;
  startedAt: number;
  completedAt?: number;
  /** As JSON text. */
  output?: string;
  details?: StepDetails;
  /** On a change that only adds a detail to a finished record, and so is no activity. It is not stored. */
  isAmended?: true;
}

/** What only some records have. */
export interface StepDetails {
  error?: string;
  /** Why an item or a branch failed. The run may wait or change hands before it ends for that reason. */
  reason?: string;
  /** The attempts that count against `maxRetries`; one cut short by a dead worker does not. */
  failures?: number;
  /** When a waiting step goes on. */
  until?: number;
  /** The last attempt of a waiting step may have taken effect. */
  isUnknown?: true;
  /** The step failed, and its `onError` or its durable tool let the run go on. */
  isPassedOver?: true;
  /** The step is a loop, a group or a durable tool. Only the last stores an output; the others' is made from their parts. */
  parts?: 'items' | 'branches' | 'calls';
  /** A call's place in the order in which its durable tool was given results. */
  order?: number;
  /** An event or an answer ends this waiting step, but only for as long as its run is open. */
  isListening?: true;
  /** A hook changed the running attempt's input into one for which its tool is not idempotent. */
  isUnrepeatable?: true;
  /** A call that returned, whose output the `postTool` hooks have yet to let through. Never shown. */
  held?: HeldCall;
  /** The names of the credentials that the run first looked up here, for the next worker to redact them too. */
  credentials?: string[];
  childId?: string;
  /** That child failed, and is to go on from its failed step. */
  resume?: { unknownOutcome?: 'retry' | 'skip' | 'done' };
  /** On a queued child: the step or the item that it is for. */
  queuedFor?: StepPath;
  /** What only readers of the run need. No decision depends on it, and the activity leaves it out. */
  notes?: StepNotes;
}

export interface StepNotes {
  earlierAttempts?: (Omit<FailedAttempt, 'at'> & { at: number })[];
  event?: { type: string; key: string };
  prompt?: string;
  totalItems?: number;
  /** Of a loop whose list has gone: JSON texts by index. One that was cut ends in an ellipsis. */
  items?: Record<number, string>;
}

export interface HeldCall {
  input: JsonObject;
  /** As JSON text. */
  output: string;
}

/** Records to write; undefined removes one. */
export type StepChanges = Map<StepPath, StepRecord | undefined>;

export type CallFailure = Failure & { error: string; reason: string; isInterrupted?: true; isThrown?: true };
export type CallResult = { kind: 'done'; value: unknown } | CallFailure;

export type Failed = { kind: 'failed'; reason: string; error: string };

/** The children that a `call` has queued. Its host starts them, and records how each ends. */
export interface ChildCalls {
  routine: string;
  count: number;
  concurrency: number;
  stopsOnError: boolean;
  /** The bytes that their outputs may take. */
  room: number;
  lineage: Lineage | undefined;
}

/** What a step waits for outside its worker. Its host ends the wait by writing the record at `path`, but only before `until`. */
export type Wait = { path: StepPath; until: number } & (
  | ({ kind: 'child' } & ChildCalls)
  | { kind: 'event'; eventType: string; eventKey: string }
  | { kind: 'approval'; prompt: string; approvers: string[]; goesOnIfDenied?: true }
);

/** Why a run is parked. */
export type WaitKind =
  | 'sleep'
  | 'retry'
  | 'event'
  | 'approval'
  | 'child'
  | 'jitter'
  | 'not_due'
  | 'debounce'
  | 'tool_limit'
  | 'owner_limit'
  | 'worker_full'
  | 'handed_back'
  | 'missing_code';

/** The `until` of a run that no timer wakes. */
export const UNTIL_WOKEN = Number.MAX_SAFE_INTEGER;

/** `woken` resolves when a step that waits for a permit should ask again. */
export type Parked = { kind: 'parked'; until: number; reason: WaitKind; woken?: Promise<void> };

/** Why a run does not go on to its next step. */
export type Halt =
  | Failed
  | Parked
  | { kind: 'cancelled'; reason: string }
  /** Another worker holds the run now, so this one must write nothing. */
  | { kind: 'lost' };

export type Outcome = { kind: 'done' } | Halt;

export const DONE: Outcome = { kind: 'done' };

/** The host says when another worker should try. */
export const MISSING_CODE: Parked = { kind: 'parked', until: UNTIL_WOKEN, reason: 'missing_code' };

const ERROR_CHARACTERS = 2000;

export function failed(reason: string, error: string): Failed {
  const kept = error.length > ERROR_CHARACTERS ? `${error.slice(0, ERROR_CHARACTERS - 1)}…` : error;
  // Through UTF-8 and back, which mends a surrogate pair that the cut split.
  return { kind: 'failed', reason, error: Buffer.from(kept).toString() };
}

export function isFinished(record: StepRecord | undefined): boolean {
  return record?.status === 'done' || record?.status === 'skipped' || record?.details?.isPassedOver === true;
}

export function hasFailed(record: StepRecord | undefined): boolean {
  return (record?.status === 'failed' && !record.details?.isPassedOver) || record?.status === 'unknown';
}

/** What begins the error of a loop, a group or a durable tool that this part has stopped. */
export function labelOfPart(part: StepPath, parts: StepDetails['parts']): string {
  const { index, name } = placeOf(part);
  return name === undefined ? `${parts === 'items' ? 'item' : 'branch'} ${index}` : `call ${quote(name)}`;
}

/** Why a step that `hasFailed` did. */
export function failureOf({ status, details }: StepRecord, prefix = ''): Failed {
  const reason = details?.reason ?? (status === 'unknown' ? 'outcome_unknown' : 'step_failed');
  return failed(reason, prefix + (details?.error ?? ''));
}

/** Whether the record is of a call that may have taken effect. One that is `running` counts, so no worker may be in it. */
export function isInDoubt({ status, details }: StepRecord): boolean {
  return !details?.parts && (status === 'unknown' || status === 'running' || details?.isUnknown === true);
}

export function hasUnknownCall(records: ReadonlyMap<StepPath, StepRecord>): boolean {
  for (const record of records.values()) if (isInDoubt(record)) return true;
  return false;
}

/** The same among the parts of one step, at any depth. */
export function hasUnknownPart(records: ReadonlyMap<StepPath, StepRecord>, step: StepPath): boolean {
  for (const [path, record] of records) if (isInDoubt(record) && isWithin(path, step)) return true;
  return false;
}

export function isDurable(record: StepRecord | undefined): boolean {
  return record?.details?.parts === 'calls';
}
