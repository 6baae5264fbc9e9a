import { z } from 'zod';
import { nameSchema } from '../input/text.ts';
import { ownerSchema, runtimeIdSchema } from '../access/identity.ts';
import { problemSchema } from '../errors.ts';
import { metadataSchema } from '../input/metadata.ts';
import { proseSchema } from '../input/text.ts';
import { durationSchema, instantSchema } from '../input/time.ts';
import { stepOutlineSchema } from '../runs/outline.ts';
import { runSchema, runStatusSchema } from '../runs/run-schema.ts';
import { type StartInput, runInputSchema, startSchema } from '../runs/start-schema.ts';
import {
  type TaskInput,
  savedTaskSchema,
  scheduleSchema,
  taskInputSchema,
  taskPatchSchema,
  taskSchema,
  taskStatusSchema,
  whySchema,
} from '../tasks/task-schema.ts';
import { ANYONE, type Operation, WRITERS, dryRunField, noInput, pageFields, pageOf } from './operation.ts';

const PART_KEYS = [z.int().min(0), nameSchema(200)] as const;

const listFilters = {
  owner: ownerSchema.optional(),
  runtime: runtimeIdSchema.optional(),
  since: instantSchema.optional().describe('Only those created at or after this instant'),
  ...pageFields,
};

const metadataFilter = metadataSchema.optional().describe('Only those that have all of these values');

export const pauseInput = z.strictObject({ reason: proseSchema(500).optional() });

// Each task is parsed on its own, so that a bad one fails alone.
const uncheckedTask = z.unknown().describe('A task, as for POST /v1/tasks') as z.ZodType<unknown, TaskInput>;

const uncheckedStart = z.unknown().describe('A run, as for POST /v1/runs') as z.ZodType<unknown, StartInput>;

export const taskOperations = {
  register: {
    method: 'POST',
    path: '/v1/tasks',
    summary: 'Register a task, or upsert it by key',
    roles: WRITERS,
    input: taskInputSchema.extend({
      deduplicate: z
        .boolean()
        .optional()
        .describe('Without a key: equal registrations make one task, for as long as it is live and unedited'),
      keepRuntime: z
        .boolean()
        .optional()
        .describe('With a key: refuse to take over a task that is on another runtime'),
      ...dryRunField,
    }),
    output: savedTaskSchema,
    status: 201,
  },
  registerBatch: {
    method: 'POST',
    path: '/v1/tasks/batch',
    summary: 'Register many tasks, with a task or a problem for each',
    roles: WRITERS,
    input: z.strictObject({ tasks: z.array(uncheckedTask), ...dryRunField }),
    output: z.object({ items: z.array(z.union([savedTaskSchema, problemSchema])) }),
  },
  list: {
    method: 'GET',
    path: '/v1/tasks',
    summary: 'List tasks, newest first; cancelled ones only when asked for',
    roles: ANYONE,
    input: z.strictObject({
      key: taskInputSchema.shape.key,
      set: taskInputSchema.shape.set,
      status: taskStatusSchema.optional(),
      metadata: metadataFilter,
      name: z.string().max(200).optional().describe('Part of the name, in any letter case'),
      ...listFilters,
    }),
    output: pageOf(taskSchema),
  },
  get: {
    method: 'GET',
    path: '/v1/tasks/:id',
    summary: 'Read a task',
    roles: ANYONE,
    input: noInput,
    output: taskSchema,
  },
  update: {
    method: 'PATCH',
    path: '/v1/tasks/:id',
    summary: 'Change a task in place, keeping its id and history',
    roles: WRITERS,
    input: taskPatchSchema.extend(dryRunField),
    output: savedTaskSchema,
  },
  cancel: {
    method: 'DELETE',
    path: '/v1/tasks/:id',
    summary: 'Cancel a task and stop its open runs; its history stays',
    roles: WRITERS,
    input: z.strictObject(dryRunField),
    output: taskSchema,
  },
  pause: {
    method: 'POST',
    path: '/v1/tasks/:id/pause',
    summary: 'Pause a task; ticks that pass meanwhile are skipped',
    roles: WRITERS,
    input: pauseInput.extend({
      until: scheduleSchema.shape.at.describe('Resumes by itself then: an instant, or a duration from now'),
      ...dryRunField,
    }),
    output: taskSchema,
  },
  resume: {
    method: 'POST',
    path: '/v1/tasks/:id/resume',
    summary: 'Resume a paused task from its next tick',
    roles: WRITERS,
    input: z.strictObject(dryRunField),
    output: taskSchema,
  },
  run: {
    method: 'POST',
    path: '/v1/tasks/:id/run',
    summary: 'Run a task now, beside its schedule',
    roles: WRITERS,
    input: z.strictObject({ input: runInputSchema.describe("Any JSON, in place of the task's own input") }),
    output: runSchema,
    status: 202,
  },
  backfill: {
    method: 'POST',
    path: '/v1/tasks/:id/backfill',
    summary: 'Queue a run for each past tick from `from` to `to`, both included, in order',
    roles: WRITERS,
    input: z.strictObject({ from: instantSchema, to: instantSchema, ...dryRunField }),
    output: z.object({
      items: z.array(runSchema),
      ticks: z.array(z.string()).optional().describe('In a dry run, the ticks that would get a run'),
    }),
    status: 202,
  },
  history: {
    method: 'GET',
    path: '/v1/tasks/:id/runs',
    summary: "List a task's runs, newest first",
    roles: ANYONE,
    input: z.strictObject({ status: runStatusSchema.optional(), since: listFilters.since, ...pageFields }),
    output: pageOf(runSchema),
  },
  why: {
    method: 'GET',
    path: '/v1/tasks/:id/why',
    summary: 'Explain what became of the last due tick',
    roles: ANYONE,
    input: noInput,
    output: whySchema,
  },
} as const satisfies Record<string, Operation>;

export const runOperations = {
  start: {
    method: 'POST',
    path: '/v1/runs',
    summary: 'Start a run of a tool or a routine, with no task',
    roles: WRITERS,
    input: startSchema,
    output: runSchema,
    status: 202,
  },
  startBatch: {
    method: 'POST',
    path: '/v1/runs/batch',
    summary: 'Start many runs, with a run or a problem for each',
    roles: WRITERS,
    input: z.strictObject({ runs: z.array(uncheckedStart) }),
    output: z.object({ items: z.array(z.union([runSchema, problemSchema])) }),
  },
  list: {
    method: 'GET',
    path: '/v1/runs',
    summary: 'List runs, newest first',
    roles: ANYONE,
    input: z.strictObject({
      status: runStatusSchema.optional(),
      outcomeUnknown: z.boolean().optional(),
      endedSince: instantSchema.optional().describe('Only those that ended at or after this instant'),
      metadata: metadataFilter,
      ...listFilters,
    }),
    output: pageOf(runSchema),
  },
  get: {
    method: 'GET',
    path: '/v1/runs/:id',
    summary: 'Read a run, or wait for its end',
    roles: ANYONE,
    input: z.strictObject({
      wait: durationSchema
        .optional()
        .describe('Answers once the run has ended, or with the open run after this long'),
    }),
    output: runSchema,
  },
  why: {
    method: 'GET',
    path: '/v1/runs/:id/why',
    summary: 'Explain where a run stands, such as why no worker has taken it',
    roles: ANYONE,
    input: noInput,
    output: whySchema.omit({ taskId: true, tick: true, pausedBy: true, nextRunAt: true }),
  },
  outline: {
    method: 'GET',
    path: '/v1/runs/:id/outline',
    summary: "Name a run's steps as they were when it ran",
    roles: ANYONE,
    input: noInput,
    output: z.object({
      steps: z
        .array(stepOutlineSchema)
        .describe('By index, with those of onFailure last. Empty if the names are no longer known'),
    }),
  },
  cancel: {
    method: 'POST',
    path: '/v1/runs/:id/cancel',
    summary: 'Stop an open run, on whichever worker has it',
    roles: WRITERS,
    input: noInput,
    output: runSchema,
  },
  resume: {
    method: 'POST',
    path: '/v1/runs/:id/resume',
    summary: 'Resume a failed run from its failed step',
    roles: WRITERS,
    input: z.strictObject({
      unknownOutcome: z
        .enum(['retry', 'skip'])
        .optional()
        .describe('Required when the outcome of a step is unknown'),
      routine: z
        .enum(['original', 'current'])
        .optional()
        .describe('With current, it goes on with the steps that its task or its named routine has now'),
      completedAt: instantSchema
        .optional()
        .describe('Refuses if the run has failed again since this end of it'),
    }),
    output: runSchema,
    status: 202,
  },
  settle: {
    method: 'POST',
    path: '/v1/runs/:id/settle',
    summary: 'Say what became of one call of an ended run whose outcome is unknown',
    roles: WRITERS,
    input: z.strictObject({
      step: z.int().min(0).describe("The step's index"),
      part: z
        .union(
          [...PART_KEYS, z.array(z.union(PART_KEYS)).max(100)],
          'takes an index, a name, or a list of them',
        )
        .optional()
        .describe(
          "The index of its item, branch or call, or the call's name. A list leads to a part of a part",
        ),
      outcome: z
        .enum(['retry', 'skip', 'done'])
        .describe('Call it again, go on without it, or take it as done'),
      output: z.unknown().optional().describe('With done: what the call returned. Default null'),
      attempts: z
        .int()
        .min(0)
        .optional()
        .describe('Refuses if the call has been made again since it had this many'),
    }),
    output: runSchema,
  },
} as const satisfies Record<string, Operation>;
