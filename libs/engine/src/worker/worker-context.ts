import type { Cause, Tickwright } from '@tickwright/core';
import type { HookServices, Runtimes } from '@tickwright/runtime';
import type { Catalogue } from '../operations/catalogue.ts';
import type { Store } from '../store/store.ts';
import type { WorkerMetrics } from '../telemetry/worker-metrics.ts';
import type { ActiveLeases } from './active-leases.ts';
import type { RedisExecutionGuard } from './execution-guard.ts';
import type { Shares } from './shares.ts';

/** What the parts of one worker share. */
export interface WorkerContext {
  id: string;
  store: Store;
  catalogue: Catalogue;
  guard: RedisExecutionGuard;
  runtimes: Runtimes;
  leases: ActiveLeases;
  shares: Shares;
  hookServices: HookServices;
  metrics: WorkerMetrics;
  /** The rights of an owner key for one owner and runtime, which a run's tools get. */
  tickwrightFor(owner: string, runtimeId: string, cause?: Cause): Tickwright;
}
