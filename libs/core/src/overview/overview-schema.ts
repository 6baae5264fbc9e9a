import { z } from 'zod';
import { runSchema, runStatusSchema } from '../runs/run-schema.ts';
import { taskSchema, whySchema } from '../tasks/task-schema.ts';

export const countsRangeSchema = z.enum(['hour', 'day']);
export type CountsRange = z.infer<typeof countsRangeSchema>;

const span = { from: z.string(), to: z.string() };

export const runCountsSchema = z.object({
  ...span,
  ended: z
    .partialRecord(runStatusSchema, z.number())
    .describe('Runs by the status they ended in; for SKIPPED and MISSED, ticks'),
  lateness: z
    .object({ runs: z.number(), meanMs: z.number(), worstMs: z.number() })
    .nullable()
    .describe('How long after their tick and jitter scheduled runs started; null when none did'),
});
export type RunCounts = z.infer<typeof runCountsSchema>;

export const loadSchema = z.object({
  tasks: z.number().describe('Tasks with a tick that will run in these hours'),
  timetables: z.number().describe('How many different repeating schedules they have'),
  hours: z.array(z.object({ ...span, ticks: z.number() })),
  largest: z
    .array(
      z.object({ description: z.string(), timezone: z.string(), tasks: z.number(), nextTick: z.string() }),
    )
    .describe('The timetables with the most tasks, among those that fire in these hours'),
});
export type Load = z.infer<typeof loadSchema>;

export const taskDigestSchema = z.object({
  task: taskSchema.pick({
    id: true,
    name: true,
    owner: true,
    runtime: true,
    status: true,
    schedule: true,
    on: true,
  }),
  description: z.string().optional().describe('Its schedule in plain words'),
  nextFires: z.array(z.string()).describe('The coming ticks that will run, up to three'),
  why: whySchema,
  recent: z
    .array(runSchema.pick({ id: true, status: true, scheduledFor: true, count: true, outcomeUnknown: true }))
    .describe('Newest first'),
});
export type TaskDigest = z.infer<typeof taskDigestSchema>;

export const attentionSchema = z.object({
  unknownRuns: z.number().describe('Runs with a call whose outcome is unknown'),
  failingTasks: z.number(),
  pools: z
    .array(
      z.object({
        pool: z.string(),
        cause: z.enum(['no_worker', 'queue_paused']),
        runtimes: z.array(z.string()),
        hasWork: z.boolean().describe('Whether anything is scheduled, waiting or under way in it'),
      }),
    )
    .describe('The pools in which nothing can start'),
});
export type Attention = z.infer<typeof attentionSchema>;

export const failingTaskSchema = taskSchema.pick({ id: true, name: true, owner: true, status: true }).extend({
  failures: z.number().describe('Failed runs since its last success or resume'),
  lastFailure: runSchema
    .pick({ id: true, completedAt: true, error: true })
    .optional()
    .describe('Left out once it is no longer among the last 12 rows of the history'),
});
export type FailingTask = z.infer<typeof failingTaskSchema>;
