import { fieldError, notFound } from '@tickwright/core';
import type { Handlers } from '../handler.ts';
import { defineScript } from '../store/script.ts';
import { pageOfWhole } from '../store/whole-list.ts';
import { type KeyRecord, describeKey, digestOfSecret, newSecret, parseKey, readKey } from './keys-record.ts';

const SECRETS_PER_KEY = 20;

const createScript = defineScript<Pick<KeyRecord, 'key'>, { id: string }>('create-key', { admitsWork: true });
const addSecretScript = defineScript<
  { id: string; digest: string; limit: number },
  'added' | 'revoked' | 'too_many'
>('add-key-secret');
const revokeScript = defineScript<{ id: string }, { record?: string }>('revoke-key');

export const keyHandlers: Handlers<'keys'> = {
  // No secret is stored, so a repeated request cannot be shown the first one. It gets another for the same key.
  async create({ store, once }, key) {
    const { id } = await store.run(createScript, 0, { key, once });
    const secret = newSecret(id);
    const item = { id, digest: digestOfSecret(secret), limit: SECRETS_PER_KEY };
    const outcome = await store.run(addSecretScript, 0, item);
    if (outcome === 'added') return { ...describeKey(id, { key }), key: secret };
    const cause = outcome === 'revoked' ? 'was revoked since' : `has the limit of ${SECRETS_PER_KEY} secrets`;
    throw fieldError('conflict', 'Idempotency-Key', `already made ${id}, which ${cause}; send a new one`);
  },

  async list({ store }, input) {
    const records = Object.entries(await store.redis.hgetall(store.keys(0).apiKeys));
    const items = records.map(([id, json]) => describeKey(id, parseKey(json)));
    return pageOfWhole(items, { keyOf: ({ id }) => id, isDescending: true }, input);
  },

  async get({ store }, id) {
    const record = await readKey(store, id);
    if (!record) throw notFound('key', id);
    return describeKey(id, record);
  },

  async revoke({ store }, id) {
    const { record } = store.holds('key', id) ? await store.run(revokeScript, 0, { id }) : {};
    if (!record) throw notFound('key', id);
    return describeKey(id, parseKey(record));
  },
};
