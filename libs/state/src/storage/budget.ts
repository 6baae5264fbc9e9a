import { SYSTEM_OWNER } from '@tickwright/core';
import type { Change, Reader } from '../change/change.ts';
import { membersScored, meterOf } from '../change/ranges.ts';
import { type Overrides, loadOverrides } from '../tasks/owners.ts';
import { storedBytesOf } from './charges.ts';

// Whether an owner may store more. Each partition holds what it stores to the whole quota.

/** What was accepted earlier, or helps an owner back under its quota, may go on up to this many times the quota. */
export const LEEWAY = 1.5;

const UNCHECKED_GROWTH = 2048;

export interface RoomWanted {
  owner: string;
  bytes: number;
  /** The multiple of the quota that it may fill. */
  leeway?: number;
}

/** The store that catches this lets history give way and tries again, or else refuses with `quota_exceeded`. */
export class NoRoom extends Error {
  readonly wanted: RoomWanted;

  constructor(wanted: RoomWanted) {
    super(`${wanted.owner} has no room for ${wanted.bytes} bytes`);
    this.wanted = wanted;
  }
}

export function storageQuotaOf(reader: Reader, owner: string): number {
  return loadOverrides(reader, owner).storageQuota ?? reader.settings.storageQuota;
}

/** Whether the owner is within its quota, with what the change has charged so far. */
export function isWithinQuota(change: Change, owner: string, leeway = 1): boolean {
  if (owner === SYSTEM_OWNER) return true;
  const ceiling = Math.floor(storageQuotaOf(change, owner) * leeway) + 1;
  return change.isBelow(meterOf(change.keys.storedBytes, owner), ceiling);
}

/**
 * Makes the writes of new work, and throws `NoRoom` if what they charge takes the owner past its quota. The commit
 * must be made with `admitsWork`. A `leeway` that is a function is asked once the result is known.
 */
export function withinQuota<Result>(
  change: Change,
  owner: string,
  write: () => Result,
  leeway: number | ((result: Result) => number) = 1,
): Result {
  const before = chargedBy(change, owner);
  const result = write();
  const bytes = chargedBy(change, owner) - before;
  const allowed = typeof leeway === 'number' ? leeway : leeway(result);
  if (bytes > 0 && !isWithinQuota(change, owner, allowed))
    throw new NoRoom({ owner, bytes, leeway: allowed });
  return result;
}

/** What the change has charged the owner so far. */
export function chargedBy(change: Change, owner: string): number {
  return change.metered(change.keys.storedBytes, owner);
}

/** For a run that is under way and has stored so many bytes more. A plain run stores too few to pay for a read. */
export function requireRoomToGoOn(change: Change, owner: string, bytes: number): void {
  if (bytes > UNCHECKED_GROWTH && !isWithinQuota(change, owner, LEEWAY))
    throw new NoRoom({ owner, bytes, leeway: LEEWAY });
}

/** Mostly nobody has. Asked before an owner is known, it spares a second round of reads. */
export function hasAnyoneFilledQuota(reader: Reader): boolean {
  const full = membersScored(reader.keys.storedBytes, { min: reader.settings.storageQuota });
  return !reader.peek(() => reader.isBelow(full, 1));
}

/** For work that is skipped rather than refused. It is always a peek. */
export function hasFilledQuota(reader: Reader, owner: string, { storageQuota }: Overrides): boolean {
  if (storageQuota === undefined && !hasAnyoneFilledQuota(reader)) return false;
  return storedBytesOf(reader, owner) >= (storageQuota ?? reader.settings.storageQuota);
}
