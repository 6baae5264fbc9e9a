import type { Change, Reader } from '../change/change.ts';
import { type TaskRecord, isLive, mayOverlap } from './task-record.ts';

// A task's failed runs since its last success or resume. Runs that overlap add to a count beside the record without
// reading it, or an outage of their tool would make each of them conflict with all the others.

const fieldOf = ({ id }: TaskRecord): string => `${id} failures`;

function mayCountBeside(task: TaskRecord): boolean {
  return task.hasKeptRuns === true && mayOverlap(task);
}

function mayHaveFailures(task: TaskRecord): boolean {
  return task.failures !== undefined || mayCountBeside(task);
}

/** It leaves out what this change has added beside the record. */
export function failuresOf(reader: Reader, task: TaskRecord): number {
  const beside = mayCountBeside(task) ? reader.field(reader.keys.latestRuns, fieldOf(task)) : undefined;
  return (task.failures ?? 0) + Number(beside ?? 0);
}

/** A task that pauses after so many needs the exact count each time, so it counts in its record. */
export function countFailure(change: Change, task: TaskRecord): void {
  if (mayCountBeside(task) && !task.pauseAfter) change.tally(change.keys.latestRuns, fieldOf(task), 1);
  else task.failures = (task.failures ?? 0) + 1;
  listAsFailing(change, task);
}

export function listAsFailing(change: Change, task: TaskRecord): void {
  if (isLive(task)) change.addMember(change.keys.failingTasks, task.id);
}

export function unlistAsFailing(change: Change, task: TaskRecord): void {
  if (mayHaveFailures(task)) change.removeMember(change.keys.failingTasks, task.id);
}

export function clearFailures(change: Change, task: TaskRecord, left = 0): void {
  if (left === 0) unlistAsFailing(change, task);
  if (mayCountBeside(task)) change.clearTally(change.keys.latestRuns, fieldOf(task));
  if (left > 0 || task.failures !== undefined) task.failures = left || undefined;
}
