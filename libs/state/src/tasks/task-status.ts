import { type Schedule, type TaskStatus, ticksOf, toInstant } from '@tickwright/core';
import type { Change } from '../change/change.ts';
import { membersOf } from '../change/ranges.ts';
import { removeTrigger } from '../events/trigger-index.ts';
import { removeLabels } from '../labels.ts';
import { ownerTasksKey, removeFromRuntime } from '../list-indexes.ts';
import { clearTimer, deliver, deliverAt } from '../work/outbox.ts';
import { clearFailures, unlistAsFailing } from './failure-count.ts';
import { returnQuota } from './owners.ts';
import {
  type TaskRecord,
  emitOfTask,
  forgetLatest,
  isLive,
  keyFieldOf,
  loadWholeTask,
  removeTask,
} from './task-record.ts';

// A task's status, and the place on a timetable or a timer that goes with being active. The caller saves the task.

/** A pool's timetables are scored by their next tick. Each has a set of members, which sort by priority and then id. */
export function membersKey(keys: Change['keys'], pool: string, timetable: string): string {
  return `${keys.members}${pool}:${timetable}`;
}

function memberOf({ id, priority }: TaskRecord): string {
  return priority.toString(16).padStart(5, '0') + id;
}

export function splitMember(member: string): { id: string; priority: number } {
  return { id: member.slice(5), priority: parseInt(member.slice(0, 5), 16) };
}

export function schedule(change: Change, task: TaskRecord, given: Schedule, nextTick: number): void {
  const { id, pool, timetable } = task;
  if (timetable === undefined) {
    // A one-off for "now" is already a moment old, and still owed.
    task.watermark = Math.min(task.watermark, nextTick - 1);
    return deliverAt(change, pool, id, nextTick, task.priority, ticksOf(given).repeats);
  }
  change.addMember(membersKey(change.keys, pool, timetable), memberOf(task));
  indexIfBounded(change, id, given);
  // The sweep of a tick that has come may already be past this member.
  if (change.hasCome(nextTick)) deliver(change, pool, id, task.priority);
  const timetables = change.keys.timetables + pool;
  const due = change.score(timetables, timetable);
  // The earliest tick wins: the members so far may all have a later startAt.
  if (due === undefined || nextTick < due) change.addMember(timetables, timetable, nextTick);
  if (due === undefined) change.jobs.push({ kind: 'arm', pool, timetable, due: nextTick });
}

/** A paused task's timer is free for the end of its pause. */
export function awaitEndOfPause(change: Change, { id, pool, paused, priority }: TaskRecord): void {
  if (paused?.until !== undefined) deliverAt(change, pool, id, paused.until, priority, true);
}

export function unschedule(change: Change, task: TaskRecord): void {
  const { keys } = change;
  const { id, pool, timetable } = task;
  if (task.status !== 'active' && task.paused?.until === undefined) return;
  if (timetable === undefined || task.paused)
    return clearTimer(
      change,
      pool,
      id,
      change.peek(() => change.score(keys.timers + pool, id)),
    );
  const members = membersKey(keys, pool, timetable);
  change.removeMember(members, memberOf(task));
  change.removeMember(keys.boundedTasks, id);
  if (!change.isBelow(membersOf(members), 1)) return;
  change.removeMember(keys.timetables + pool, timetable);
  change.setField(keys.sweepCursors + pool, timetable, undefined);
  change.jobs.push({ kind: 'disarm', pool, timetable });
}

/** Lets a list find the few tasks that are not active among millions. */
export function setStatus(change: Change, task: TaskRecord, status: TaskStatus): void {
  if (task.status !== 'active') change.removeMember(change.keys.tasksByStatus + task.status, task.id);
  if (status !== 'active') change.addMember(change.keys.tasksByStatus + status, task.id);
  change.removeMember(ownerTasksKey(change.keys, task.owner, task.status), task.id);
  change.addMember(ownerTasksKey(change.keys, task.owner, status), task.id);
  task.status = status;
  task.revision += 1;
}

/** Lets the coming load count a timetable's members, and read only those that may sit some of its ticks out. */
export function indexIfBounded(change: Change, id: string, given: Schedule): void {
  if (isBounded(given)) change.addMember(change.keys.boundedTasks, id);
}

export function isBounded(given: Schedule): boolean {
  return !('at' in given) && (given.startAt ?? given.endAt ?? given.maxRuns) !== undefined;
}

export function pause(
  change: Change,
  task: TaskRecord,
  by: string,
  reason: string | undefined,
  until?: number,
): void {
  unschedule(change, task);
  setStatus(change, task, 'paused');
  task.paused = { by, at: task.paused?.at ?? change.now, reason, until };
  awaitEndOfPause(change, task);
  emitOfTask(change, 'task.paused', task, undefined, { by, reason, until: until && toInstant(until) });
}

/** Its record stays for as long as its history. */
export function retire(change: Change, task: TaskRecord, status: 'finished' | 'cancelled'): void {
  unschedule(change, task);
  if (isLive(task)) {
    returnQuota(change, task.owner);
    removeTrigger(change, task);
    unlistAsFailing(change, task);
  }
  setStatus(change, task, status);
  task.paused = undefined;
  task.endedAt = change.now;
  change.addMember(change.keys.expiries, task.id, change.now);
  emitOfTask(change, `task.${status}`, task);
}

/** For a schedule that has run out. A task that events start outlives it. */
export function endSchedule(change: Change, task: TaskRecord): void {
  if (task.channel === undefined) return retire(change, task, 'finished');
  if (!task.paused) unschedule(change, task);
  task.timetable = undefined;
  task.isScheduleOver = true;
}

export function forgetKey(change: Change, task: TaskRecord): void {
  const field = keyFieldOf(task);
  if (field && change.field(change.keys.taskKeys, field) === task.id)
    change.setField(change.keys.taskKeys, field, undefined);
}

/** For an ended task whose history is gone. */
export function deleteTask(change: Change, task: TaskRecord): void {
  const { keys } = change;
  forgetKey(change, task);
  forgetLatest(change, task);
  clearFailures(change, task);
  removeLabels(change, task, loadWholeTask(change, task.id)?.definition.metadata);
  change.removeMember(keys.tasksByStatus + task.status, task.id);
  removeTask(change, task);
  change.index(keys.tasks, task.id, 'UNINDEX');
  change.removeMember(ownerTasksKey(keys, task.owner, task.status), task.id);
  removeFromRuntime(change, task);
  change.removeMember(keys.expiries, task.id);
}
