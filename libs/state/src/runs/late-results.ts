import {
  FAILURE_PATH,
  type LateResult,
  type StepChanges,
  type StepPath,
  type StepRecord,
  changesToResume,
  isInDoubt,
  isOnlyObstacle,
  settledRecord,
} from '@tickwright/runtime';
import { emit } from '../activity.ts';
import type { Change } from '../change/change.ts';
import { makeDue } from '../work/leases.ts';
import type { OpenRun } from './open-run.ts';
import { loadSteps, recordSteps, storeSteps } from './open-steps.ts';
import { withChanges } from './step-records.ts';

// A call may return after its timeout, or after its worker has lost the run. A worker that holds the run goes by the
// steps in its memory, so such a result waits beside them until the run is next claimed, or ends.

const LATE_PREFIX = '-1.late.';

/** The reasons for which a run fails only because a call gave no answer. */
const UNANSWERED: unknown[] = ['worker_lost', 'timeout'];

export const SETTLED_LATE = { outcome: 'done', late: true };

type Records = ReadonlyMap<StepPath, StepRecord>;

export function announceSettled(
  change: Change,
  run: Pick<OpenRun, 'id' | 'taskId' | 'owner' | 'runtime'>,
  step: StepPath,
  fields: object,
): void {
  emit(change, 'step.settled', run, {
    taskId: run.taskId,
    runId: run.id,
    step,
    fields: JSON.stringify(fields),
  });
}

/** The record that the result gives its step, unless the step has found another end. */
export function recordOfLate(
  records: Records,
  { path, attempt, output }: LateResult,
  now: number,
): StepRecord | undefined {
  const record = records.get(path);
  const isAwaited = record && isInDoubt(record) && attempt === record.attempts;
  return isAwaited ? settledRecord(record, { outcome: 'done', output }, now) : undefined;
}

/** The caller saves the run. */
export function keepLateResult(change: Change, run: OpenRun, { path, attempt, output }: LateResult): void {
  const record = { status: 'done', attempts: attempt, startedAt: change.now, output } as const;
  storeSteps(change, run, new Map([[LATE_PREFIX + path, record]]));
  run.rare.hasLateResults = true;
}

/** The changes that apply the waiting results to these records, and remove them. */
function changesOfLate(change: Change, run: OpenRun, records: Records): StepChanges {
  const changes: StepChanges = new Map();
  for (const [at, { attempts: attempt, startedAt, output = 'null' }] of loadSteps(change, run)) {
    if (!at.startsWith(LATE_PREFIX)) continue;
    const path = at.slice(LATE_PREFIX.length);
    const record = recordOfLate(records, { path, attempt, output }, startedAt);
    changes.set(at, undefined);
    if (record) changes.set(path, record);
  }
  return changes;
}

/** The caller stores the changes. */
export function takeLateResults(change: Change, run: OpenRun, records: Records): StepChanges {
  const changes = changesOfLate(change, run, records);
  for (const [path, record] of changes) if (record) announceSettled(change, run, path, SETTLED_LATE);
  run.rare.hasLateResults = undefined;
  return changes;
}

/**
 * Lets go of a run that is about to fail for want of results which have come meanwhile, so that the next claim goes on
 * with them. Once `onFailure` has begun it is too late. Returns whether it did, and the caller then saves the run.
 */
export function goOnWithLateResults(
  change: Change,
  run: OpenRun,
  { reason, changes: last = new Map() }: { reason?: string; changes?: StepChanges },
  steps: Records,
): boolean {
  const records = withChanges(steps, last);
  if (!UNANSWERED.includes(reason) || records.has(FAILURE_PATH)) return false;
  const [first, ...others] = [...changesOfLate(change, run, records)].filter(([, record]) => record);
  if (!first || !isOnlyObstacle(withChanges(records, new Map(others)), first[0])) return false;
  const late = takeLateResults(change, run, records);
  const resumed = changesToResume(withChanges(records, late), undefined, change.now);
  recordSteps(change, run, new Map([...last, ...resumed, ...late]));
  makeDue(change, run.work, change.now);
  return true;
}
