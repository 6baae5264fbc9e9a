import { partitionOfId } from '../store/ids.ts';
import { defineScript } from '../store/script.ts';
import type { Store } from '../store/store.ts';

/** `cancelled` is still held, but asked to stop. */
export type Standing = 'held' | 'cancelled' | 'lost';

const renewScript = defineScript<{ id: string; token: string }, Standing>('renew-lease');

/** The right to execute one run. Every write carries its token. */
export interface Lease {
  /** The id of what is leased. */
  readonly id: string;
  readonly token: string;
  /** On this process's monotonic clock, counted from before the request, so it never outlasts the lease in Redis. */
  validUntil: number;
}

export function leaseEnd({ settings }: Store): number {
  return performance.now() + settings.lease;
}

export async function renewLease(store: Store, lease: Lease): Promise<Standing> {
  const validUntil = leaseEnd(store);
  const standing = await store.run(renewScript, partitionOfId(lease.id), {
    id: lease.id,
    token: lease.token,
  });
  if (standing !== 'lost') lease.validUntil = Math.max(lease.validUntil, validUntil);
  return standing;
}
