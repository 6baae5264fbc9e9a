import type { FailedAttempt } from '@tickwright/core';
import type { StepNotes, StepRecord } from './outcomes.ts';
import { type StepPath, partPath } from './step-path.ts';

// What a step's record remembers for whoever reads the run. Notes do not count towards a run's limit, so each has a bound
// of its own.

const ATTEMPTS_KEPT = 10;
const ERROR_BYTES = 300;
const ITEM_BYTES = 200;
/** What an item's index and quotes take beside its text. */
const ITEM_OVERHEAD = 8;
export const CUT_MARK = '…';
export const WORKER_LOST_ERROR = 'the worker was lost during the call';

const encoder = new TextEncoder();

/** The start of a text, of at most so many bytes of UTF-8, ending on a whole character. */
export function startOf(text: string, bytes: number): string {
  if (text.length * 3 <= bytes) return text;
  const start = text.slice(0, bytes);
  return Buffer.byteLength(start) <= bytes
    ? start
    : start.slice(0, encoder.encodeInto(start, new Uint8Array(bytes)).read);
}

/** Marks a text that it has cut. */
export function shortened(text: string, bytes: number): string {
  const start = startOf(text, bytes);
  return start === text ? text : start + CUT_MARK;
}

export function withNotes(record: StepRecord, notes: StepNotes | undefined): StepRecord {
  return notes ? { ...record, details: { ...record.details, notes } } : record;
}

/** The notes of a step whose failed attempt is about to be replaced. */
export function notesAfterFailure(
  { status, attempts, details }: StepRecord,
  followedBy: FailedAttempt['followedBy'],
  at: number,
): StepNotes | undefined {
  const { notes, error = status === 'running' && !details?.parts ? WORKER_LOST_ERROR : undefined } =
    details ?? {};
  if (error === undefined) return notes;
  const failure = { attempt: attempts, error: shortened(error, ERROR_BYTES), followedBy, at };
  return { ...notes, earlierAttempts: [...(notes?.earlierAttempts ?? []), failure].slice(-ATTEMPTS_KEPT) };
}

/** The notes that a step's next record takes over. One with fewer attempts takes back a mark, and has its own. */
export function notesToCarry(before: StepRecord, after: StepRecord, now: number): StepNotes | undefined {
  if (after.attempts < before.attempts) return undefined;
  const notes =
    after.attempts > before.attempts ? notesAfterFailure(before, 'retry', now) : before.details?.notes;
  return notes && { ...notes, ...after.details?.notes, earlierAttempts: notes.earlierAttempts };
}

/** Stands in for a loop's list, within so many bytes. Of a longer list it keeps only the items that failed or are in doubt. */
export function notesOfList(
  records: ReadonlyMap<StepPath, StepRecord>,
  loop: StepPath,
  listJson: string,
  bytes: number,
): StepNotes {
  const list = JSON.parse(listJson) as unknown[];
  const troubled: number[] = [];
  const others: number[] = [];
  for (const index of list.keys()) {
    const status = records.get(partPath(loop, index))?.status;
    if (status) (status === 'done' || status === 'skipped' ? others : troubled).push(index);
  }
  const items: Record<number, string> = {};
  let room = bytes;
  for (const index of Buffer.byteLength(listJson) > bytes ? troubled : [...troubled, ...others]) {
    const text = shortened(JSON.stringify(list[index]), ITEM_BYTES);
    room -= Buffer.byteLength(text) + ITEM_OVERHEAD;
    if (room < 0) break;
    items[index] = text;
  }
  return { totalItems: list.length, items };
}
