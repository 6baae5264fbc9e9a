import { type RunStatus, TASK_STATUSES, type TaskStatus, splitRuntimeId } from '@tickwright/core';
import type { Change, Reader } from './change/change.ts';
import { kindOf } from './ids.ts';
import type { PartitionKeys } from './keys.ts';
import { type Labelled, chargeEntries, labelPrefix } from './labels.ts';
import { OVERHEAD } from './storage/charges.ts';

// The indexes behind lists by runtime, and by owner with status. A task's run that succeeds is in none of them.

/** A sorted set of ids, all with score 0, or a chunked index of them. */
export interface IdSet {
  key: string;
  isChunked?: true;
  /** What stands before each id, in a set that several lists share. */
  prefix?: string;
}

/** A task, or a run that has none. */
interface InRuntime extends Labelled {
  runtime: string;
}

/** An owner's task is in exactly one of these, so they cost an idle task nothing. */
export function ownerTasksKey(keys: PartitionKeys, owner: string, status: TaskStatus): string {
  return status === 'active' ? keys.ownerTasks + owner : `${keys.ownerTasksByStatus}${status}:${owner}`;
}

/** Of every status. */
export function oldestTasksOf(
  reader: Reader,
  owner: string,
  range: { min?: string; limit: number },
): string[] {
  return TASK_STATUSES.flatMap((status) => reader.members(ownerTasksKey(reader.keys, owner, status), range))
    .sort()
    .slice(0, range.limit);
}

export function ownerRowsOf(
  keys: PartitionKeys,
  owner: string,
  status: RunStatus,
): Required<Pick<IdSet, 'key' | 'prefix'>> {
  return { key: keys.ownerRowsByStatus, prefix: labelPrefix(owner, 'status', status) };
}

/** For a row that is no success. */
export function indexRow(change: Change, row: Labelled, status: RunStatus): void {
  const { key, prefix } = ownerRowsOf(change.keys, row.owner, status);
  change.addMember(key, prefix + row.id);
  chargeEntries(change, row, OVERHEAD.entry);
}

/** Returns whether it was there. */
export function unindexRow(change: Change, row: Labelled, status: RunStatus): boolean {
  const { key, prefix } = ownerRowsOf(change.keys, row.owner, status);
  if (change.score(key, prefix + row.id) === undefined) return false;
  change.removeMember(key, prefix + row.id);
  chargeEntries(change, row, -OVERHEAD.entry);
  return true;
}

export function runtimePrefix(runtime: string): string {
  return labelPrefix(undefined, 'runtime', runtime);
}

export function chunksOfRuntime(keys: PartitionKeys, kind: string, runtime: string): string {
  return (kind === 'task' ? keys.runtimeTasks : keys.runtimeRuns) + splitRuntimeId(runtime).base;
}

function isBase(runtime: string): boolean {
  return splitRuntimeId(runtime).discriminator === undefined;
}

/**
 * Where a runtime's tasks are, or its runs that have no task. A chunked index is small, but takes only new ids and has
 * keys of its own. So a task that has changed its runtime, and each id with a discriminator, are in one shared set.
 */
export function setsOfRuntime(keys: PartitionKeys, kind: 'task' | 'run', runtime: string): IdSet[] {
  const shared = { key: keys.runtimeEntries, prefix: runtimePrefix(runtime) };
  return isBase(runtime)
    ? [{ key: chunksOfRuntime(keys, kind, runtime), isChunked: true }, shared]
    : [shared];
}

export function weightInRuntime(runtime: string): number {
  return OVERHEAD.chunkedEntry + (isBase(runtime) ? 0 : OVERHEAD.entry);
}

export function addToRuntime(change: Change, record: InRuntime, { isMoved = false } = {}): void {
  const { keys } = change;
  const { id, runtime } = record;
  if (isMoved) change.addMember(keys.runtimeEntries, runtimePrefix(splitRuntimeId(runtime).base) + id);
  else change.index(chunksOfRuntime(keys, kindOf(id), runtime), id);
  if (!isBase(runtime)) change.addMember(keys.runtimeEntries, runtimePrefix(runtime) + id);
  chargeEntries(change, record, weightInRuntime(runtime));
}

export function removeFromRuntime(change: Change, record: InRuntime): void {
  const { keys } = change;
  const { id, runtime } = record;
  change.index(chunksOfRuntime(keys, kindOf(id), runtime), id, 'UNINDEX');
  if (kindOf(id) === 'task')
    change.removeMember(keys.runtimeEntries, runtimePrefix(splitRuntimeId(runtime).base) + id);
  if (!isBase(runtime)) change.removeMember(keys.runtimeEntries, runtimePrefix(runtime) + id);
  chargeEntries(change, record, -weightInRuntime(runtime));
}
