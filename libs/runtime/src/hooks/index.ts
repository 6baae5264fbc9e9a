export type { RefusedRewake, ScheduleRewake } from './arm-rewakes.ts';
export { watchHooksFile } from './file/watch.ts';
export * from './handlers/handler-type.ts';
export * from './handlers/handler-types.ts';
export * from './hook-runner.ts';
export { defineHook } from './hook.ts';
export type { Hook, HookContext, HookFacts, HookResult, RewakeContext } from './hook.ts';
export type { LoadedHook } from './loaded-hook.ts';
export * from './refire.ts';
