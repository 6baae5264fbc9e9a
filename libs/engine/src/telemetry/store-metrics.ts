import type { Catalogue } from '../operations/catalogue.ts';
import type { Store } from '../store/store.ts';
import { readBacklog, readPendingWaits } from './backlog.ts';
import { expose } from './exposition.ts';
import { commitsOf, readTotals } from './totals.ts';

/**
 * The whole store's metrics, in Prometheus's text format. It reads sizes and sums, never a task or a run.
 * While Redis is away they are left out: a stale or zero backlog would say that all is well.
 */
export async function scrapeStore(store: Store, catalogue: Catalogue): Promise<string> {
  try {
    await store.ready();
    const pools = await catalogue.pools();
    const metrics = await Promise.all([
      readTotals(store),
      readBacklog(store, pools),
      readPendingWaits(store),
    ]);
    return await expose(true, [...metrics.flat(), commitsOf(store)]);
  } catch (error) {
    store.reportTrouble("the store's metrics could not be read", error);
    return expose(false, []);
  }
}
