import {
  type Failed,
  type StepChanges,
  type StepRecord,
  failed,
  failureOf,
  hasFailed,
  isFinished,
  labelOfPart,
} from './outcomes.ts';
import { failureIn } from './outputs.ts';
import { FAILURE_PATH, type StepPath, ancestorsOf, isPart, parentOf, placeOf, stepOf } from './step-path.ts';

// A call's error is repeated by each loop, group and durable tool around it, and by its run. If the call is settled and
// the run stays ended, they go on to name what still stands in the way.

type Records = ReadonlyMap<StepPath, StepRecord>;

export interface RunError {
  reason?: string;
  error?: string;
}

function labelOf(records: Records, part: StepPath): string {
  return labelOfPart(part, records.get(parentOf(part))?.details?.parts);
}

/** The first call at or within `path` that has failed or is unknown, as the record at `path` would give it. */
function obstacleAt(records: Records, path: StepPath): Failed | undefined {
  const record = records.get(path);
  if (!record || isFinished(record)) return undefined;
  if (!record.details?.parts) return hasFailed(record) ? failureOf(record) : undefined;
  const parts = [...records.keys()].filter((each) => isPart(each) && parentOf(each) === path);
  for (const part of parts.sort((a, b) => placeOf(a).index - placeOf(b).index)) {
    const obstacle = obstacleAt(records, part);
    if (obstacle) return failed(obstacle.reason, `${labelOf(records, part)}: ${obstacle.error}`);
  }
  return undefined;
}

function beginsWithLabel(error: string, label: string): boolean {
  return error.startsWith(`${label}:`) || error.startsWith(`${label} `);
}

/** Adds to the `settled` calls the records whose errors named one of them, and gives the run's error from now on. */
export function restateFailure(
  before: Records,
  settled: ReadonlyMap<StepPath, StepRecord>,
  run: RunError,
): { changes: StepChanges; run: RunError } {
  const after = new Map([...before, ...settled]);
  const changes: StepChanges = new Map(settled);

  /** Undefined unless the error of the call's step named the call. */
  const restateGroups = (call: StepPath, status: string): RunError | undefined => {
    let restated: RunError = { error: `the call was settled as ${status}` };
    let part = call;
    for (const path of ancestorsOf(call)) {
      const [group, label] = [before.get(path), labelOf(before, part)];
      if (!group || !beginsWithLabel(group.details?.error ?? '', label)) return undefined;
      restated = obstacleAt(after, path) ?? { error: `${label}: ${restated.error}` };
      changes.set(path, { ...group, details: { ...group.details, error: restated.error } });
      part = path;
    }
    return restated;
  };

  let { reason, error } = run;
  for (const [call, { status }] of settled) {
    const restated = restateGroups(call, status);
    if (restated && run.error !== undefined && run.error === before.get(stepOf(call))?.details?.error)
      ({ reason = run.reason, error } = restated);
  }
  // A run that retries a call of its `onFailure` ends with this again.
  const [record, kept] = [before.get(FAILURE_PATH), failureIn(before)];
  if (record && kept && error !== run.error) {
    const output = JSON.stringify({ ...kept, failure: { ...kept.failure, reason, error } });
    changes.set(FAILURE_PATH, { ...record, output });
  }
  return { changes, run: { reason, error } };
}
