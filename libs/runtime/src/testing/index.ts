export { type RoutineOptions, type TestRun, runRoutine } from './run-routine.ts';
export { Stage, type StageOptions, type TestEvent } from './stage.ts';
