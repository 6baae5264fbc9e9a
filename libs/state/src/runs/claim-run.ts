import {
  type Routine,
  type RoutineBody,
  type Trigger,
  jitterOffset,
  nextTick,
  planTicks,
} from '@tickwright/core';
import type { OpenWait, State, StepPath } from '@tickwright/runtime';
import type { Change } from '../change/change.ts';
import { findRoutine, holdRoutine, loadRoutineBody } from '../fleet/routines.ts';
import { type RoomWanted, chargedBy, hasAnyoneFilledQuota, hasFilledQuota } from '../storage/budget.ts';
import { resumeIfDue } from '../tasks/change-task.ts';
import { hasOverrides, loadOverrides, wasInPause } from '../tasks/owners.ts';
import { type TaskRecord, loadWholeTask, noteLatest, openRunsOf, saveTask } from '../tasks/task-record.ts';
import { endSchedule, schedule as scheduleTask } from '../tasks/task-status.ts';
import { type Hold, type MissingCode, acquire, claim, release } from '../work/leases.ts';
import { admit } from './admit.ts';
import { definitionOf } from './editions.ts';
import { endRun } from './end-run.ts';
import { takeLateResults } from './late-results.ts';
import { type OpenRun, emitOfRun, loadRun, saveRun } from './open-run.ts';
import { loadPinnedState, loadSteps, pinState, recordSteps, storeSteps } from './open-steps.ts';
import { recordPassedTicks } from './passed-ticks.ts';
import { type RunBody, type RunDefinition, lengthOfBody, loadBody, loadOwnDefinition } from './run-body.ts';
import { countStart } from './run-counts.ts';
import { endOverdueWaits, takeEvents } from './run-waits.ts';
import type { Steps } from './step-records.ts';
import { recordUnrun } from './unrun.ts';

/** A run in a worker's hands, with all that the worker needs to execute it. */
export interface RunClaim extends Hold {
  readonly task: TaskRecord | undefined;
  /** The task's record as it was stored, which spares the end of the run a read. */
  taskRecord: string | undefined;
  readonly owner: string;
  readonly trigger: Trigger;
  readonly given: RunBody | undefined;
  readonly runtimeId: string;
  readonly pool: string;
  /** The one that the run was accepted with. */
  readonly definition: RunDefinition;
  /** Undefined if no worker has published the routine that it names. */
  readonly body: RoutineBody | undefined;
  readonly routineName: string | undefined;
  readonly tick: number;
  /** Its start, or its latest resume. */
  readonly since: number;
  readonly records: Steps;
  readonly state: State | undefined;
  /** The step that the claim marked as started, which saves the first checkpoint. */
  readonly markedByClaim: StepPath | undefined;
  /** The claim of its tick began it, with no wait between. */
  readonly isFromTick: boolean;
  readonly takeovers: number;
  readonly isCancelled: boolean;
  /** Its owner has a `concurrency`, so it needs a permit first. */
  readonly isOwnerLimited: boolean;
  /** The size of its definition and its input, of which each claim has a copy. */
  readonly givenBytes: number;
  /** If it was deferred: the bytes that it needed then. */
  readonly neededBytes?: number;
  /** An event's payload or the task's state, for which its owner must have room if the run parks. */
  readonly chargedByClaim?: number;
  readonly missing?: MissingCode;
  /** Those that began before this claim, and go on. */
  readonly waits?: OpenWait[];
}

interface TickClaim {
  taskId: string;
  upTo: number;
  token: string;
  opensWithCall: (routine: Routine, runtimeId: string) => boolean;
  /** The owner's history has given way as far as it can. */
  isOutOfRoom?: boolean;
}

function markStarted(change: Change, run: OpenRun, path: StepPath): void {
  storeSteps(change, run, new Map([[path, { status: 'running', attempts: 1, startedAt: change.now }]]));
}

function begin(change: Change, task: TaskRecord | undefined, run: OpenRun): void {
  run.startedAt = change.now;
  pinState(change, run, task?.state);
  if (task) noteLatest(change, task, { lastRunAt: change.now });
  if (run.trigger === 'schedule') countStart(change, run.rare.notBefore ?? run.tick);
  emitOfRun(change, 'task.started', run);
}

/** A name that led nowhere when the run was created is looked up again. The caller saves the run. */
function bodyOf(change: Change, run: OpenRun, { routine }: RunDefinition): RoutineBody | undefined {
  const { rare } = run;
  if (!rare.routine) return { steps: routine as Routine };
  if (rare.routine.version === undefined) {
    ({ routine: rare.routine, totalSteps: run.totalSteps } = findRoutine(
      change,
      run.runtime,
      rare.routine.name,
    ));
    holdRoutine(change, rare.routine);
  }
  return loadRoutineBody(change, rare.routine);
}

/**
 * Answers a task's due ticks, and gives the caller the run that can start now. The lease alone would not prevent a
 * second run, since it is free again after a quick one. The watermark does. For an owner at its storage quota it
 * changes nothing, until the caller has tried to make room.
 */
export function claimTicks(
  change: Change,
  { taskId, upTo, token, opensWithCall, isOutOfRoom }: TickClaim,
): RunClaim | { needsRoom: RoomWanted } | undefined {
  const { now, settings } = change;
  hasOverrides(change);
  hasAnyoneFilledQuota(change);
  const whole = loadWholeTask(change, taskId);
  if (whole?.record.paused) return void resumeIfDue(change, whole);
  if (whole?.record.status !== 'active') return undefined;
  const { record: task, definition } = whole;
  const { schedule, routine } = definition;
  if (!schedule || task.isScheduleOver) return undefined;
  const plan = planTicks(
    definition,
    { watermark: task.watermark, upTo: Math.min(upTo, now), now, scheduledRuns: task.scheduledRuns ?? 0 },
    settings,
  );
  // A tick that comes before the commit would not be delivered again.
  const following = plan ? plan.following : nextTick(schedule, task.watermark);
  if (following !== undefined && following <= upTo) change.hasCome(following);
  // The sweep took its timer, which no timetable puts back.
  const setNextTimer = (): void => {
    if (following !== undefined && task.timetable === undefined)
      scheduleTask(change, task, schedule, following);
  };
  if (!plan && following === undefined) {
    // Its last tick passed between the check of the schedule and the commit that stored it.
    endSchedule(change, task);
    return void saveTask(change, task);
  }
  if (!plan) return void setNextTimer();

  const overrides = loadOverrides(change, task.owner);
  const isFull = hasFilledQuota(change, task.owner, overrides);
  if (isFull && !isOutOfRoom) return { needsRoom: { owner: task.owner, bytes: 1 } };

  const { paused } = overrides;
  if (paused ?? plan.missed) recordPassedTicks(change, task, schedule, plan, overrides);
  task.watermark = plan.watermark;
  setNextTimer();
  const isOwnerLimited = overrides.concurrency !== undefined;
  const markedByClaim =
    !isOwnerLimited && typeof routine !== 'string' && opensWithCall(routine, task.runtime) ? '0' : undefined;
  const started: { run?: OpenRun; record?: string } = {};
  const startNow = (run: OpenRun): boolean => {
    if (started.run || !acquire(change, run.work, token)) return false;
    begin(change, task, run);
    if (markedByClaim) markStarted(change, run, markedByClaim);
    started.run = run;
    started.record = saveRun(change, run);
    return true;
  };

  const jitter = jitterOffset(schedule, taskId);
  for (const tick of paused ? [] : plan.ticks) {
    const wanted = {
      trigger: 'schedule',
      tick,
      routine,
      keepsPlace: plan.keepsPlace,
      notBefore: jitter > 0 ? tick + jitter : undefined,
    } as const;
    const outcome = wasInPause(overrides, tick)
      ? { refused: 'owner_paused', blockedBy: openRunsOf(change, task)[0] }
      : isFull
        ? { refused: 'quota_exceeded', blockedBy: undefined }
        : admit(change, task, wanted, startNow);
    if ('refused' in outcome)
      recordUnrun(change, task, 'SKIPPED', {
        reason: outcome.refused,
        blockedBy: outcome.blockedBy,
        first: tick,
        last: tick,
        count: 1,
      });
    else if (task.maxRuns) task.scheduledRuns = (task.scheduledRuns ?? 0) + 1;
  }
  if (following === undefined || (task.scheduledRuns ?? 0) >= (task.maxRuns ?? Infinity))
    endSchedule(change, task);
  const taskRecord = saveTask(change, task);

  const { run, record } = started;
  if (!run) return undefined;
  return {
    id: run.id,
    token,
    record,
    work: run.work,
    task,
    taskRecord,
    owner: task.owner,
    trigger: run.trigger,
    given: undefined,
    runtimeId: run.runtime,
    pool: run.work.pool,
    definition,
    body: bodyOf(change, run, definition),
    routineName: run.rare.routine?.name,
    tick: run.tick,
    since: now,
    records: new Map(),
    state: task.state,
    markedByClaim,
    isFromTick: true,
    takeovers: 0,
    isCancelled: false,
    isOwnerLimited,
    givenBytes: whole.bytes,
  };
}

/** A named routine comes with its runtime, so it has no version to drift from. */
function definitionByName({ rare: { routine } }: OpenRun): RunDefinition | undefined {
  return routine && { routine: routine.name, version: '' };
}

/** Takes an open run that is due, that has been handed its event, or whose holder was given up for dead. */
export function claimRun(
  change: Change,
  { id, token, opensWithCall }: Hold & Partial<Pick<TickClaim, 'opensWithCall'>>,
): RunClaim | undefined {
  hasOverrides(change);
  const run = loadRun(change, id);
  const [given, own] = [loadBody(change, id), loadOwnDefinition(change, id)];
  const whole = run?.taskId === undefined ? undefined : loadWholeTask(change, run.taskId);
  if (!run || (run.taskId !== undefined && !whole)) return undefined;
  const definition = whole ? definitionOf(change, whole, run) : (own ?? definitionByName(run));
  if (!definition) return undefined;
  const { work, rare } = run;
  const task = whole?.record;
  const wasHeld = work.holder !== undefined;

  // Its task's cancel has yet to reach it, or its end was left to a worker.
  const reason = task?.status === 'cancelled' ? 'task_cancelled' : work.cancel;
  if (reason !== undefined && !wasHeld) {
    endRun(change, task, run, { status: 'CANCELLED', extra: { reason } });
    if (task) saveTask(change, task);
    return undefined;
  }
  const charged = chargedBy(change, run.owner);
  // Here an event and a timeout stop racing.
  const hasEvent = takeEvents(change, run);
  const neededBytes = rare.neededBytes;
  if ((hasEvent && !wasHeld) || neededBytes !== undefined) {
    release(change, work);
    work.due = change.now;
  }
  if (!claim(change, work, token)) {
    if (hasEvent) saveRun(change, run);
    return undefined;
  }
  endOverdueWaits(change, run);
  rare.wait = undefined;
  if (rare.hasLateResults) recordSteps(change, run, takeLateResults(change, run, loadSteps(change, run)));
  if (wasHeld) emitOfRun(change, 'run.taken_over', run);
  const isOwnerLimited = loadOverrides(change, run.owner).concurrency !== undefined;
  const isNew = run.startedAt === undefined;
  if (isNew) begin(change, task, run);
  const body = bodyOf(change, run, definition);
  const records = loadSteps(change, run);
  const { routine } = definition;
  const mayMark = isNew && run.trigger === 'start' && !isOwnerLimited && typeof routine !== 'string';
  const markedByClaim = mayMark && opensWithCall?.(routine, run.runtime) ? '0' : undefined;
  if (markedByClaim) markStarted(change, run, markedByClaim);
  return {
    id,
    token,
    record: saveRun(change, run),
    work: run.work,
    task,
    taskRecord: task && saveTask(change, task),
    owner: run.owner,
    trigger: run.trigger,
    given,
    runtimeId: run.runtime,
    pool: work.pool,
    definition,
    body,
    routineName: rare.routine?.name,
    tick: run.tick,
    since: rare.resumedAt ?? run.startedAt ?? change.now,
    records,
    state: loadPinnedState(change, run),
    markedByClaim,
    isFromTick: false,
    givenBytes: (whole?.bytes ?? rare.definitionBytes ?? 0) + lengthOfBody(change, id),
    neededBytes,
    takeovers: work.takeovers,
    isCancelled: work.cancel !== undefined,
    chargedByClaim: chargedBy(change, run.owner) - charged,
    missing: rare.missing,
    waits: rare.waits,
    isOwnerLimited,
  };
}
