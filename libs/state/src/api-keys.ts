import { type ApiKey, SYSTEM_OWNER } from '@tickwright/core';
import type { Change, Reader } from './change/change.ts';
import { parseOptional } from './columns.ts';
import { LEEWAY, withinQuota } from './storage/budget.ts';
import { OVERHEAD, charge, chargeFor } from './storage/charges.ts';

// API keys live in partition 0. Those that last are few, and are read all at once. A platform may make one that
// expires for every page that it serves, so these have a hash and indexes of their own, and are charged to their owner.

export interface KeyRecord {
  key: Omit<ApiKey, 'id' | 'createdAt' | 'expiresAt'>;
  expiresAt?: number;
  /** Of the secrets that stand for it. */
  digests?: string[];
}

export type KeyEntry = [id: string, record: KeyRecord];

const EXPIRY_PAGE = 200;

function loadStoredKey(reader: Reader, id: string): KeyRecord | undefined {
  const [lasting, expiring] = [reader.keys.apiKeys, reader.keys.expiringKeys].map((key) =>
    reader.field(key, id),
  );
  return parseOptional(lasting ?? expiring);
}

/** A key works until it expires, and only as long as the service key that made it. */
export function isKeyValid(reader: Reader, { key, expiresAt = Infinity }: KeyRecord): boolean {
  return (
    expiresAt > reader.now && (key.issuedBy === undefined || loadKey(reader, key.issuedBy) !== undefined)
  );
}

/** Only a key that works. */
export function loadKey(reader: Reader, id: string): KeyRecord | undefined {
  const record = loadStoredKey(reader, id);
  return record && isKeyValid(reader, record) ? record : undefined;
}

/** Every lasting key and the newest `limit` expiring ones, with ids before `before`. Some may no longer work. */
export function loadKeys(
  reader: Reader,
  { owner, before = '~', limit }: { owner?: string; before?: string; limit: number },
): KeyEntry[] {
  const { apiKeys, expiringKeyIds, ownerExpiringKeys } = reader.keys;
  const lasting = [...reader.fields(apiKeys)]
    .map(([id, json]): KeyEntry => [id, JSON.parse(json) as KeyRecord])
    .filter(([id, { key }]) => id < before && (owner === undefined || key.owner === owner));
  const index = owner === undefined ? expiringKeyIds : ownerExpiringKeys + owner;
  const ids = reader.peek(() => reader.members(index, { max: `(${before}`, limit, isReversed: true }));
  return [...lasting, ...entriesOf(reader, ids)];
}

function entriesOf(reader: Reader, ids: string[]): KeyEntry[] {
  return ids.flatMap((id): KeyEntry[] => {
    const record = loadStoredKey(reader, id);
    return record ? [[id, record]] : [];
  });
}

export function weightOfKey(record: KeyRecord): number {
  return record.expiresAt === undefined ? 0 : OVERHEAD.key + Buffer.byteLength(JSON.stringify(record));
}

function saveKey(change: Change, id: string, record: KeyRecord, earlier?: KeyRecord): void {
  const { apiKeys, expiringKeys } = change.keys;
  change.setField(record.expiresAt === undefined ? apiKeys : expiringKeys, id, JSON.stringify(record));
  const growth = weightOfKey(record) - (earlier ? weightOfKey(earlier) : 0);
  charge(change, record.key.owner ?? SYSTEM_OWNER, 'keys', growth);
}

function indexesOf({ keys }: Change, { key: { owner } }: KeyRecord): string[] {
  return owner === undefined ? [keys.expiringKeyIds] : [keys.expiringKeyIds, keys.ownerExpiringKeys + owner];
}

function deleteKey(change: Change, [id, record]: KeyEntry): void {
  const { keys } = change;
  change.setField(record.expiresAt === undefined ? keys.apiKeys : keys.expiringKeys, id, undefined);
  if (record.expiresAt === undefined) return;
  for (const index of [keys.keyExpiries, ...indexesOf(change, record)]) change.removeMember(index, id);
  charge(change, record.key.owner ?? SYSTEM_OWNER, 'keys', -weightOfKey(record));
}

/** Stores a key that has no secret yet, since a secret names its key. It lasts no longer than `notAfter`. */
export function createKey(
  change: Change,
  { key, lifetime, notAfter = Infinity }: { key: KeyRecord['key']; lifetime?: number; notAfter?: number },
): { id: string; expiresAt?: number } {
  const id = change.newId('key');
  const expiresAt =
    lifetime === undefined ? undefined : Math.min(Math.floor(change.now) + lifetime, notAfter);
  const record = { key, expiresAt };
  // An owner who is at its quota needs a key to see that, and to cancel something.
  withinQuota(change, key.owner ?? SYSTEM_OWNER, () => saveKey(change, id, record), LEEWAY);
  if (expiresAt !== undefined) {
    change.addMember(change.keys.keyExpiries, id, expiresAt);
    for (const index of indexesOf(change, record)) change.addMember(index, id);
  }
  return { id, expiresAt };
}

export function addKeySecret(
  change: Change,
  { id, digest, limit }: { id: string; digest: string; limit: number },
): 'added' | 'ended' | 'too_many' {
  const record = loadStoredKey(change, id);
  if (!record) return 'ended';
  const digests = [...(record.digests ?? []), digest];
  if (digests.length > limit) return 'too_many';
  saveKey(change, id, { ...record, digests }, record);
  return 'added';
}

/**
 * With `issuedBy`, only a key which that one made. The record is remembered for a while, so that a caller who repeats
 * the request hears the same answer.
 */
export function revokeKey(
  change: Change,
  { id, issuedBy }: { id: string; issuedBy?: string },
): KeyRecord | undefined {
  const { keys, settings } = change;
  const remembered = `${keys.idempotency}revoked:${id}`;
  const [stored, earlier] = [loadStoredKey(change, id), parseOptional<KeyRecord>(change.get(remembered))];
  const record = stored ?? earlier;
  if (!record || (issuedBy !== undefined && record.key.issuedBy !== issuedBy)) return undefined;
  if (!stored) return record;
  deleteKey(change, [id, record]);
  const json = JSON.stringify({ ...record, digests: undefined });
  change.set(remembered, json, { millis: settings.idempotencyWindow });
  const bytes = OVERHEAD.request + Buffer.byteLength(json);
  chargeFor(change, record.key.owner ?? SYSTEM_OWNER, 'requests', bytes, settings.idempotencyWindow);
  return record;
}

/** Deletes a page of the keys that have expired, and says whether there may be more. */
export function expireKeys(change: Change): boolean {
  const due = change.peek(() =>
    change.scored(change.keys.keyExpiries, { max: change.now, limit: EXPIRY_PAGE }),
  );
  const ids = due.map(([id]) => id);
  for (const entry of entriesOf(change, ids)) deleteKey(change, entry);
  return due.length === EXPIRY_PAGE;
}

export function eraseKeys(
  change: Change,
  page: { owner: string; limit: number },
): { erased: number; after?: string } {
  const own = loadKeys(change, page);
  for (const entry of own) deleteKey(change, entry);
  return { erased: own.length, after: own.length < page.limit ? undefined : 'more' };
}
