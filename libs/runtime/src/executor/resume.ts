import { isDeepStrictEqual } from 'node:util';
import { type Routine, type Step, TickwrightError, fieldError, tagStep } from '@tickwright/core';
import { type StepChanges, type StepRecord, hasFailed, isFinished, isInDoubt } from './outcomes.ts';
import { failureIn } from './outputs.ts';
import { notesAfterFailure, withNotes } from './step-notes.ts';
import {
  FAILURE_PATH,
  type StepPath,
  ancestorsOf,
  describePath,
  isProgressPath,
  listPath,
  partPath,
  stepIndexOf,
  stepOf,
  stepPath,
} from './step-path.ts';

// How the records of an ended run change when it is resumed, or when one of its unknown calls is settled.

type Records = ReadonlyMap<StepPath, StepRecord>;

/** What became of a call whose outcome is unknown. `output` is JSON text. */
export interface Settlement {
  outcome: Answer;
  output?: string;
}

type Answer = 'retry' | 'skip' | 'done';

const STATUS_OF_OUTCOME = { retry: 'waiting', skip: 'skipped', done: 'done' } as const;

export function settledRecord(record: StepRecord, settlement: Settlement, now: number): StepRecord {
  const { outcome, output = outcome === 'done' ? 'null' : undefined } = settlement;
  const { attempts, startedAt, details } = record;
  const credentials = details?.credentials;
  // A child that was cancelled by itself goes on only for a retry. A retry that cannot go on with its child starts another.
  const resume =
    outcome === 'retry' && details?.reason === 'child_cancelled' ? { unknownOutcome: outcome } : undefined;
  const childId = outcome === 'retry' && !resume ? undefined : details?.childId;
  const settled = {
    status: STATUS_OF_OUTCOME[outcome],
    attempts,
    startedAt,
    completedAt: outcome === 'retry' ? undefined : now,
    output,
    details: (credentials ?? childId) ? { credentials, childId, resume } : undefined,
  };
  return withNotes(settled, notesAfterFailure(record, outcome === 'retry' ? 'resume' : outcome, now));
}

function reopenedGroup({ attempts, startedAt, details }: StepRecord): StepRecord {
  return { status: 'running', attempts, startedAt, details: { parts: details?.parts } };
}

/** Another failure runs `onFailure` afresh. */
function changesToForgetFailure(records: Records): StepChanges {
  const { firstOnFailure = Infinity } = failureIn(records) ?? {};
  const paths = [...records.keys()].filter(
    (path) => path === FAILURE_PATH || stepIndexOf(path) >= firstOnFailure,
  );
  return new Map(paths.map((path) => [path, undefined]));
}

/** The records that a routine has yet to get past. A loop that went on past a failed item is finished with it. */
function unfinished(records: Records): [StepPath, StepRecord][] {
  const forgotten = changesToForgetFailure(records);
  return [...records].filter(
    ([path, record]) =>
      !forgotten.has(path) &&
      !isFinished(record) &&
      !ancestorsOf(path).some((each) => isFinished(records.get(each))) &&
      path !== listPath(stepOf(path)),
  );
}

/** After these an answer is for the call as a whole. */
const ENDS_OF_CHILD: unknown[] = ['child_cancelled', 'bad_output'];

/** The child that this call would go on with, from where that failed or the end of its parent stopped it. */
export function childToResume({ details }: StepRecord): string | undefined {
  return ENDS_OF_CHILD.includes(details?.reason) ? undefined : details?.childId;
}

/** Whether a call is unknown, and no child that it goes on with could say more. */
export function hasOwnDoubt(record: StepRecord): boolean {
  return isInDoubt(record) && childToResume(record) === undefined;
}

/** The record that makes a call go on with its child, whose unknown calls get the answer. */
export function resumedChild(record: StepRecord, unknownOutcome: Answer | undefined): StepRecord | undefined {
  const { attempts, startedAt, details: { resume } = {} } = record;
  const childId = childToResume(record);
  if (!childId) return undefined;
  return {
    status: 'waiting',
    attempts,
    startedAt,
    details: { childId, resume: resume ?? { unknownOutcome } },
  };
}

/** What makes a failed run ready to go on: its unfinished steps get fresh retries, or are skipped as the caller says. */
export function changesToResume(
  records: Records,
  unknownOutcome: Answer | undefined,
  now: number,
  needsAnswer: (record: StepRecord) => boolean = isInDoubt,
): StepChanges {
  const changes = changesToForgetFailure(records);
  for (const [path, record] of unfinished(records)) {
    const outcome = needsAnswer(record) ? unknownOutcome : 'retry';
    if (!outcome) {
      const childId = childToResume(record);
      const call = childId ? `a call in ${childId}, the child of step` : 'step';
      const message = `${call} ${describePath(path)}${childId ? ',' : ''} may have taken effect; say "retry" to call it again or "skip" to go on without it`;
      throw fieldError('invalid_request', 'unknownOutcome', message);
    }
    const child = resumedChild(record, unknownOutcome);
    if (record.details?.parts) changes.set(path, reopenedGroup(record));
    else if (child) changes.set(path, child);
    // A record says that the step's `if` held, which one that never began cannot vouch for.
    else if (outcome === 'retry' && record.attempts === 0) changes.set(path, undefined);
    else changes.set(path, settledRecord(record, { outcome }, now));
  }
  return changes;
}

/** Whether this call is all that stopped its run. */
export function isOnlyObstacle(records: Records, path: StepPath): boolean {
  const obstacles = unfinished(records).filter(
    ([, record]) => isInDoubt(record) || (hasFailed(record) && !record.details?.parts),
  );
  return obstacles.length === 1 && obstacles[0]?.[0] === path;
}

/** What lets a run go on from one settled call. Every other call that failed or is unknown stays so. */
export function changesToGoOn(records: Records, path: StepPath, settled: StepRecord): StepChanges {
  const changes: StepChanges = new Map();
  for (const [other, record] of records) {
    // The end of the run ended its wait, so it begins another.
    if (record.details?.isListening) changes.set(other, settledRecord(record, { outcome: 'retry' }, 0));
    if (record.status === 'unknown' || !isInDoubt(record)) continue;
    const { error = 'the run ended during the call', credentials, childId, notes } = record.details ?? {};
    changes.set(other, { ...record, status: 'unknown', details: { error, credentials, childId, notes } });
  }
  if (records.get(stepOf(path))?.details?.parts === 'items' && !records.has(listPath(stepOf(path))))
    throw new TickwrightError(
      'conflict',
      "an earlier release did not keep this loop's list; say skip or done",
    );
  for (const each of ancestorsOf(path)) {
    const group = records.get(each);
    if (group) changes.set(each, reopenedGroup(group));
  }
  changes.set(path, settled);
  const forgotten = changesToForgetFailure(records);
  return forgotten.has(path) ? changes : new Map([...changes, ...forgotten]);
}

function isSameSort(a: Step, b: Step): boolean {
  const sortOf = (step: Step): unknown[] => [tagStep(step).kind, step.id, step.forEach === undefined];
  return isDeepStrictEqual(sortOf(a), sortOf(b));
}

/** A step without an id is known only by its place, so an edit is believed only where nothing seems to have moved. */
function staysInPlace(old: Step[], current: Step[], index: number): boolean {
  const [was, is] = [old[index], current[index]];
  if (!was || !is || !isSameSort(was, is)) return false;
  if (was.id !== undefined || isDeepStrictEqual(was, is)) return true;
  const isLike = (a: Step, b: Step | undefined): boolean =>
    was.tool === is.tool ? isDeepStrictEqual(a, b) : a.tool === b?.tool;
  const hasMoved = (step: Step, among: Step[], others: Step[]): boolean =>
    among.some((each, at) => isLike(step, each) && !isLike(step, others[at]));
  return old.length === current.length && !hasMoved(was, current, old) && !hasMoved(is, old, current);
}

/**
 * What lets a run's records serve an edited routine. A step that has had an effect keeps its record, and so must keep
 * its place. Any other starts afresh.
 */
export function changesToAdopt(records: Records, old: Routine, current: Routine): StepChanges {
  const effective = [...records].filter(
    ([path, record]) => (isFinished(record) && !isProgressPath(path)) || isInDoubt(record),
  );
  const begun = new Set(effective.flatMap(([path]) => [path, ...ancestorsOf(path)]));
  const check = (was: Step[], is: Step[], group?: StepPath): void => {
    for (const [index, { parallel }] of was.entries()) {
      const path = group === undefined ? stepPath(index) : partPath(group, index);
      if (!begun.has(path)) continue;
      const branches = is[index]?.parallel ?? [];
      const hasLostShape = parallel && isFinished(records.get(path)) && parallel.length !== branches.length;
      if (hasLostShape || !staysInPlace(was, is, index)) {
        const message = `step ${path} has run, and the current routine has another step in its place; keep the steps that have run where they were, or start a new run`;
        throw fieldError('conflict', 'routine', message);
      }
      if (parallel) check(parallel, branches, path);
    }
  };
  check(old, current);
  const isKept = (path: StepPath): boolean =>
    begun.has(path) ||
    ancestorsOf(path).some((each) => begun.has(each) && records.get(each)?.details?.parts !== 'branches');
  return new Map([...records.keys()].flatMap((path) => (isKept(path) ? [] : [[path, undefined] as const])));
}
