// So that a config works whichever zod its project has, or none.
export { z } from 'zod';
export * from './client.ts';
export type { Alert, SettingsInput } from '@tickwright/core';
export { RedisExecutionGuard, createEngine } from '@tickwright/engine';
export type {
  AlertOptions,
  Engine,
  EngineOptions,
  ScheduledExecutionGuard,
  Worker,
  WorkerOptions,
} from '@tickwright/engine';
export { createSchedulingTools, routineSchedulingTools } from '@tickwright/mcp/tools';
export type { BindingOptions, SchedulingTool } from '@tickwright/mcp/tools';
export {
  OutcomeUnknownError,
  PermanentError,
  RetryAfterError,
  StepFailedError,
  defineConfig,
  defineHook,
  defineRoutine,
  defineTool,
  withoutCredentials,
} from '@tickwright/runtime';
export type {
  Config,
  Credential,
  CredentialLookup,
  CredentialRequest,
  DurableContext,
  DurableTool,
  Hook,
  HookContext,
  HookFacts,
  HookResult,
  HookRunResult,
  HookRunner,
  HookRunnerOptions,
  HttpOptions,
  McpServerConfig,
  NamedRoutine,
  Recorded,
  RewakeContext,
  StepContext,
  StepOptions,
  Tool,
  ToolContext,
} from '@tickwright/runtime';
export { createHookRunner, startWorker } from '@tickwright/worker';
