import {
  type Run,
  type SavedTask,
  type Task,
  runSchema,
  runStepSchema,
  savedTaskSchema,
  taskSchema,
} from '@tickwright/core';
import type { z } from 'zod';

const task: Task = {
  id: 'task_6ba1694472000_0',
  key: 'digest',
  owner: 'user:alice',
  name: 'Morning digest',
  runtime: 'agent:mail',
  schedule: { cron: '0 7 * * *', timezone: 'Asia/Seoul' },
  routine: [{ tool: 'mail.send', params: { text: 'Good morning' } }],
  overlap: 'skip',
  catchUp: 'latest',
  runtimeVersion: '3f9c01ab',
  status: 'active',
  enabled: true,
  nextRunAt: '2030-01-01T22:00:00.000Z',
  lastExecutedAt: null,
  createdAt: '2030-01-01T09:00:00.000Z',
  updatedAt: '2030-01-01T09:00:00.000Z',
};

const eventTask: Task = {
  ...task,
  key: 'review',
  name: 'Review pull requests',
  runtime: 'agent:review',
  schedule: undefined,
  on: { eventType: 'github.pull_request', concurrencyKey: 'event.key', debounce: '30s' },
  routine: 'review',
  nextRunAt: null,
};

const times = { startedAt: '2030-01-01T22:00:00.012Z', completedAt: '2030-01-01T22:00:00.340Z' };

const run: Run = {
  id: 'run_6ba2450b6c000_0',
  executionId: `routine:${task.id}:run_6ba2450b6c000_0`,
  taskId: task.id,
  owner: task.owner,
  runtime: task.runtime,
  status: 'SUCCESS',
  trigger: 'schedule',
  scheduledFor: '2030-01-01T22:00:00.000Z',
  ...times,
  completedSteps: 1,
  totalSteps: 1,
  output: { sent: true },
  steps: [{ index: 0, status: 'done', attempts: 1, ...times, output: { sent: true } }],
};

/** The replies that many operations give, so that a generated client has one type for each. */
export const SHARED_SCHEMAS = new Map<z.core.$ZodType, { name: string; examples: object[] }>([
  [taskSchema, { name: 'Task', examples: [task, eventTask] }],
  [savedTaskSchema, { name: 'SavedTask', examples: [{ ...task, change: 'created' } satisfies SavedTask] }],
  [runSchema, { name: 'Run', examples: [run] }],
  [runStepSchema, { name: 'RunStep', examples: run.steps }],
]);
