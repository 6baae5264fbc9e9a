import { type Lease, leaseEnd } from '../guard/lease.ts';
import { partitionOfId } from '../store/ids.ts';
import { defineScript } from '../store/script.ts';
import type { Store } from '../store/store.ts';
import {
  type EnvelopeBody,
  type EnvelopeRecord,
  type Fire,
  decodeEnvelope,
  readEnvelopeBody,
} from './envelope-record.ts';

type FiringRecord = EnvelopeRecord & { fire: Fire };

/** A lease, with all that its holder needs to call the hook. */
export interface RewakeLease extends Lease {
  readonly record: FiringRecord;
  readonly body: EnvelopeBody;
}

const claimScript = defineScript<{ id: string; token: string }, string>('claim-rewake');

export async function claimRewake(store: Store, id: string): Promise<RewakeLease | undefined> {
  const token = store.newToken();
  const validUntil = leaseEnd(store);
  // A body never changes, so it is read alongside and costs no second round trip.
  const [text, body] = await Promise.all([
    store.run(claimScript, partitionOfId(id), { id, token }),
    readEnvelopeBody(store, id),
  ]);
  if (text === 'nothing' || !body) return undefined;
  return { id, token, validUntil, record: decodeEnvelope(text) as FiringRecord, body };
}
