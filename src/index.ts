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
  createHookRunner,
  defineConfig,
  defineHook,
  defineTool,
} from '@tickwright/runtime';
export type {
  Config,
  Hook,
  HookContext,
  HookFacts,
  HookResult,
  HookRunResult,
  HookRunner,
  HookRunnerOptions,
  RewakeContext,
  Tool,
  ToolContext,
} from '@tickwright/runtime';
