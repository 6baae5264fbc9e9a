import {
  type LateResult,
  type StepChanges,
  type StepPath,
  type StepRecord,
  isInDoubt,
  settledRecord,
} from '@tickwright/runtime';
import type { Change } from '../change/change.ts';
import { type OpenRun, loadSteps, storeSteps } from './open-run.ts';

// A call may return after its timeout, or after its worker has lost the run. A worker that holds the run goes by the
// steps in its memory, so such a result waits beside them until the run is next claimed, or ends.

const LATE_PREFIX = '-1.late.';

type Records = ReadonlyMap<StepPath, StepRecord>;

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

/** The changes that apply the waiting results to these records, and remove them. The caller stores those. */
export function takeLateResults(change: Change, run: OpenRun, records: Records): StepChanges {
  const changes: StepChanges = new Map();
  for (const [at, { attempts: attempt, startedAt, output = 'null' }] of loadSteps(change, run)) {
    if (!at.startsWith(LATE_PREFIX)) continue;
    const path = at.slice(LATE_PREFIX.length);
    const record = recordOfLate(records, { path, attempt, output }, startedAt);
    changes.set(at, undefined);
    if (record) changes.set(path, record);
  }
  run.rare.hasLateResults = undefined;
  return changes;
}
