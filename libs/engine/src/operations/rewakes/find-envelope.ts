import { type Caller, envelopeIdSchema, fieldError, maySee, notFound, quote } from '@tickwright/core';
import {
  type EnvelopeBody,
  type EnvelopeRecord,
  isPending,
  loadEnvelope,
  loadEnvelopeBody,
  partitionOfId,
} from '@tickwright/state';
import type { Store } from '../../store/store.ts';

/** How many owners and runtimes may share an id before a caller has to say which one it means. */
const NAMESAKES_READ = 1000;

export function readEnvelopeRecord(store: Store, id: string): Promise<EnvelopeRecord | undefined> {
  return store.view(partitionOfId(id), (reader) => loadEnvelope(reader, id));
}

export function readEnvelopeBody(store: Store, id: string): Promise<EnvelopeBody | undefined> {
  return store.view(partitionOfId(id), (reader) => loadEnvelopeBody(reader, id));
}

function ambiguous(id: string): Error {
  const fix = 'name the runtime, or the owner in Tickwright-Owner';
  return fieldError('conflict', 'runtime', `several owners or runtimes have a rewake ${quote(id)}; ${fix}`);
}

async function idsNamed(store: Store, id: string, owner?: string, runtime?: string): Promise<string[]> {
  const prefix = [id, owner, owner && runtime].filter((part) => part !== undefined).join('\t');
  const partitions = runtime === undefined ? store.allPartitions() : [store.partitionFor(runtime)];
  const ranges = await Promise.all(
    partitions.map((partition) => {
      const range = { min: `[${prefix}\t`, max: `(${prefix}\n`, limit: NAMESAKES_READ };
      return store.view(partition, (reader) => reader.members(reader.keys.envelopeNames, range));
    }),
  );
  if (ranges.some((entries) => entries.length === NAMESAKES_READ)) throw ambiguous(id);
  return ranges.flat().map((entry) => entry.slice(entry.lastIndexOf('\t') + 1));
}

/** The envelopes with this id, newest first. Undefined when one was replaced between two reads. */
export async function readNamesakes(
  store: Store,
  id: string,
  owner?: string,
  runtime?: string,
): Promise<EnvelopeRecord[] | undefined> {
  // In this order, because replacing a minted id makes it a name.
  const minted = store.holds('rewake', id) ? await readEnvelopeRecord(store, id) : undefined;
  const ids = await idsNamed(store, id, owner, runtime);
  const named = await Promise.all(ids.map((each) => readEnvelopeRecord(store, each)));
  if (named.includes(undefined)) return undefined;
  return [minted, ...named]
    .filter((record) => record !== undefined)
    .filter((record) => (record.name ?? record.id) === id)
    .sort((a, b) => (a.id < b.id ? 1 : -1));
}

/**
 * An id belongs to its owner and runtime, so that nobody can replace or detect another's envelope.
 * Among those that the caller may see, it means the pending one, or else the newest.
 * Undefined when one was replaced between two reads, so that the caller must look again.
 */
export async function findEnvelope(
  store: Store,
  caller: Caller,
  id: string,
  runtime?: string,
): Promise<EnvelopeRecord | undefined> {
  if (!envelopeIdSchema.safeParse(id).success) throw notFound('rewake', id);
  const visible = (await readNamesakes(store, id, caller.owner, runtime))?.filter(
    (record) => maySee(caller, record) && (runtime === undefined || record.runtime === runtime),
  );
  if (!visible) return undefined;
  const pending = visible.filter(isPending);
  if (new Set(pending.map((record) => `${record.owner}\t${record.runtime}`)).size > 1) throw ambiguous(id);
  const found = pending[0] ?? visible[0];
  if (!found) throw notFound('rewake', id);
  return found;
}
