import { createHash, randomBytes } from 'node:crypto';
import {
  type ApiKey,
  type Caller,
  type Page,
  TickwrightError,
  callerOf,
  fieldError,
  formatDuration,
  keySchema,
  notFound,
  requireOwnOwner,
  requireRuntime,
  toInstant,
  toMillis,
} from '@tickwright/core';
import {
  type KeyRecord,
  addKeySecret,
  createKey,
  createdAtOf,
  isKeyValid,
  loadKey,
  loadKeys,
  revokeKey,
} from '@tickwright/state';
import type { Store } from '../../store/store.ts';
import { keyInCursor, pageOfWhole } from '../paging.ts';
import type { Handlers, InputOf, Request } from '../request.ts';

const SECRETS_PER_KEY = 20;
const LONGEST_PAGE = 1000;
const SECRET = /^tw_(?<id>key_\w{15})_[0-9a-f]{48}(?:_(?<expiresAt>\d{1,15}))?$/;

/** A secret names its key, so that checking it takes one read, and its end, so that it can be told from a wrong one. */
function newSecret(id: string, expiresAt: number | undefined): string {
  return ['tw', id, randomBytes(24).toString('hex'), ...(expiresAt === undefined ? [] : [expiresAt])].join(
    '_',
  );
}

/** By the secret's own word, which is good for explaining a refusal and nothing else. */
export function expiryInSecret(secret: string): number {
  return Number(SECRET.exec(secret)?.groups?.expiresAt ?? Infinity);
}

/** A fast hash is enough: 192 random bits cannot be guessed, and neither can a digest be walked back by timing. */
function digestOfSecret(secret: string): string {
  return createHash('sha256').update(secret).digest('base64url');
}

function describeKey(id: string, { key, expiresAt }: KeyRecord): ApiKey {
  const end = expiresAt === undefined ? {} : { expiresAt: toInstant(expiresAt) };
  return keySchema.parse({ id, ...key, createdAt: toInstant(createdAtOf(id)), ...end });
}

/** Never cached, so a revocation holds on every node from the next request on. */
function readKey(store: Store, id: string): Promise<KeyRecord | undefined> {
  return store.view(0, (reader) => loadKey(reader, id));
}

/** For what goes on long after its request was let in. Gives the refusal, if the caller's key has ended since. */
export async function recheckKey(store: Store, { keyId }: Caller): Promise<TickwrightError | undefined> {
  if (keyId === undefined || (await readKey(store, keyId))) return undefined;
  return new TickwrightError('unauthorized', 'this key was revoked or has expired');
}

export async function listKeys(
  store: Store,
  { owner, limit = LONGEST_PAGE, cursor }: { owner?: string; limit?: number; cursor?: string },
): Promise<Page<ApiKey>> {
  const found = await store.view(0, (reader) =>
    loadKeys(reader, { owner, before: keyInCursor(cursor), limit: limit + 1 }).map(([id, record]) => ({
      id,
      record,
      isValid: isKeyValid(reader, record),
    })),
  );
  const { items, nextCursor } = pageOfWhole(found, { keyOf: ({ id }) => id, isDescending: true }, { limit });
  return {
    items: items.flatMap(({ id, record, isValid }) => (isValid ? describeKey(id, record) : [])),
    nextCursor,
  };
}

export async function authenticate(store: Store, secret: string): Promise<Caller | undefined> {
  const id = SECRET.exec(secret)?.groups?.id;
  if (id === undefined) return undefined;
  const record = await readKey(store, id);
  return record?.digests?.includes(digestOfSecret(secret)) ? callerOf(describeKey(id, record)) : undefined;
}

/** A service key hands on part of what it may do, for a while. */
function requireIssuable({ store, caller }: Request, key: InputOf<'keys', 'create'>): void {
  const { maxIssuedKeyAge } = store.settings;
  if (key.role !== 'owner')
    throw fieldError('forbidden', 'role', 'a service key makes only keys with role owner');
  requireOwnOwner(caller, key.owner);
  for (const runtime of key.runtimes ?? []) requireRuntime(caller, runtime, 'runtimes');
  if (key.extendedHistory && !caller.extendedHistory)
    throw fieldError('forbidden', 'extendedHistory', 'this key does not have it, and so cannot give it');
  if (key.expiresIn === undefined)
    throw fieldError(
      'forbidden',
      'expiresIn',
      'a service key makes only keys that expire; give one such as "15m"',
    );
  if (toMillis(key.expiresIn) > maxIssuedKeyAge) {
    const message = `is over the limit of ${formatDuration(maxIssuedKeyAge)} for a key that a service key makes`;
    throw fieldError('too_large', 'expiresIn', message);
  }
}

/** A service key deals only with the keys that it made. */
function issuerOf({ role, keyId = '' }: Caller): string | undefined {
  return role === 'service' ? keyId : undefined;
}

export const keyHandlers: Handlers<'keys'> = {
  // No secret is stored, so a repeated request cannot be shown the first one. It gets another for the same key.
  async create(request, input) {
    const { store, caller, once } = request;
    const { expiresIn, ...fields } = input;
    const issuedBy = issuerOf(caller);
    if (issuedBy !== undefined) requireIssuable(request, input);
    const draft = {
      key: issuedBy === undefined ? fields : { ...fields, issuedBy },
      lifetime: expiresIn === undefined ? undefined : toMillis(expiresIn),
      notAfter: issuedBy === undefined ? undefined : caller.expiresAt,
    };
    const { id, expiresAt } = await store.commit(createKey, 0, draft, { once, admitsWork: true });
    const secret = newSecret(id, expiresAt);
    const item = { id, digest: digestOfSecret(secret), limit: SECRETS_PER_KEY };
    const outcome = await store.commit(addKeySecret, 0, item);
    if (outcome === 'added') return { ...describeKey(id, { key: draft.key, expiresAt }), key: secret };
    const cause =
      outcome === 'ended'
        ? 'was revoked or has expired since'
        : `has the limit of ${SECRETS_PER_KEY} secrets`;
    throw fieldError('conflict', 'Idempotency-Key', `already made ${id}, which ${cause}; send a new one`);
  },

  list: ({ store }, input) => listKeys(store, input),

  async get({ store, caller }, id) {
    const [record, issuedBy] = [await readKey(store, id), issuerOf(caller)];
    if (!record || (issuedBy !== undefined && record.key.issuedBy !== issuedBy)) throw notFound('key', id);
    return describeKey(id, record);
  },

  async revoke({ store, caller }, id) {
    const item = { id, issuedBy: issuerOf(caller) };
    const record = store.holds('key', id) ? await store.commit(revokeKey, 0, item) : undefined;
    if (!record) throw notFound('key', id);
    return describeKey(id, record);
  },
};
