import { SYSTEM_OWNER } from '@tickwright/core';
import { emit } from '../activity.ts';
import type { Change, Reader } from '../change/change.ts';
import { fieldsOf, tallyOf } from '../change/ranges.ts';
import { parseOptional, rareColumn } from '../columns.ts';
import { endChargesOf } from '../storage/charges.ts';

export interface Pause {
  by: string;
  at: number;
  reason?: string;
  /** When a task resumes by itself. */
  until?: number;
}

export interface OwnerPause extends Pause {
  /** By pool, what kept due ticks from running when the pause began. Their rows say this, and not `owner_paused`. */
  heldUp?: [pool: string, reason: string][];
}

/** Where an owner differs from the settings. */
export interface Overrides {
  taskQuota?: number;
  storageQuota?: number;
  concurrency?: number;
  paused?: OwnerPause;
  /** A tick that passed in a pause may be claimed only after it, so the last few are remembered. */
  pauses?: { from: number; to: number; heldUp?: OwnerPause['heldUp'] }[];
}

/** Null removes a field. An owner who is already paused keeps that pause. */
export interface OwnerUpdate {
  taskQuota?: number | null;
  storageQuota?: number | null;
  concurrency?: number | null;
  paused?: Omit<OwnerPause, 'at'> | null;
}

const PAUSES_KEPT = 20;
export const LAST_PRIORITY = 0xfffff;

/** Most stores have none. Asked before an owner is known, it spares a second round of reads. */
export function hasOverrides(reader: Reader): boolean {
  return !reader.isBelow(fieldsOf(reader.keys.owners), 1);
}

export function loadOverrides(reader: Reader, owner: string): Overrides {
  return (hasOverrides(reader) && parseOptional<Overrides>(reader.field(reader.keys.owners, owner))) || {};
}

export function wasInPause({ pauses }: Overrides, tick: number): boolean {
  return pauses?.some(({ from, to }) => tick > from && tick < to) ?? false;
}

export function updateOwner(
  change: Change,
  { owner, update }: { owner: string; update: OwnerUpdate },
): string {
  const { keys, now } = change;
  const overrides = parseOptional<Overrides>(change.field(keys.owners, owner)) ?? {};
  const { paused, pauses = [] } = overrides;
  for (const field of ['taskQuota', 'storageQuota', 'concurrency'] as const)
    if (update[field] !== undefined) overrides[field] = update[field] ?? undefined;
  if (update.paused) overrides.paused ??= { ...update.paused, at: now };
  if (update.paused === null && paused) {
    overrides.paused = undefined;
    overrides.pauses = [...pauses, { from: paused.at, to: now, heldUp: paused.heldUp }].slice(-PAUSES_KEPT);
  }
  change.setField(keys.owners, owner, rareColumn(overrides) || undefined);
  return 'changed';
}

/** The last step of an erasure. Its activity names nobody, and lets the entries before it expire: the newest never does. */
export function eraseOverrides(change: Change, { owner }: { owner: string }): { erased: number } {
  const erased = change.field(change.keys.owners, owner) === undefined ? 0 : 1;
  change.setField(change.keys.owners, owner, undefined);
  endChargesOf(change, owner, Infinity);
  emit(change, 'owner.erased', { owner: SYSTEM_OWNER, runtime: '' });
  return { erased };
}

/** Its tasks in this partition that are active or paused. */
export function countTasksOf(reader: Reader, owner: string): number {
  return reader.peek(() => reader.count(tallyOf(reader.keys.ownerCounts, owner)));
}

/** The quota that one more task would pass, if there is one. */
export function quotaInTheWay(change: Change, owner: string): number | undefined {
  const { taskQuota = change.settings.taskQuota } = loadOverrides(change, owner);
  return owner === SYSTEM_OWNER || change.isBelow(tallyOf(change.keys.ownerCounts, owner), taskQuota)
    ? undefined
    : taskQuota;
}

/** Returns the task's priority: 1 for an owner's first and 1,000 for its thousandth, so that every owner's first goes first. */
export function takeQuota(change: Change, owner: string): number {
  change.tally(change.keys.ownerCounts, owner, 1);
  return Math.min(countTasksOf(change, owner), LAST_PRIORITY);
}

export function returnQuota(change: Change, owner: string): void {
  change.tally(change.keys.ownerCounts, owner, -1);
}
