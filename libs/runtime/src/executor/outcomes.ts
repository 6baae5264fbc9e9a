import type { JsonObject, StepStatus } from '@tickwright/core';

/** Where a step's record is kept: its index, with `.N` for a branch or an item. */
export type Slot = string;

export interface StepRecord {
  status: StepStatus;
  attempts: number;
  startedAt: number;
  completedAt?: number;
  /** As JSON text. */
  output?: string;
  details?: StepDetails;
}

/** What only some records have. */
export interface StepDetails {
  error?: string;
  /** The attempts that count against `maxRetries`; one cut short by a dead worker does not. */
  failures?: number;
  /** When a waiting step goes on. */
  until?: number;
  /** The last attempt of a waiting step may have taken effect. */
  isUnknown?: true;
  /** A hook changed the running attempt's input into one for which its tool is not idempotent. */
  isUnrepeatable?: true;
  /** A call that returned, whose output the `postTool` hooks have yet to let through. Never shown. */
  held?: HeldCall;
}

export interface HeldCall {
  input: JsonObject;
  /** As JSON text. */
  output: string;
}

/** Records to write; undefined removes one. */
export type StepChanges = Map<Slot, StepRecord | undefined>;

export type Failed = { kind: 'failed'; reason: string; error: string };

/** Why a run does not go on to its next step. */
export type Halt =
  | Failed
  | { kind: 'parked'; until: number; reason: string }
  | { kind: 'cancelled'; reason: string }
  /** Another worker holds the run now, so this one must write nothing. */
  | { kind: 'lost' };

export type Outcome = { kind: 'done' } | Halt;

export const DONE: Outcome = { kind: 'done' };

const ERROR_CHARACTERS = 2000;

export function failed(reason: string, error: string): Failed {
  // Through UTF-8 and back, which mends a surrogate pair that the cut split.
  return { kind: 'failed', reason, error: Buffer.from(error.slice(0, ERROR_CHARACTERS)).toString() };
}

export function isFinished(record: StepRecord | undefined): boolean {
  return record?.status === 'done' || record?.status === 'skipped';
}
