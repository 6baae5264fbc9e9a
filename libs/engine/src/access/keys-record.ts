import { createHash, randomBytes } from 'node:crypto';
import { type ApiKey, type Caller, callerOf, keySchema, toInstant } from '@tickwright/core';
import { createdAtOf } from '../store/ids.ts';
import type { Store } from '../store/store.ts';

export interface KeyRecord {
  key: Omit<ApiKey, 'id' | 'createdAt'>;
  digests?: string[];
}

const SECRET = /^tw_(key_\w{15})_[0-9a-f]{48}$/;

/** A secret names its key, so that checking it takes one read. */
export function newSecret(id: string): string {
  return `tw_${id}_${randomBytes(24).toString('hex')}`;
}

/** A fast hash is enough: 192 random bits cannot be guessed, and neither can a digest be walked back by timing. */
export function digestOfSecret(secret: string): string {
  return createHash('sha256').update(secret).digest('base64url');
}

export function describeKey(id: string, { key }: KeyRecord): ApiKey {
  return keySchema.parse({ id, ...key, createdAt: toInstant(createdAtOf(id)) });
}

export function parseKey(json: string): KeyRecord {
  return JSON.parse(json) as KeyRecord;
}

/** Never cached, so a revocation holds on every node from the next request on. */
export async function readKey(store: Store, id: string): Promise<KeyRecord | undefined> {
  const json = await store.redis.hget(store.keys(0).apiKeys, id);
  return json === null ? undefined : parseKey(json);
}

export async function authenticate(store: Store, secret: string): Promise<Caller | undefined> {
  const id = SECRET.exec(secret)?.[1];
  if (id === undefined) return undefined;
  const record = await readKey(store, id);
  return record?.digests?.includes(digestOfSecret(secret)) ? callerOf(describeKey(id, record)) : undefined;
}
