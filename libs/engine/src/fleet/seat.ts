import type { LeaderLock } from '@tickwright/runtime';
import { leaseEnd } from '../guard/lease.ts';
import { defineScript } from '../store/script.ts';
import type { Store } from '../store/store.ts';

const holdScript = defineScript<{ name: string; token: string; isLeaving?: true }, 'held' | 'not_held'>(
  'hold-seat',
);

export function seatOn(store: Store, name: string): LeaderLock {
  const token = store.newToken();
  let validUntil = 0;
  return {
    async hold() {
      const end = leaseEnd(store);
      validUntil = (await store.run(holdScript, 0, { name, token })) === 'held' ? end : 0;
    },
    isHeld: () => performance.now() < validUntil,
    async leave() {
      if (validUntil === 0) return;
      validUntil = 0;
      await store.run(holdScript, 0, { name, token, isLeaving: true });
    },
  };
}
