import type { HookServices, Runtimes } from '@tickwright/runtime';
import type { Catalogue } from '../fleet/catalogue.ts';
import type { RedisExecutionGuard } from '../guard/execution-guard.ts';
import type { Store } from '../store/store.ts';
import type { WorkerMetrics } from '../telemetry/worker-metrics.ts';
import type { Holdings } from './holdings.ts';
import type { RunAccess } from './run-access.ts';

/** What the parts of one worker share. */
export interface Crew {
  id: string;
  store: Store;
  access: RunAccess;
  catalogue: Catalogue;
  guard: RedisExecutionGuard;
  runtimes: Runtimes;
  holdings: Holdings;
  hookServices: HookServices;
  metrics: WorkerMetrics;
}
