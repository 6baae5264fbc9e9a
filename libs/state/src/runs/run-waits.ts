import type { ApprovalStatus } from '@tickwright/core';
import type { StepChanges, Wait as StepWait } from '@tickwright/runtime';
import { endApproval, requestApproval } from '../approvals.ts';
import type { Change } from '../change/change.ts';
import { awaitEvent, endEventWait, eventFor } from '../events/event-waits.ts';
import { loadPayload } from '../events/stored-events.ts';
import { makeDue } from '../work/leases.ts';
import { beginChildren, cancelChildren } from './children.ts';
import { endDeferral } from './deferred-runs.ts';
import { type OpenRun, loadSteps, recordSteps } from './open-run.ts';

// A parked run's wait for an event, an approval or its children, and its places at limits. The caller saves the run.

/** An event that came early makes the run due at once. */
export function beginWait(change: Change, run: OpenRun, wait: StepWait): void {
  if (wait.kind === 'child') return beginChildren(change, run, wait);
  const { id, owner, runtime, work, rare } = run;
  rare.wait = { kind: wait.kind, step: wait.path };
  if (wait.kind === 'approval') {
    rare.wait.key = requestApproval(change, run, wait);
    rare.wait.goesOnIfDenied = wait.goesOnIfDenied;
  }
  const event =
    wait.kind === 'event' &&
    awaitEvent(change, {
      id,
      pool: work.pool,
      owner,
      runtime,
      type: wait.eventType,
      key: wait.eventKey,
      since: run.startedAt ?? change.now,
      used: rare.usedEvents,
      deadline: wait.until,
    });
  makeDue(change, work, event ? change.now : wait.until);
}

/** `status` and `by` are for an approval. */
export function endWait(change: Change, run: OpenRun, status: ApprovalStatus, by?: string): void {
  endDeferral(change, run);
  const { wait, children } = run.rare;
  if (children) cancelChildren(change, run);
  if (wait?.step === undefined) return;
  if (wait.key === undefined) endEventWait(change, run.id);
  else endApproval(change, wait.key, status, by);
  run.rare.wait = { kind: wait.kind };
}

/** The change that ends the waiting step from outside its worker. */
export function endedStep(
  change: Change,
  run: OpenRun,
  output: string | undefined,
  error?: string,
): StepChanges {
  const path = run.rare.wait?.step ?? '';
  const { attempts = 1, startedAt = change.now } = loadSteps(change, run).get(path) ?? {};
  const ending =
    error === undefined ? ({ status: 'done' } as const) : ({ status: 'failed', details: { error } } as const);
  return new Map([[path, { ...ending, attempts, startedAt, completedAt: change.now, output }]]);
}

/** If the run has been handed its event, ends the waiting step with the payload, and says so. */
export function takeEvent(change: Change, run: OpenRun): boolean {
  const { wait, usedEvents = [] } = run.rare;
  const event = wait?.step !== undefined && wait.key === undefined ? eventFor(change, run.id) : undefined;
  if (event === undefined) return false;
  recordSteps(change, run, endedStep(change, run, loadPayload(change, event)));
  run.rare.usedEvents = [...usedEvents, event];
  endWait(change, run, 'cancelled');
  return true;
}

/** A limit may be in another partition, so a place that is given up is listed, and a worker takes it out of the wait queue. */
export function keepPlaces(change: Change, run: OpenRun, limits: string[] | undefined): void {
  for (const limit of run.rare.limits ?? [])
    if (!limits?.includes(limit))
      change.addMember(change.keys.cancelledWaiters, `${limit} ${run.id} ${run.owner}`);
  if (run.rare.limits ?? limits ?? run.rare.isWoken) Object.assign(run.rare, { limits, isWoken: undefined });
}
