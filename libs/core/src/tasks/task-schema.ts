import { z } from 'zod';
import { ownerSchema, runtimeIdSchema } from '../access/identity.ts';
import { quote } from '../errors.ts';
import { eventTriggerSchema } from '../events/trigger-schema.ts';
import { jsonObjectSchema } from '../input/json.ts';
import { callerList } from '../input/list.ts';
import { metadataSchema } from '../input/metadata.ts';
import type { Variant } from '../input/shapes.ts';
import { nameSchema, proseSchema } from '../input/text.ts';
import {
  durationSchema,
  epochFault,
  instantSchema,
  positiveDurationSchema,
  timezoneSchema,
} from '../input/time.ts';
import { nameOrStepsSchema } from '../routines/named-routine.ts';
import { failureFields } from '../routines/routine-schema.ts';
import { runStatusSchema } from '../runs/run-schema.ts';

const MOST_CRONS = 10;
const MOST_EXCEPTED_DATES = 1000;

/** The fields that say how a schedule repeats. It has one of them, or `at`. */
export const RECURRENCE_FIELDS = ['cron', 'every', 'rrule'] as const;
/** What only a repeating schedule takes. */
export const REPEATING_OPTIONS = ['timezone', 'except', 'startAt', 'endAt', 'maxRuns', 'jitter'] as const;

const cronList = callerList(z.array(z.string()).min(1, 'must not be empty'), MOST_CRONS);

const dateSchema = z.iso.date({
  error: ({ input }) => `${quote(input)} is not a date that exists; write it like "2030-12-25"`,
});

export const scheduleSchema = z.strictObject({
  cron: z
    .union(
      [z.string(), cronList],
      `takes an expression such as "0 9 * * *", or a list of 1 to ${MOST_CRONS} of them`,
    )
    .optional()
    .describe('Five UNIX fields in the local time of `timezone`, or a list of up to 10'),
  every: durationSchema
    .optional()
    .describe('Instead of cron: an interval such as 90m or 14d, counted from `startAt`'),
  rrule: z
    .string()
    .optional()
    .describe('Instead of cron: an RFC 5545 rule, daily or coarser, such as FREQ=MONTHLY;BYDAY=1MO;BYHOUR=9'),
  except: callerList(z.array(dateSchema), MOST_EXCEPTED_DATES)
    .optional()
    .describe('Local dates without ticks, such as 2030-12-25'),
  timezone: timezoneSchema.optional().describe('An IANA name; default UTC'),
  startAt: instantSchema.optional(),
  endAt: instantSchema.optional(),
  maxRuns: z.int().min(1).optional(),
  jitter: durationSchema.optional().describe('Each run starts a stable offset below this after its tick'),
  at: z
    .string({ error: (issue) => epochFault(issue.input) })
    .optional()
    .describe('Instead of cron, for one run: an instant, "now", or a duration from now'),
});
/** A schedule before `resolveSchedule` has checked which of its fields go together. */
export type ScheduleFields = z.infer<typeof scheduleSchema>;

type Repeating<Kind> = Kind extends keyof ScheduleFields
  ? Variant<ScheduleFields, Kind, (typeof REPEATING_OPTIONS)[number]>
  : never;
export type ScheduleInput = Repeating<(typeof RECURRENCE_FIELDS)[number]> | Variant<ScheduleFields, 'at'>;

const overlapSchema = z.enum(['skip', 'queue', 'queue-all', 'replace', 'allow']);
export type Overlap = z.infer<typeof overlapSchema>;

const catchUpSchema = z.enum(['latest', 'all', 'none']);

const retentionFields = {
  runs: z.int().min(1).max(10_000).optional(),
  age: positiveDurationSchema.optional(),
};

const policyFields = {
  overlap: overlapSchema.optional().describe('What a tick does while a run is open; default skip'),
  catchUp: catchUpSchema.optional().describe('Which overdue ticks run; default latest'),
  catchUpWindow: positiveDurationSchema.optional().describe('A tick later than this is missed'),
  pauseAfterFailures: z.int().min(1).optional(),
  retention: z.strictObject(retentionFields).optional(),
  keepOutputs: z.enum(['cut', 'full']).optional(),
};

export const taskDefaultsSchema = z.strictObject({
  timezone: scheduleSchema.shape.timezone,
  jitter: scheduleSchema.shape.jitter,
  ...policyFields,
});
export type TaskDefaults = z.infer<typeof taskDefaultsSchema>;

const contentFields = {
  name: proseSchema(200).min(1, 'must not be empty'),
  description: proseSchema(4000).optional(),
  set: nameSchema(200)
    .optional()
    .describe('The set of the file that `tickwright apply` keeps it in step with'),
  metadata: metadataSchema.optional().describe('Text values of your own, which lists filter by'),
  runtime: runtimeIdSchema,
  schedule: (scheduleSchema as z.ZodType<ScheduleInput, ScheduleInput>)
    .optional()
    .describe('Without one, only its `on` or a caller starts it'),
  on: eventTriggerSchema.optional(),
  routine: nameOrStepsSchema,
  input: jsonObjectSchema.optional().describe('Data that expressions read as input; never a template'),
  ...failureFields,
  ...policyFields,
};

export const taskInputSchema = z.strictObject({
  ...contentFields,
  key: nameSchema(200).optional().describe("Makes registration an upsert among the owner's tasks"),
  owner: ownerSchema.optional(),
});
export type TaskInput = z.infer<typeof taskInputSchema>;
export type TaskContent = Omit<TaskInput, 'key' | 'owner'>;

function clearable<Shape extends Record<string, z.ZodType>>(
  shape: Shape,
): { [Name in keyof Shape]: z.ZodNullable<Shape[Name]> } {
  return Object.fromEntries(Object.entries(shape).map(([name, field]) => [name, field.nullable()])) as {
    [Name in keyof Shape]: z.ZodNullable<Shape[Name]>;
  };
}

/** What it does not name is kept, also inside `schedule` and `retention`. Null clears an optional field. */
export const taskPatchSchema = z
  .strictObject({
    ...contentFields,
    description: contentFields.description.nullable(),
    set: contentFields.set.nullable(),
    metadata: contentFields.metadata.nullable(),
    input: contentFields.input.nullable(),
    schedule: z.strictObject(clearable(scheduleSchema.shape)).nullable(),
    on: contentFields.on.nullable(),
    ...clearable({ ...failureFields, ...policyFields }),
    state: jsonObjectSchema
      .nullable()
      .describe('Null resets it. An object sets those names, and null in it removes one'),
    retention: z.strictObject(clearable(retentionFields)).nullable(),
  })
  .partial();
export type TaskPatch = z.infer<typeof taskPatchSchema>;

/** The nested fields that an update can clear, for interfaces that name a field in place of sending null. */
export const CLEARABLE_NESTED_FIELDS = [
  ...REPEATING_OPTIONS.map((name) => `schedule.${name}`),
  ...Object.keys(retentionFields).map((name) => `retention.${name}`),
];

export const TASK_STATUSES = ['active', 'paused', 'finished', 'cancelled'] as const;
export const taskStatusSchema = z.enum(TASK_STATUSES);
export type TaskStatus = z.infer<typeof taskStatusSchema>;

export const taskSchema = z.object({
  id: z.string(),
  key: z.string().optional(),
  owner: z.string(),
  ...contentFields,
  overlap: overlapSchema,
  catchUp: catchUpSchema,
  earlierTimezone: z
    .string()
    .optional()
    .describe('While it does not repeat: the zone of its last repeating schedule, which the next one takes'),
  runtimeVersion: z.string(),
  status: taskStatusSchema,
  enabled: z.boolean(),
  paused: z
    .object({
      by: z.string(),
      at: z.string(),
      reason: z.string().optional(),
      until: z.string().optional().describe('When it resumes by itself'),
    })
    .optional(),
  nextRunAt: z.string().nullable(),
  lastExecutedAt: z.string().nullable(),
  lastStatus: runStatusSchema.optional(),
  state: z
    .record(z.string(), z.unknown())
    .optional()
    .describe('What its runs have saved with setState, if anything'),
  createdAt: z.string(),
  updatedAt: z.string(),
});
export type Task = z.infer<typeof taskSchema>;

export const savedTaskSchema = taskSchema.extend({
  change: z
    .enum(['created', 'updated', 'unchanged'])
    .describe('What this call did, or would do in a dry run'),
  dryRun: z.literal(true).optional(),
});
export type SavedTask = z.infer<typeof savedTaskSchema>;

export const whySchema = z.object({
  taskId: z.string(),
  owner: z.string(),
  tick: z.string().nullable().describe('The last due tick, if there has been one'),
  cause: z.enum([
    'not_due',
    'ran',
    'running',
    'waiting',
    'blocked',
    'skipped',
    'missed',
    'task_paused',
    'owner_paused',
    'task_finished',
    'task_cancelled',
    'no_worker',
    'queue_paused',
    'queued',
  ]),
  explanation: z.string(),
  runId: z.string().optional().describe('The history row that answers the tick'),
  blockedBy: z.string().optional().describe('The run that was open at the time'),
  pausedBy: z.string().optional(),
  reason: z.string().optional().describe("The row's code for why it waits, stopped, or did not run"),
  approvalId: z.string().optional().describe('The approval that the run waits for'),
  childId: z
    .string()
    .optional()
    .describe('The first child that the run waits for, or whose unknown call stopped it'),
  unknownCall: z
    .object({ step: z.number(), part: z.array(z.number()).optional() })
    .optional()
    .describe("An ended run's first call with an unknown outcome, as `runs.settle` takes it"),
  needsResume: z
    .literal(true)
    .optional()
    .describe('The run has failed, but the call that stopped it no longer does'),
  nextRunAt: z.string().nullable(),
});
export type Why = z.infer<typeof whySchema>;
