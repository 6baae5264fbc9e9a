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
  tasks: z.number().describe('Active tasks whose schedule repeats'),
  timetables: z.number().describe('How many different schedules they have'),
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
  nextFires: z.array(z.string()),
  why: whySchema,
  recent: z
    .array(runSchema.pick({ id: true, status: true, scheduledFor: true, count: true }))
    .describe('Newest first'),
});
export type TaskDigest = z.infer<typeof taskDigestSchema>;
