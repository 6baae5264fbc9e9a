export { type HookOptions, type TestHook, runHook } from '@tickwright/engine';
export { type RoutineOptions, type TestEvent, type TestRun, runRoutine } from '@tickwright/runtime';
