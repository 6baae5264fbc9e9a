import type { ApiKey, StandingApproval } from '@tickwright/core';
import type { Change, Reader } from './change/change.ts';
import { parseOptional } from './columns.ts';

// API keys and standing approvals, which live in partition 0.

export interface KeyRecord {
  key: Omit<ApiKey, 'id' | 'createdAt'>;
  /** Of the secrets that stand for it. */
  digests?: string[];
}

export function loadKey(reader: Reader, id: string): KeyRecord | undefined {
  return parseOptional(reader.field(reader.keys.apiKeys, id));
}

export function loadKeys(reader: Reader): [id: string, record: KeyRecord][] {
  return [...reader.fields(reader.keys.apiKeys)].map(([id, json]) => [id, JSON.parse(json) as KeyRecord]);
}

/** Stores a key that has no secret yet, since a secret names its key. */
export function createKey(change: Change, key: KeyRecord['key']): { id: string } {
  const id = change.newId('key');
  change.setField(change.keys.apiKeys, id, JSON.stringify({ key } satisfies KeyRecord));
  return { id };
}

export function addKeySecret(
  change: Change,
  { id, digest, limit }: { id: string; digest: string; limit: number },
): 'added' | 'revoked' | 'too_many' {
  const record = loadKey(change, id);
  if (!record) return 'revoked';
  const digests = [...(record.digests ?? []), digest];
  if (digests.length > limit) return 'too_many';
  change.setField(change.keys.apiKeys, id, JSON.stringify({ ...record, digests }));
  return 'added';
}

/** The record is remembered for a while, so that a caller who repeats the request hears the same answer. */
export function revokeKey(change: Change, id: string): KeyRecord | undefined {
  const { keys, settings } = change;
  const remembered = `${keys.idempotency}revoked:${id}`;
  const [json, earlier] = [change.field(keys.apiKeys, id), change.get(remembered)];
  if (json === undefined) return parseOptional(earlier);
  change.setField(keys.apiKeys, id, undefined);
  change.set(remembered, json, { millis: settings.idempotencyWindow });
  return parseOptional(json);
}

export function eraseKeys(change: Change, owner: string): number {
  const own = loadKeys(change).filter(([, { key }]) => key.owner === owner);
  for (const [id] of own) change.setField(change.keys.apiKeys, id, undefined);
  return own.length;
}

type Grant = Pick<StandingApproval, 'runtime' | 'tool' | 'owner'>;

function fieldOf({ tool, owner }: Grant): string {
  return JSON.stringify([tool, owner]);
}

export function loadStandingApproval(reader: Reader, grant: Grant): string | undefined {
  return reader.field(reader.keys.standingApprovals + grant.runtime, fieldOf(grant));
}

/** Each as JSON. */
export function loadStandingApprovalsOf(reader: Reader, owner: string): string[] {
  const entries = reader.plainSet(reader.keys.ownerStandingApprovals + owner);
  return entries.flatMap((entry) => {
    const [runtime = '', field = ''] = entry.split('\t');
    return reader.field(reader.keys.standingApprovals + runtime, field) ?? [];
  });
}

/** Grants one, or revokes it when there is no `record`. Granting again keeps the first. Returns what was there, as JSON. */
export function setStandingApproval(
  change: Change,
  { record, ...grant }: Grant & { record?: StandingApproval },
): { earlier?: string } {
  const { keys } = change;
  const earlier = loadStandingApproval(change, grant);
  const [index, entry] = [keys.ownerStandingApprovals + grant.owner, `${grant.runtime}\t${fieldOf(grant)}`];
  change.setField(
    keys.standingApprovals + grant.runtime,
    fieldOf(grant),
    record && (earlier ?? JSON.stringify(record)),
  );
  change.send(record ? 'SADD' : 'SREM', index, entry);
  return { earlier };
}
