import type { Binding } from './binding.ts';
import { listRoutineTools } from './catalogue-tool.ts';
import type { ModelTool } from './model-tool.ts';
import { backfillScheduledTask, getRun, getTaskHistory, runScheduledTask, startRun } from './run-tools.ts';
import {
  cancelScheduledTask,
  getScheduledTask,
  listScheduledTasks,
  pauseScheduledTask,
  resumeScheduledTask,
  scheduleTask,
  updateScheduledTask,
} from './task-tools.ts';

/** Everything that a model is offered. None may settle an approval: that decision is a person's. */
export const modelTools = [
  scheduleTask,
  listScheduledTasks,
  cancelScheduledTask,
  listRoutineTools,
  getScheduledTask,
  updateScheduledTask,
  pauseScheduledTask,
  resumeScheduledTask,
  runScheduledTask,
  backfillScheduledTask,
  getTaskHistory,
  startRun,
  getRun,
] as const satisfies ModelTool[];

export type ModelToolName = (typeof modelTools)[number]['name'];

/** Those that the binding's key may call. */
export function toolsFor({ onlyReads }: Binding): ModelTool[] {
  return modelTools.filter(({ readOnly }) => readOnly || !onlyReads);
}
