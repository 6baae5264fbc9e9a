import { type Envelope, type Page, splitRuntimeId } from '@tickwright/core';
import { Scope } from '../access/scope.ts';
import type { InputOf, Request } from '../handler.ts';
import { readPage } from '../store/paging.ts';
import type { Store } from '../store/store.ts';
import { untilSettled } from '../store/until-settled.ts';
import {
  type EnvelopeRecord,
  isPending,
  readEnvelopeBody,
  readEnvelopeRecord,
  showEnvelope,
  statusOf,
} from './envelope-record.ts';
import { findEnvelope } from './find-envelope.ts';

type Filters = InputOf<'rewakes', 'list'>;

/** Undefined when the envelope has been deleted since its record was read. */
async function withBody(store: Store, record: EnvelopeRecord): Promise<Envelope | undefined> {
  const body = await readEnvelopeBody(store, record.subject);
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
function indexesFor(store: Store, owner: string | undefined, { status, runtime, hookId }: Filters): string[] {
  const isExact = runtime !== undefined && splitRuntimeId(runtime).discriminator !== undefined;
  return (isExact ? [store.partitionFor(runtime)] : store.allPartitions()).map((partition) => {
    const keys = store.keys(partition);
    if (status !== undefined && status !== 'pending') return keys.envelopes;
    if (isExact) return keys.runtimePending + runtime;
    if (owner !== undefined) return keys.ownerPending + owner;
    return runtime !== undefined && hookId !== undefined
      ? `${keys.hookPending}${runtime}\t${hookId}`
      : keys.pending;
  });
}

export function listRewakes({ store, caller }: Request, input: Filters): Promise<Page<Envelope>> {
  const { status, hookId } = input;
  const scope = new Scope(caller, input);
  const fits = (record: EnvelopeRecord): boolean =>
    scope.includes(record) &&
    (hookId === undefined || record.hookId === hookId) &&
    (status === undefined ? isPending(record) : status === 'all' || statusOf(record) === status);
  const load = async (subject: string): Promise<Envelope | undefined> => {
    const record = await readEnvelopeRecord(store, subject);
    return record && fits(record) ? withBody(store, record) : undefined;
  };
  return readPage(store, { kind: 'rewake', indexes: indexesFor(store, scope.owner, input), load }, input);
}
