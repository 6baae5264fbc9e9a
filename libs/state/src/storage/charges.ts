import { STORAGE_KINDS, SYSTEM_OWNER, type StorageKind, MINUTE } from '@tickwright/core';
import type { Change, Reader } from '../change/change.ts';
import { tallyOf } from '../change/ranges.ts';

// What each owner makes Redis keep. Whatever saves a record charges its weight here, and whatever deletes it gives the
// same back, in the same commit. History is what the other kinds leave of the total, so a plain run moves one count.

/** What Redis spends on a record beside its text: its key or field, its index entries and any job that it needs. */
export const OVERHEAD = {
  task: 700,
  timetable: 1200,
  field: 60,
  openRun: 800,
  row: 280,
  label: 240,
  entry: 120,
  chunkedEntry: 30,
  envelope: 1300,
  approval: 400,
  approver: 150,
  alert: 500,
  request: 160,
  key: 400,
} as const;

/** A record that is rewritten often is weighed in steps of this size, so that most rewrites charge nothing. */
const STEP = 512;
const EXPIRY_PAGE = 200;

export function roughly(bytes: number): number {
  return bytes - (bytes % STEP);
}

/** Of a field of a hash whose value has this many bytes. With none it does not exist. */
export function weightOfField(bytes: number): number {
  return bytes && bytes + OVERHEAD.field;
}

/** A negative number gives bytes back. */
export function charge(change: Change, owner: string, kind: StorageKind, bytes: number): void {
  if (bytes === 0 || owner === SYSTEM_OWNER) return;
  change.meter(change.keys.storedBytes, owner, bytes);
  if (kind !== 'history') change.tally(change.keys.storedBytesByKind, `${kind} ${owner}`, bytes);
}

/** Sets or deletes a field of a hash, and charges the difference. Returns that. It reads the size of the old value. */
export function setChargedField(
  change: Change,
  { owner, kind, key, name }: { owner: string; kind: StorageKind; key: string; name: string },
  value: string | undefined,
): number {
  const before = owner === SYSTEM_OWNER ? 0 : weightOfField(change.size(key, name));
  const growth = weightOfField(Buffer.byteLength(value ?? '')) - before;
  change.setField(key, name, value);
  charge(change, owner, kind, growth);
  return growth;
}

/** For a record that Redis expires by itself. An owner's charges that end at about the same time share one entry. */
export function chargeFor(
  change: Change,
  owner: string,
  kind: StorageKind,
  bytes: number,
  millis: number,
): void {
  if (owner === SYSTEM_OWNER) return;
  const grain = Math.min(millis, MINUTE);
  const until = Math.ceil((change.now + millis) / grain) * grain;
  charge(change, owner, kind, bytes);
  change.tally(change.keys.expiringBytes + owner, `${until} ${kind}`, bytes);
  change.addMember(change.keys.byteExpiries, `${until} ${kind} ${owner}`, until);
}

function endCharge(change: Change, entry: string): void {
  const { keys } = change;
  const [until, kind, ...name] = entry.split(' ');
  const [owner, field] = [name.join(' '), `${until} ${kind}`];
  const bytes = change.count(tallyOf(keys.expiringBytes + owner, field));
  charge(change, owner, kind as StorageKind, -bytes);
  change.tally(keys.expiringBytes + owner, field, -bytes);
  change.removeMember(keys.byteExpiries, entry);
}

/** Gives back a page of the charges whose records have expired, and says whether there may be more. */
export function expireCharges(change: Change): boolean {
  const due = change.peek(() =>
    change.scored(change.keys.byteExpiries, { max: change.now, limit: EXPIRY_PAGE }),
  );
  for (const [entry] of due) endCharge(change, entry);
  return due.length === EXPIRY_PAGE;
}

/** Gives back one owner's charges that end by this time. */
export function endChargesOf(change: Change, owner: string, upTo: number): void {
  for (const field of change.fields(change.keys.expiringBytes + owner).keys())
    if (parseInt(field) <= upTo) endCharge(change, `${field} ${owner}`);
}

/** In this partition, with what the change has charged so far. It is always a peek. */
export function storedBytesOf(reader: Reader, owner: string): number {
  const { storedBytes } = reader.keys;
  return (reader.peek(() => reader.score(storedBytes, owner)) ?? 0) + reader.metered(storedBytes, owner);
}

export function storedBytesByKind(reader: Reader, owner: string): Record<StorageKind, number> {
  const kinds = STORAGE_KINDS.map((kind) => {
    const bytes = reader.peek(() => reader.count(tallyOf(reader.keys.storedBytesByKind, `${kind} ${owner}`)));
    return [kind, bytes] as const;
  });
  const history = kinds.reduce((left, [, bytes]) => left - bytes, storedBytesOf(reader, owner));
  return { ...Object.fromEntries(kinds), history } as Record<StorageKind, number>;
}
