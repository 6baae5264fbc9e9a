import { type Caller, envelopeIdSchema, fieldError, maySee, notFound, quote } from '@tickwright/core';
import type { Store } from '../store/store.ts';
import { type EnvelopeRecord, isPending, readEnvelopeRecord } from './envelope-record.ts';

/** How many owners and runtimes may share an id before a caller has to say which one it means. */
const NAMESAKES_READ = 1000;

function ambiguous(id: string): Error {
  const fix = 'name the runtime, or the owner in Tickwright-Owner';
  return fieldError('conflict', 'runtime', `several owners or runtimes have a rewake ${quote(id)}; ${fix}`);
}

async function subjectsNamed(store: Store, id: string, owner?: string, runtime?: string): Promise<string[]> {
  // keys.envelopeNames sorts `id \t owner \t runtime \t subject`.
  const prefix = [id, owner, owner && runtime].filter((part) => part !== undefined).join('\t');
  const partitions = runtime === undefined ? store.allPartitions() : [store.partitionFor(runtime)];
  const ranges = await Promise.all(
    partitions.map((partition) => {
      const { envelopeNames } = store.keys(partition);
      return store.redis.zrangebylex(
        envelopeNames,
        `[${prefix}\t`,
        `(${prefix}\n`,
        'LIMIT',
        0,
        NAMESAKES_READ,
      );
    }),
  );
  if (ranges.some((entries) => entries.length === NAMESAKES_READ)) throw ambiguous(id);
  return ranges.flat().map((entry) => entry.slice(entry.lastIndexOf('\t') + 1));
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
  // In this order, because replacing a minted id makes it a name.
  const minted = store.holds('rewake', id) ? await readEnvelopeRecord(store, id) : undefined;
  const subjects = await subjectsNamed(store, id, caller.owner, runtime);
  const named = await Promise.all(subjects.map((subject) => readEnvelopeRecord(store, subject)));
  if (named.includes(undefined)) return undefined;
  const visible = [minted, ...named]
    .filter((record) => record !== undefined)
    .filter((record) => (record.name ?? record.subject) === id && maySee(caller, record))
    .filter((record) => runtime === undefined || record.runtime === runtime)
    .sort((a, b) => (a.subject < b.subject ? 1 : -1));
  const pending = visible.filter(isPending);
  if (new Set(pending.map((record) => `${record.owner}\t${record.runtime}`)).size > 1) throw ambiguous(id);
  const found = pending[0] ?? visible[0];
  if (!found) throw notFound('rewake', id);
  return found;
}
