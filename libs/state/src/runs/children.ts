import { type RunStatus, formatBytes } from '@tickwright/core';
import {
  type ChildCalls,
  type StepPath,
  type StepRecord,
  changesToResume,
  childToResume,
  hasOwnDoubt,
  isInDoubt,
  isOfOutput,
  lastStepRun,
  queuedPath,
  runOutputJson,
  showProgress,
} from '@tickwright/runtime';
import type { Change, Reader } from '../change/change.ts';
import { LEEWAY, isWithinQuota } from '../storage/budget.ts';
import { makeDue } from '../work/leases.ts';
import { loadFailedRun } from './failed-runs.ts';
import { type RunExtra, loadRow } from './history.ts';
import { type OpenRun, type StoredWait, loadEach, loadRun, saveRun, wakeFromWait } from './open-run.ts';
import { loadStep, loadSteps, recordSteps } from './open-steps.ts';
import { createRun, openWithoutTask, reopen } from './start-run.ts';
import type { Steps } from './step-records.ts';
import { isIndexedAsUnknown } from './unknown-runs.ts';

// The children of a parked run. The commit that ends one records it in its parent and starts the next, so each starts
// once whatever crashes, and the parent needs no worker until the last has ended.

type Children = NonNullable<StoredWait['children']>;
type Result = Pick<StepRecord, 'status' | 'output' | 'details'>;

/** The caller saves the parent. */
export function beginChildren(change: Change, parent: OpenRun, wait: StoredWait, calls: ChildCalls): void {
  const { routine, count, concurrency, stopsOnError, room, lineage } = calls;
  wait.children = { routine, count, concurrency, stopsOnError, room, lineage, next: 0, open: [] };
  startChildren(change, parent, wait, wait.children);
}

function startChildren(change: Change, parent: OpenRun, wait: StoredWait, children: Children): void {
  const wanted = parent.work.cancel === undefined ? children.concurrency - children.open.length : 0;
  for (let left = wanted; left > 0 && children.next < children.count; left -= 1) {
    const queuedAt = queuedPath(wait.path, children.next++);
    const queued = loadStep(change, parent, queuedAt);
    const part = queued?.details?.queuedFor;
    if (!queued || part === undefined) continue;
    const result = startChild(change, parent, children, { ...queued, part });
    const completedAt = result.status === 'waiting' ? undefined : change.now;
    const record = { ...result, attempts: queued.attempts + 1, startedAt: change.now, completedAt };
    recordSteps(
      change,
      parent,
      new Map([
        [queuedAt, undefined],
        [part, record],
      ]),
    );
    if (completedAt !== undefined && result.status !== 'done') children.next = children.count;
  }
  if (children.open.length === 0) wakeFromWait(change, parent, wait);
}

function startChild(
  change: Change,
  { id: parentId, owner, runtime, work }: OpenRun,
  children: Children,
  { part, output: input, details: { childId, resume } = {} }: StepRecord & { part: StepPath },
): Result {
  const { routine, lineage } = children;
  if (!change.peek(() => isWithinQuota(change, owner, LEEWAY))) {
    const error = `${owner} has no room for the child in its storage quota; make room, and resume this run`;
    return { status: 'failed', details: { reason: 'quota_exceeded', error, childId, resume } };
  }
  let child: OpenRun | undefined;
  if (childId !== undefined && resume) {
    child = loadFailedRun(change, childId);
    if (!child) return rejoinChild(change, children, childId, { id: parentId, path: part });
    const steps = loadSteps(change, child);
    if (!resume.unknownOutcome && [...steps.values()].some(hasOwnDoubt)) {
      const doubt = `its child ${childId} now has a call whose outcome is unknown`;
      return { status: 'unknown', details: { reason: 'outcome_unknown', error: doubt, childId } };
    }
    reopen(change, undefined, child, changesToResume(steps, resume.unknownOutcome, change.now, hasOwnDoubt));
  } else {
    const body = {
      input: input === undefined ? undefined : (JSON.parse(input) as unknown),
      parentId,
      lineage,
    };
    child = createRun(
      change,
      { owner, runtime, pool: work.pool, definition: { routine, version: '' }, body },
      'parent',
    );
  }
  child.rare.parent = { id: parentId, path: part };
  openWithoutTask(change, child);
  return waitForChild(children, child.id);
}

/** A call that is unknown only through its descendants needs no answer once they have had their own. */
export function needsAnswer(reader: Reader, record: StepRecord): boolean {
  if (!isInDoubt(record)) return false;
  const childId = childToResume(record);
  if (childId === undefined) return true;
  const [isUnknown, row] = [isIndexedAsUnknown(reader, childId), loadRow(reader, childId)];
  // A child that is open again has no row.
  return isUnknown && (!row || [...row.steps.values()].some((step) => needsAnswer(reader, step)));
}

/** The descendant whose unknown call may be a later one than the parent knows of, since it has gone on by itself. */
export function childReopenedSince(reader: Reader, record: StepRecord, since: number): string | undefined {
  const childId = childToResume(record);
  if (childId === undefined || !needsAnswer(reader, record)) return undefined;
  const row = loadRow(reader, childId);
  if (!row || (row.extra.resumedAt ?? 0) > since) return childId;
  return [...row.steps.values()].map((step) => childReopenedSince(reader, step, since)).find(Boolean);
}

function waitForChild({ open }: Children, childId: string): Result {
  open.push(childId);
  // If the parent ends around it, some of its steps may have taken effect.
  return { status: 'waiting', details: { childId, isUnknown: true } };
}

function isOutputCut(steps: Steps): boolean {
  const last = lastStepRun(steps);
  return [...steps].some(([path, { isCut }]) => isCut && last !== undefined && isOfOutput(steps, last, path));
}

/** For a child that has since been resumed or settled by its own id. A new one would repeat its steps. */
function rejoinChild(
  change: Change,
  children: Children,
  childId: string,
  parent: OpenRun['rare']['parent'],
): Result {
  const child = loadRun(change, childId);
  if (child) {
    child.rare.parent = parent;
    saveRun(change, child);
    return waitForChild(children, childId);
  }
  const row = loadRow(change, childId);
  const hasSucceeded = row?.status === 'SUCCESS';
  if (hasSucceeded && !isOutputCut(row.steps)) {
    const result = resultOf(change, children, row);
    return { ...result, details: { ...result.details, childId } };
  }
  const error = hasSucceeded
    ? `its child ${childId} has succeeded, but history has cut its output; settle this call as "done", with the output`
    : `its child ${childId} is no longer kept; "retry" starts a new one`;
  return { status: 'unknown', details: { reason: 'child_gone', error } };
}

interface ChildEnd {
  status: RunStatus;
  extra: RunExtra;
  steps: Steps;
}

function resultOf(change: Change, children: Children, { status, extra, steps }: ChildEnd): Result {
  if (status !== 'SUCCESS') {
    const isUnknown = showProgress(steps, status).outcomeUnknown;
    const cause = extra.reason === 'cancelled' ? '' : ` (${extra.reason})`;
    const details =
      status === 'CANCELLED'
        ? { reason: 'child_cancelled', error: `the child was cancelled${cause}` }
        : { reason: isUnknown ? 'outcome_unknown' : 'child_failed', error: extra.error };
    return { status: isUnknown ? 'unknown' : 'failed', details };
  }
  const output = runOutputJson(steps);
  const { maxOutputBytes, maxRunBytes } = change.settings;
  const bytes = Buffer.byteLength(output);
  if (bytes <= Math.min(maxOutputBytes, children.room)) {
    children.room -= bytes;
    return { status: 'done', output };
  }
  const limit =
    bytes > maxOutputBytes
      ? `${formatBytes(maxOutputBytes)} for a step`
      : `${formatBytes(maxRunBytes)} for a run`;
  const error = `the child ran, but its output of ${bytes} bytes would pass the limit of ${limit}`;
  return { status: 'unknown', details: { reason: 'bad_output', error } };
}

/** For a run that has ended. This changes the record of its parent, so a caller must not hold a copy of that. */
export function tellParent(change: Change, child: OpenRun, end: ChildEnd): void {
  const { id, path } = child.rare.parent ?? {};
  const parent = id === undefined ? undefined : loadRun(change, id);
  const waits = parent?.rare.waits ?? [];
  const wait = waits.find((each) => each.children?.open.includes(child.id));
  const children = wait?.children;
  if (!parent || path === undefined || !children) return;
  children.open = children.open.filter((each) => each !== child.id);
  const { attempts = 1, startedAt = change.now } = loadStep(change, parent, path) ?? {};
  const result = resultOf(change, children, end);
  const record = {
    ...result,
    attempts,
    startedAt,
    completedAt: change.now,
    details: { ...result.details, childId: child.id },
  };
  recordSteps(change, parent, new Map([[path, record]]));
  // Errors count towards the run's limit too. Past it the parent is woken, and fails.
  children.room -= Buffer.byteLength(result.details?.error ?? '');
  for (const { children: others } of waits) if (others) others.room = Math.min(others.room, children.room);
  if (children.room < 0 || (result.status !== 'done' && children.stopsOnError))
    children.next = children.count;
  startChildren(change, parent, wait, children);
  saveRun(change, parent);
}

/** Workers end the children, and so each one's own in turn, which keeps every commit small. */
export function cancelChildren(change: Change, { open }: Children): void {
  for (const child of loadEach(change, open)) {
    child.work.cancel ??= 'parent_ended';
    child.rare.parent = undefined;
    if (child.work.holder === undefined) makeDue(change, child.work, change.now);
    else change.send('PUBLISH', change.keys.cancellations, child.id);
    saveRun(change, child);
  }
}
