export {
  type HookOptions,
  type RoutineOptions,
  type StageOptions as TestEngineOptions,
  type TestEngine,
  type TestEvent,
  type TestHook,
  type TestRun,
  runHook,
  runRoutine,
  startTestEngine,
} from '@tickwright/engine';
