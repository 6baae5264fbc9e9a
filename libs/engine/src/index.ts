export type { Ending, Standing } from '@tickwright/state';
export { type Engine, type EngineOptions, createEngine } from './engine.ts';
export { APPROVAL_LINK_PATH } from './operations/access/approval-links.ts';
export { InFlight } from './operations/access/in-flight.ts';
export { expiryInSecret } from './operations/access/keys.ts';
export type { FollowerOptions } from './operations/activity/follower.ts';
export { acceptWebhook } from './operations/events.ts';
export { operateOn, surfaceFor } from './operations/operator.ts';
export type { Queues } from './queues/queues.ts';
export type { RedisSource } from './store/connection.ts';
export { keysOf } from './store/hash-tag.ts';
export { MemoryServer, MemoryStore } from './store/memory-store.ts';
export { RedisStore } from './store/redis-store.ts';
export { parseRedisUrl } from './store/redis-url.ts';
export { type Timers, sleep } from './store/timers.ts';
export { troubleLog } from './store/trouble-log.ts';
export { METRICS_TYPE } from './telemetry/exposition.ts';
export { metricsBeforeStart } from './telemetry/worker-metrics.ts';
export { type HookOptions, type TestHook, runHook } from './testing/run-hook.ts';
export { type RoutineOptions, type TestRun, runRoutine } from './testing/run-routine.ts';
export { type StageOptions, type TestEngine, type TestEvent, startTestEngine } from './testing/stage.ts';
export { VirtualClock } from './testing/virtual-clock.ts';
export type { Lease } from './worker/active-leases.ts';
export { type AlertOptions, webhookSignerOf } from './worker/alert-receiver.ts';
export {
  RedisExecutionGuard,
  type RunLease,
  type ScheduledExecutionGuard,
} from './worker/execution-guard.ts';
export { type Worker, type WorkerOptions, startWorker, startWorkerOn } from './worker/start-worker.ts';
