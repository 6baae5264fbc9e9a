import { fieldError } from '@tickwright/core';
import { type Slot, type StepChanges, type StepRecord, isFinished } from './outcomes.ts';

/** What makes a failed run ready to go on: its unfinished steps get fresh retries, or are skipped as the caller says. */
export function changesToResume(
  records: ReadonlyMap<Slot, StepRecord>,
  unknownOutcome: 'retry' | 'skip' | undefined,
  now: number,
): StepChanges {
  const changes: StepChanges = new Map();
  for (const [slot, record] of records) {
    if (isFinished(record)) continue;
    const { status, attempts, startedAt, details } = record;
    const isUnknown = status === 'unknown' || status === 'running' || details?.isUnknown === true;
    if (isUnknown && !unknownOutcome) {
      const message = `step ${slot} may have taken effect; say "retry" to call it again or "skip" to go on without it`;
      throw fieldError('invalid_request', 'unknownOutcome', message);
    }
    const isSkipped = isUnknown && unknownOutcome === 'skip';
    changes.set(
      slot,
      isSkipped
        ? { status: 'skipped', attempts, startedAt, completedAt: now }
        : { status: 'waiting', attempts, startedAt },
    );
  }
  return changes;
}
