export * from './client.ts';
export { RedisExecutionGuard, createEngine, startWorker } from '@tickwright/engine';
export type { Engine, ScheduledExecutionGuard, Worker } from '@tickwright/engine';
export {
  OutcomeUnknownError,
  PermanentError,
  RetryAfterError,
  defineConfig,
  defineTool,
} from '@tickwright/runtime';
export type { Config, Tool, ToolContext } from '@tickwright/runtime';
