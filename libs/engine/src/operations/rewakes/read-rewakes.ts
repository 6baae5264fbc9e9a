import { type Envelope, type Page, splitRuntimeId } from '@tickwright/core';
import {
  type EnvelopeRecord,
  type PartitionKeys,
  hookIndexOf,
  isPending,
  showEnvelope,
  statusOf,
} from '@tickwright/state';
import type { Store } from '../../store/store.ts';
import { Scope } from '../access/scope.ts';
import { type Index, indexesOf, readPage } from '../paging.ts';
import type { InputOf, Request } from '../request.ts';
import { untilSettled } from '../until-settled.ts';
import { findEnvelope, readEnvelopeBody, readEnvelopeRecord, readNamesakes } from './find-envelope.ts';

type Filters = InputOf<'rewakes', 'list'>;

/** Undefined when the envelope has been deleted since its record was read. */
async function withBody(store: Store, record: EnvelopeRecord): Promise<Envelope | undefined> {
  const body = await readEnvelopeBody(store, record.id);
  return body && showEnvelope(record, body);
}

export function getRewake(
  { store, caller }: Request,
  id: string,
  { runtime }: InputOf<'rewakes', 'get'>,
): Promise<Envelope> {
  return untilSettled('rewake', async () => {
    const record = await findEnvelope(store, caller, id, runtime);
    return record && withBody(store, record);
  });
}

/** The narrowest index of each partition that has every match. */
function indexesFor(store: Store, owner: string | undefined, { status, runtime, hookId }: Filters): Index[] {
  const isExact = runtime !== undefined && splitRuntimeId(runtime).discriminator !== undefined;
  const narrowest = (keys: PartitionKeys): string => {
    if (status !== undefined && status !== 'pending') return keys.envelopes;
    if (isExact) return keys.runtimePending + runtime;
    if (owner !== undefined) return keys.ownerPending + owner;
    return runtime !== undefined && hookId !== undefined
      ? hookIndexOf({ keys }, runtime, hookId)
      : keys.pending;
  };
  return indexesOf(store, narrowest, isExact ? [store.partitionFor(runtime)] : undefined);
}

export async function listRewakes({ store, caller }: Request, input: Filters): Promise<Page<Envelope>> {
  const { id: name, hookId } = input;
  // Whoever has an id seldom knows whether its rewake has ended.
  const status = input.status ?? (name === undefined ? undefined : 'all');
  const scope = new Scope(caller, input);
  const fits = (record: EnvelopeRecord): boolean =>
    scope.includes(record) &&
    (hookId === undefined || record.hookId === hookId) &&
    (status === undefined ? isPending(record) : status === 'all' || statusOf(record) === status);
  const load = async (id: string): Promise<Envelope | undefined> => {
    const record = await readEnvelopeRecord(store, id);
    return record && fits(record) ? withBody(store, record) : undefined;
  };
  if (name === undefined)
    return readPage(store, { kind: 'rewake', indexes: indexesFor(store, scope.owner, input), load }, input);
  const namesakes = await untilSettled('rewake', () => readNamesakes(store, name, scope.owner));
  return readPage(store, { kind: 'rewake', indexes: [], ids: namesakes.map(({ id }) => id), load }, input);
}
