export type { BindingOptions } from './binding.ts';
export { routineSchedulingTools } from './routine-tools.ts';
export { type SchedulingTool, createSchedulingTools } from './scheduling-tools.ts';
