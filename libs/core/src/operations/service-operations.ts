import { z } from 'zod';
import { roleSchema } from '../access/caller.ts';
import { runtimeInfoSchema } from '../fleet/fleet-schema.ts';
import { instantSchema } from '../input/time.ts';
import { cronPreviewSchema } from '../tasks/preview-schema.ts';
import { scheduleSchema } from '../tasks/task-schema.ts';
import { ANYONE, OPERATORS, type Operation, noInput, pageFields, pageOf } from './operation.ts';

const findingSchema = z.object({
  check: z.string(),
  status: z.enum(['ok', 'warn', 'fail']),
  message: z.string(),
  fix: z.string().optional().describe('What to do, unless it is ok'),
});
export type DoctorFinding = z.infer<typeof findingSchema>;

const breakageSchema = z.object({
  id: z.string().describe('Of the task or the run'),
  owner: z.string(),
  runtime: z.string(),
  code: z.string(),
  problem: z.string(),
});
export type Breakage = z.infer<typeof breakageSchema>;

export const doctorOperations = {
  check: {
    method: 'GET',
    path: '/v1/doctor',
    summary: "Check Redis's settings, the clocks, the workers and overdue work",
    roles: OPERATORS,
    input: noInput,
    output: z.object({ items: z.array(findingSchema) }),
  },
  breakages: {
    method: 'POST',
    path: '/v1/doctor/breakages',
    summary: 'List the live tasks or open runs that call what their runtime lacks or refuses',
    roles: OPERATORS,
    input: z.strictObject({
      of: z.enum(['tasks', 'runs']),
      runtimes: z
        .array(runtimeInfoSchema)
        .optional()
        .describe("Those of a deploy to come, for an admin. Default: the catalogue's"),
      ...pageFields,
    }),
    output: pageOf(breakageSchema),
  },
} as const satisfies Record<string, Operation>;

export const callerOperations = {
  get: {
    method: 'GET',
    path: '/v1/caller',
    summary: 'Tell the caller its role, the owner that it acts for and the runtimes that it may use',
    roles: ANYONE,
    input: noInput,
    output: z.object({
      role: roleSchema,
      owner: z.string().optional().describe('Absent when the call names none'),
      runtimes: z.array(z.string()).readonly().optional().describe('Absent when it may use every runtime'),
      readOnly: z.boolean().optional(),
      expiresAt: z.string().optional().describe('When its key stops working'),
    }),
  },
} as const satisfies Record<string, Operation>;

export const clockOperations = {
  get: {
    method: 'GET',
    path: '/v1/clock',
    summary: "Read Redis's clock, which dates events and decides what is due",
    roles: ANYONE,
    input: noInput,
    output: z.object({ now: z.string() }),
  },
} as const satisfies Record<string, Operation>;

export const cronOperations = {
  preview: {
    method: 'POST',
    path: '/v1/cron/preview',
    summary: 'Check a schedule, put it in words and list its next fires',
    roles: ANYONE,
    input: z.strictObject({
      ...scheduleSchema.shape,
      after: instantSchema.optional(),
      count: z.int().min(1).max(1000, 'is over the limit of 1000').default(5),
    }),
    output: cronPreviewSchema,
  },
} as const satisfies Record<string, Operation>;
