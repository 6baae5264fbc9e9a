export * from './client.ts';
export type { SettingsInput } from '@tickwright/core';
export { RedisExecutionGuard, createEngine, startWorker } from '@tickwright/engine';
export type {
  Engine,
  EngineOptions,
  ScheduledExecutionGuard,
  Worker,
  WorkerOptions,
} from '@tickwright/engine';
export {
  OutcomeUnknownError,
  PermanentError,
  RetryAfterError,
  defineConfig,
  defineTool,
} from '@tickwright/runtime';
export type { Config, Tool, ToolContext } from '@tickwright/runtime';
