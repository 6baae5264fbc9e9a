export type { Ending, Standing } from '@tickwright/state';
export { type Engine, type EngineOptions, createEngine } from './engine.ts';
export type { FollowerOptions } from './operations/activity/follower.ts';
export { surfaceFor } from './operations/operator.ts';
export type { RedisSource } from './store/connection.ts';
export { keysOf } from './store/hash-tag.ts';
export { parseRedisUrl } from './store/redis-url.ts';
export { troubleLog } from './store/trouble-log.ts';
export { METRICS_TYPE } from './telemetry/exposition.ts';
export { metricsBeforeStart } from './telemetry/worker-metrics.ts';
export { type HookOptions, type TestHook, runHook } from './testing/run-hook.ts';
export { type RoutineOptions, type TestRun, runRoutine } from './testing/run-routine.ts';
export { type StageOptions, type TestEngine, type TestEvent, startTestEngine } from './testing/stage.ts';
export type { Lease } from './worker/active-leases.ts';
export { type AlertOptions, webhookSignerOf } from './worker/alert-receiver.ts';
export {
  RedisExecutionGuard,
  type RunLease,
  type ScheduledExecutionGuard,
} from './worker/execution-guard.ts';
export { type Worker, type WorkerOptions, startWorker } from './worker/start-worker.ts';
