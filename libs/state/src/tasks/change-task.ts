import { type Schedule, dueTicks, fieldError, formatBytes, nextTick, ticksOf } from '@tickwright/core';
import { type State, sizeOfState, withState } from '@tickwright/runtime';
import type { Change } from '../change/change.ts';
import { addTrigger, removeTrigger } from '../events/trigger-index.ts';
import { addLabels, removeLabels } from '../labels.ts';
import { addToRuntime, removeFromRuntime } from '../list-indexes.ts';
import { replaceDefinition } from '../runs/editions.ts';
import { startNextInQueue } from '../runs/end-run.ts';
import { keepOutline } from '../runs/outlines.ts';
import { trimHistory } from '../runs/retention.ts';
import { recordUnrun } from '../runs/unrun.ts';
import { LEEWAY, isWithinQuota, withinQuota } from '../storage/budget.ts';
import { deliver } from '../work/outbox.ts';
import { type Definition, encodeDefinition } from './definition-codec.ts';
import { clearFailures, failuresOf, listAsFailing } from './failure-count.ts';
import { cancelRunsOf } from './end-task.ts';
import { type Pause, countTasksOf, hasOverrides, quotaInTheWay, takeQuota } from './owners.ts';
import {
  type Identity,
  type Policies,
  type StoredTask,
  type TaskRecord,
  addTask,
  emitOfTask,
  forgetLatest,
  isLive,
  keyFieldOf,
  loadLatest,
  loadWholeTask,
  saveTask,
  scheduleOf,
} from './task-record.ts';
import {
  awaitEndOfPause,
  endSchedule,
  forgetKey,
  pause,
  retire,
  schedule,
  setStatus,
  unschedule,
} from './task-status.ts';

// What a caller can do with a task.

/** A task that passed every check and is ready to be stored. */
export interface Draft {
  definition: Definition;
  policies: Policies;
}

/** The caller checked its request against this revision, and must do so again if the task has changed since. */
export interface Seen {
  id: string;
  revision: number;
}

export type TaskRefusal = { refused: 'stale' | 'key_taken' } | { refused: 'quota'; quota: number };

const SMALL_UPDATE = 100;
const STALE = { refused: 'stale' } as const;

/** A one-off's tick counts even when it is already a moment old. */
function firstTick(given: Schedule | undefined, now: number): number | undefined {
  return nextTick(given, ticksOf(given).repeats ? now : 0);
}

interface Creation extends Draft {
  identity: Identity;
  /** A task that no longer answers for the digest. */
  supersedes?: string;
  dryRun?: boolean;
}

/** Stores a new task, if its key or digest is free and its owner has room. Returns its id, which is empty in a dry run. */
export function createTask(
  change: Change,
  { identity, definition, policies, supersedes, dryRun }: Creation,
): string | TaskRefusal {
  const { keys, now } = change;
  const field = keyFieldOf(identity);
  const holder = field && change.field(keys.taskKeys, field);
  if (holder && holder !== supersedes) return { refused: 'key_taken' };
  const quota = quotaInTheWay(change, identity.owner);
  if (quota !== undefined) return { refused: 'quota', quota };
  if (dryRun) return '';

  const id = change.newId('task');
  const task: TaskRecord = {
    id,
    ...identity,
    ...policies,
    status: 'active',
    revision: 1,
    priority: takeQuota(change, identity.owner),
    watermark: now,
  };
  if (task.overlap !== 'allow') task.rows = 0;
  if (task.timetable && change.score(keys.timetables + task.pool, task.timetable) === undefined)
    task.openedTimetable = true;
  if (definition.schedule)
    schedule(change, task, definition.schedule, firstTick(definition.schedule, definition.since) ?? now);
  addTrigger(change, task);
  withinQuota(change, task.owner, () => {
    addTask(change, task, encodeDefinition(definition));
    addLabels(change, task, definition.metadata);
    addToRuntime(change, task);
  });
  change.index(keys.tasks, id);
  change.addMember(keys.ownerTasks + task.owner, id);
  if (field) change.setField(keys.taskKeys, field, id);
  emitOfTask(change, 'task.registered', task);
  return id;
}

createTask.firstReads = (change: Change, { identity, policies: { pool, timetable } }: Creation): void => {
  const field = keyFieldOf(identity);
  if (field) change.field(change.keys.taskKeys, field);
  if (timetable) change.score(change.keys.timetables + pool, timetable);
  hasOverrides(change);
  countTasksOf(change, identity.owner);
  isWithinQuota(change, identity.owner);
};

function loadUnchanged(change: Change, { id, revision }: Seen): StoredTask | undefined {
  const task = loadWholeTask(change, id);
  return task?.record.revision === revision ? task : undefined;
}

/** Answers the due ticks that have no answer yet, those of a pause included. */
function skipOwedTicks(
  change: Change,
  { record: task, definition }: StoredTask,
  reason: string,
  upTo = change.now,
): void {
  if (isLive(task) && !task.isScheduleOver) {
    const owed = dueTicks(definition.schedule, task.watermark, upTo);
    if (owed) recordUnrun(change, task, 'SKIPPED', { ...owed, reason: task.paused ? 'paused' : reason });
    // A tick that comes before the commit would be owed too.
    change.hasCome(nextTick(definition.schedule, Math.max(change.now, task.watermark)) ?? 0);
  }
  task.watermark = Math.max(task.watermark, upTo);
}

interface Update extends Seen, Draft {
  isNewSchedule: boolean;
  /** The runs so far still count against `maxRuns` under a new schedule. */
  keepsRunCount: boolean;
  /** Names to set in its state, or null to reset that. */
  state?: State | null;
  dryRun?: boolean;
}

/** Replaces a task's definition. A new schedule counts from now. That, or an `on`, revives a finished task. */
export function updateTask(change: Change, update: Update): 'changed' | TaskRefusal {
  const { definition, policies, isNewSchedule } = update;
  const stored = loadUnchanged(change, update);
  if (!stored) return STALE;
  const task = stored.record;
  const isFinished = task.status === 'finished';
  const isRevived = isFinished && (isNewSchedule || policies.channel !== undefined);
  const quota = isRevived ? quotaInTheWay(change, task.owner) : undefined;
  if (quota !== undefined) return { refused: 'quota', quota };
  if (update.state !== undefined) task.state = stateAfter(change, task, update.state);
  if (update.dryRun) return 'changed';

  const isMoved = isNewSchedule || task.pool !== policies.pool;
  if (isMoved) unschedule(change, task);
  if (isNewSchedule) skipOwedTicks(change, stored, 'schedule_changed');
  if (isNewSchedule && !update.keepsRunCount) task.scheduledRuns = undefined;
  const isScheduleOver = !isNewSchedule && (isFinished || task.isScheduleOver);
  if (isLive(task)) removeTrigger(change, task);
  if (isRevived) {
    task.priority = takeQuota(change, task.owner);
    task.endedAt = undefined;
    setStatus(change, task, 'active');
    if (failuresOf(change, task) > 0) listAsFailing(change, task);
  }
  const json = encodeDefinition(definition);
  // An owner at its quota can still lower `retention`, which makes the definition a little longer.
  const isSmall = Buffer.byteLength(json) <= change.size(change.keys.taskDefinitions, task.id) + SMALL_UPDATE;
  withinQuota(
    change,
    task.owner,
    () => {
      keepOutline(change, stored, definition);
      replaceDefinition(change, task, json);
      removeLabels(change, task, stored.definition.metadata);
      addLabels(change, task, definition.metadata);
    },
    isSmall ? LEEWAY : 1,
  );
  if (task.runtime !== policies.runtime) {
    removeFromRuntime(change, task);
    addToRuntime(change, { ...task, runtime: policies.runtime }, { isMoved: true });
  }
  applyPolicies(change, task, policies);
  if (isLive(task)) addTrigger(change, task);
  task.isScheduleOver = undefined;
  if (isScheduleOver && isLive(task)) {
    // It is on no timetable, whatever its schedule says.
    task.timetable = undefined;
    endSchedule(change, task);
  }

  if (isMoved) reschedule(change, task, definition, !isNewSchedule);
  const first = firstTick(definition.schedule, Math.max(change.now, task.watermark));
  // A paused one-off for "now" is already a moment old, and still gets its row.
  if (isNewSchedule && task.paused && !task.timetable && first !== undefined)
    task.watermark = Math.min(task.watermark, first - 1);

  task.revision += 1;
  task.updatedAt = change.now;
  startNextInQueue(change, task);
  trimHistory(change, task);
  saveTask(change, task);
  emitOfTask(change, 'task.updated', task);
  return 'changed';
}

function reschedule(change: Change, task: TaskRecord, definition: Definition, mayOweTicks: boolean): void {
  if (task.status !== 'active') return awaitEndOfPause(change, task);
  if (!definition.schedule || task.isScheduleOver) return;
  const first = firstTick(definition.schedule, Math.max(change.now, task.watermark));
  if (first !== undefined) schedule(change, task, definition.schedule, first);
  // The claim ends a schedule that has run out. And the new pool may already be past a tick that is still owed.
  if (first === undefined || (mayOweTicks && dueTicks(definition.schedule, task.watermark, change.now)))
    deliver(change, task.pool, task.id);
}

export function moveTask(change: Change, id: string, pool: string): void {
  const stored = loadWholeTask(change, id);
  if (!stored) return;
  const { record: task, definition } = stored;
  unschedule(change, task);
  task.pool = pool;
  reschedule(change, task, definition, true);
  saveTask(change, task);
}

function stateAfter({ settings }: Change, task: TaskRecord, changes: State | null): State | undefined {
  const state = changes ? withState(task.state, changes) : undefined;
  if (sizeOfState(state ?? {}) <= settings.maxStateBytes) return state;
  throw fieldError('too_large', 'state', `would be over the limit of ${formatBytes(settings.maxStateBytes)}`);
}

function applyPolicies(change: Change, task: TaskRecord, policies: Policies): void {
  if (task.overlap === 'allow' && policies.overlap !== 'allow') {
    Object.assign(task, loadLatest(change, task), { hasOverlapped: true });
    forgetLatest(change, task);
  }
  const { runtime, pool, timetable, channel, maxRuns, overlap, pauseAfter, keepRuns, keepFor, fullOutputs } =
    policies;
  Object.assign(task, {
    runtime,
    pool,
    timetable,
    channel,
    maxRuns,
    overlap,
    pauseAfter,
    keepRuns,
    keepFor,
    fullOutputs,
    lineage: policies.lineage,
  } satisfies Record<keyof Policies, unknown>);
}

function changeStatus(
  change: Change,
  seen: Seen,
  reason: string,
  apply: (task: StoredTask) => void,
): 'changed' | TaskRefusal {
  const task = loadUnchanged(change, seen);
  if (!task) return STALE;
  skipOwedTicks(change, task, reason);
  apply(task);
  saveTask(change, task.record);
  return 'changed';
}

interface PauseRequest extends Seen, Omit<Pause, 'at'> {
  /** What has kept the task's due ticks from running, if anything has. Their row says this, and not `paused`. */
  heldUpBy?: string;
}

export function pauseTask(
  change: Change,
  { by, reason, until, heldUpBy = 'paused', ...seen }: PauseRequest,
): 'changed' | TaskRefusal {
  return changeStatus(change, seen, heldUpBy, ({ record }) =>
    pause(change, record, by, reason ?? record.paused?.reason, until),
  );
}

/** It goes on after its watermark. A task whose schedule ran out during the pause finishes instead. */
function resume(change: Change, stored: StoredTask): void {
  const [task, given] = [stored.record, scheduleOf(stored)];
  const next = nextTick(given, task.watermark);
  if (given && next === undefined) endSchedule(change, task);
  if (!isLive(task)) return;
  unschedule(change, task);
  clearFailures(change, task);
  setStatus(change, task, 'active');
  task.paused = undefined;
  if (given && next !== undefined) schedule(change, task, given, next);
  emitOfTask(change, 'task.resumed', task);
}

export function resumeTask(change: Change, seen: Seen): 'changed' | TaskRefusal {
  return changeStatus(change, seen, 'paused', (task) => resume(change, task));
}

/** Ticks from the pause's end on are owed, however late a worker comes to it. */
export function resumeIfDue(change: Change, task: StoredTask): void {
  const until = task.record.paused?.until;
  if (until === undefined) return;
  if (until > change.now) return awaitEndOfPause(change, task.record);
  skipOwedTicks(change, task, 'paused', until - 1);
  resume(change, task);
  saveTask(change, task.record);
}

/** The status is the lasting intent. Runs past the first page are cancelled by later commits, or when they come due. */
export function cancelTask(change: Change, seen: Seen): 'changed' | TaskRefusal {
  return changeStatus(change, seen, 'task_cancelled', ({ record: task }) => {
    retire(change, task, 'cancelled');
    forgetKey(change, task);
    cancelRunsOf(change, task);
  });
}
