import { createHash, randomBytes } from 'node:crypto';
import {
  type ApiKey,
  type Caller,
  callerOf,
  fieldError,
  keySchema,
  notFound,
  toInstant,
} from '@tickwright/core';
import {
  type KeyRecord,
  addKeySecret,
  createKey,
  createdAtOf,
  loadKey,
  loadKeys,
  revokeKey,
} from '@tickwright/state';
import type { Store } from '../../store/store.ts';
import { pageOfWhole } from '../paging.ts';
import type { Handlers } from '../request.ts';

const SECRETS_PER_KEY = 20;
const SECRET = /^tw_(key_\w{15})_[0-9a-f]{48}$/;

/** A secret names its key, so that checking it takes one read. */
function newSecret(id: string): string {
  return `tw_${id}_${randomBytes(24).toString('hex')}`;
}

/** A fast hash is enough: 192 random bits cannot be guessed, and neither can a digest be walked back by timing. */
function digestOfSecret(secret: string): string {
  return createHash('sha256').update(secret).digest('base64url');
}

function describeKey(id: string, { key }: KeyRecord): ApiKey {
  return keySchema.parse({ id, ...key, createdAt: toInstant(createdAtOf(id)) });
}

/** Never cached, so a revocation holds on every node from the next request on. */
export function readKey(store: Store, id: string): Promise<KeyRecord | undefined> {
  return store.view(0, (reader) => loadKey(reader, id));
}

export async function readKeys(store: Store): Promise<ApiKey[]> {
  return (await store.view(0, loadKeys)).map(([id, record]) => describeKey(id, record));
}

export async function authenticate(store: Store, secret: string): Promise<Caller | undefined> {
  const id = SECRET.exec(secret)?.[1];
  if (id === undefined) return undefined;
  const record = await readKey(store, id);
  return record?.digests?.includes(digestOfSecret(secret)) ? callerOf(describeKey(id, record)) : undefined;
}

export const keyHandlers: Handlers<'keys'> = {
  // No secret is stored, so a repeated request cannot be shown the first one. It gets another for the same key.
  async create({ store, once }, key) {
    const { id } = await store.commit(createKey, 0, key, { once, admitsWork: true });
    const secret = newSecret(id);
    const item = { id, digest: digestOfSecret(secret), limit: SECRETS_PER_KEY };
    const outcome = await store.commit(addKeySecret, 0, item);
    if (outcome === 'added') return { ...describeKey(id, { key }), key: secret };
    const cause = outcome === 'revoked' ? 'was revoked since' : `has the limit of ${SECRETS_PER_KEY} secrets`;
    throw fieldError('conflict', 'Idempotency-Key', `already made ${id}, which ${cause}; send a new one`);
  },

  async list({ store }, input) {
    return pageOfWhole(await readKeys(store), { keyOf: ({ id }) => id, isDescending: true }, input);
  },

  async get({ store }, id) {
    const record = await readKey(store, id);
    if (!record) throw notFound('key', id);
    return describeKey(id, record);
  },

  async revoke({ store }, id) {
    const record = store.holds('key', id) ? await store.commit(revokeKey, 0, id) : undefined;
    if (!record) throw notFound('key', id);
    return describeKey(id, record);
  },
};
