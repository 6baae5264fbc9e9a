import { fieldError } from '@tickwright/core';
import { type StepChanges, type StepRecord, isFinished } from './outcomes.ts';
import { failureIn } from './outputs.ts';
import { FAILURE_PATH, type StepPath, listPath, stepIndexOf, stepOf } from './step-path.ts';

/** After these a child goes on from its own failed step, so that it repeats nothing. */
const FAILURES_OF_CHILD: unknown[] = ['child_failed', 'outcome_unknown'];

/** What makes a failed run ready to go on: its unfinished steps get fresh retries, or are skipped as the caller says. */
export function changesToResume(
  records: ReadonlyMap<StepPath, StepRecord>,
  unknownOutcome: 'retry' | 'skip' | undefined,
  now: number,
): StepChanges {
  const changes: StepChanges = new Map();
  const { firstOnFailure = Infinity } = failureIn(records) ?? {};
  for (const [path, record] of records) {
    // Another failure runs `onFailure` afresh.
    if (path === FAILURE_PATH || stepIndexOf(path) >= firstOnFailure) {
      changes.set(path, undefined);
      continue;
    }
    const step = stepOf(path);
    // A loop that went on past a failed item is finished with it.
    if (isFinished(record) || isFinished(records.get(step)) || path === listPath(step)) continue;
    const { status, attempts, startedAt, details } = record;
    if (details?.parts) {
      changes.set(path, { status: 'running', attempts, startedAt, details: { parts: details.parts } });
      continue;
    }
    const isUnknown = status === 'unknown' || status === 'running' || details?.isUnknown === true;
    if (isUnknown && !unknownOutcome) {
      const message = `step ${path} may have taken effect; say "retry" to call it again or "skip" to go on without it`;
      throw fieldError('invalid_request', 'unknownOutcome', message);
    }
    if (details?.childId && (details.resume ?? FAILURES_OF_CHILD.includes(details.reason))) {
      const resume = details.resume ?? { unknownOutcome };
      changes.set(path, {
        status: 'waiting',
        attempts,
        startedAt,
        details: { childId: details.childId, resume },
      });
      continue;
    }
    const isSkipped = isUnknown && unknownOutcome === 'skip';
    const kept = {
      attempts,
      startedAt,
      ...(details?.credentials && { details: { credentials: details.credentials } }),
    };
    if (isSkipped) changes.set(path, { ...kept, status: 'skipped', completedAt: now });
    // A record says that the step's `if` held, which one that never began cannot vouch for.
    else changes.set(path, attempts > 0 ? { ...kept, status: 'waiting' } : undefined);
  }
  return changes;
}
