export { surfaceFor } from './access/caller-surface.ts';
export type { FollowerOptions } from './activity/follower.ts';
export type { AlertOptions } from './alerts/receiver.ts';
export { webhookSignerOf } from './alerts/webhook-signer.ts';
export { type Engine, type EngineOptions, createEngine } from './engine.ts';
export {
  type Ending,
  RedisExecutionGuard,
  type RunLease,
  type ScheduledExecutionGuard,
} from './guard/execution-guard.ts';
export type { Lease, Standing } from './guard/lease.ts';
export type { RedisSource } from './store/connection.ts';
export { keysOf } from './store/keys.ts';
export { parseRedisUrl } from './store/redis-url.ts';
export { troubleLog } from './store/trouble-log.ts';
export { METRICS_TYPE } from './telemetry/exposition.ts';
export { metricsBeforeStart } from './telemetry/worker-metrics.ts';
export { type HookOptions, type TestHook, runHook } from './testing/run-hook.ts';
export { type Worker, type WorkerOptions, startWorker } from './worker/start-worker.ts';
