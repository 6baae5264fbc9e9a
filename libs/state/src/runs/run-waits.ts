import type { ApprovalStatus } from '@tickwright/core';
import {
  type StepChanges,
  type StepPath,
  type StepRecord,
  UNTIL_WOKEN,
  ancestorsOf,
  openWaitOf,
  withNotes,
  type Wait,
} from '@tickwright/runtime';
import { endApproval, requestApproval } from '../approvals.ts';
import type { Change } from '../change/change.ts';
import { awaitEvent, endEventWait, eventFor, waiterOfStep } from '../events/event-waits.ts';
import { loadPayload } from '../events/stored-events.ts';
import { beginChildren, cancelChildren } from './children.ts';
import { endDeferral } from './deferred-runs.ts';
import type { OpenRun, StoredWait } from './open-run.ts';
import { loadStep, recordSteps } from './open-steps.ts';

// A run's waits for events, approvals and children, and its places at limits. The caller saves the run.
// A routine has one wait at a time. A durable tool may have several, and go on with other calls meanwhile.

/** For a run that is held. An event that came early makes it due as soon as it parks. */
export function beginWait(change: Change, run: OpenRun, wait: Wait): void {
  const { id, owner, runtime, work, rare } = run;
  const stored: StoredWait = { ...openWaitOf(wait), until: wait.until };
  rare.waits = [...(rare.waits ?? []), stored];
  if (wait.kind === 'child') return beginChildren(change, run, stored, wait);
  if (wait.kind === 'approval') {
    stored.approvalId = requestApproval(change, run, wait);
    stored.goesOnIfDenied = wait.goesOnIfDenied;
    return;
  }
  const event = awaitEvent(change, {
    id: waiterOfStep(id, wait.path),
    pool: work.pool,
    owner,
    runtime,
    type: wait.eventType,
    key: wait.eventKey,
    since: run.startedAt ?? change.now,
    used: rare.usedEvents,
    deadline: wait.until,
  });
  if (event) rare.hasEndedWait = true;
}

/** When a run that is being parked until `until` must go on, for the sake of its waits. */
export function dueWithWaits({ now }: Change, { rare }: OpenRun, until = UNTIL_WOKEN): number | undefined {
  const due = rare.hasEndedWait ? now : Math.min(until, ...(rare.waits ?? []).map((wait) => wait.until));
  return due === UNTIL_WOKEN ? undefined : due;
}

/** `status` and `by` are for an approval. */
export function endWait(
  change: Change,
  run: OpenRun,
  wait: StoredWait,
  status: ApprovalStatus,
  by?: string,
): void {
  if (wait.approvalId !== undefined) endApproval(change, wait.approvalId, status, by);
  else if (wait.children) cancelChildren(change, wait.children);
  else endEventWait(change, waiterOfStep(run.id, wait.path));
  run.rare.waits = run.rare.waits?.filter((each) => each !== wait);
}

export function cancelWaits(change: Change, run: OpenRun): void {
  endDeferral(change, run);
  if (!run.rare.waits) return;
  for (const wait of run.rare.waits) endWait(change, run, wait, 'cancelled');
  run.rare.waits = run.rare.hasEndedWait = undefined;
}

/** For a run that has just been claimed. Its worker then finds these steps waiting for nothing, and times them out. */
export function endOverdueWaits(change: Change, run: OpenRun): void {
  const { rare } = run;
  endDeferral(change, run);
  if (!rare.waits) return;
  for (const wait of rare.waits)
    if (wait.until !== UNTIL_WOKEN && change.hasCome(wait.until)) endWait(change, run, wait, 'timed_out');
  if (rare.waits.length === 0) rare.waits = undefined;
  rare.hasEndedWait = undefined;
}

/** Ends the waits of each durable tool that these changes end, such as the loser of a race. */
export function endWaitsLeftBehind(change: Change, run: OpenRun, changes: StepChanges | undefined): void {
  for (const wait of run.rare.waits ?? []) {
    const statuses = ancestorsOf(wait.path).map((path) => changes?.get(path)?.status);
    if (!statuses.includes('done') && !statuses.includes('failed')) continue;
    const [childId] = wait.children?.open ?? [];
    endWait(change, run, wait, 'cancelled');
    // Another part may have been waiting for its turn behind this one.
    run.rare.hasEndedWait = true;
    if (statuses.includes('done'))
      endWaitingStep(change, run, wait.path, { status: 'skipped', details: { childId } });
  }
}

/** Ends a waiting step from outside its worker. */
export function endWaitingStep(
  change: Change,
  run: OpenRun,
  path: StepPath,
  ending: Pick<StepRecord, 'status' | 'output' | 'details'>,
): void {
  const { attempts = 1, startedAt = change.now, details } = loadStep(change, run, path) ?? {};
  const record = { ...ending, attempts, startedAt, completedAt: change.now };
  recordSteps(change, run, new Map([[path, withNotes(record, details?.notes)]]));
}

/** Ends each step that has been handed its event with the payload, and says whether there was one. */
export function takeEvents(change: Change, run: OpenRun): boolean {
  const { rare } = run;
  if (!rare.waits) return false;
  const open = rare.waits.length;
  for (const wait of rare.waits) {
    const event = wait.kind === 'event' ? eventFor(change, waiterOfStep(run.id, wait.path)) : undefined;
    if (event === undefined) continue;
    endWaitingStep(change, run, wait.path, { status: 'done', output: loadPayload(change, event) });
    rare.usedEvents = [...(rare.usedEvents ?? []), event];
    endWait(change, run, wait, 'cancelled');
    rare.hasEndedWait = true;
  }
  return rare.waits.length < open;
}

/** A limit may be in another partition, so a place that is given up is listed, and a worker takes it out of the wait queue. */
export function keepPlaces(change: Change, run: OpenRun, limits: string[] | undefined): void {
  for (const limit of run.rare.limits ?? [])
    if (!limits?.includes(limit))
      change.addMember(change.keys.cancelledWaiters, `${limit} ${run.id} ${run.owner}`);
  if (run.rare.limits ?? limits ?? run.rare.isWoken) Object.assign(run.rare, { limits, isWoken: undefined });
}
