import { z } from 'zod';
import { metadataSchema } from '../input/metadata.ts';
import { RUN_STATUSES } from './run-status.ts';

export const runStatusSchema = z.enum(RUN_STATUSES);

export const triggerSchema = z.enum(['schedule', 'manual', 'backfill', 'event', 'start', 'parent']);
export type Trigger = z.infer<typeof triggerSchema>;

export const stepStatusSchema = z.enum(['running', 'waiting', 'done', 'skipped', 'failed', 'unknown']);
export type StepStatus = z.infer<typeof stepStatusSchema>;

const failedAttemptSchema = z.object({
  attempt: z.number(),
  error: z.string(),
  followedBy: z
    .enum(['retry', 'resume', 'skip', 'done'])
    .describe('A retry by itself, a resume, or the outcome that it was settled with'),
  at: z.string().describe('When that followed'),
});
export type FailedAttempt = z.infer<typeof failedAttemptSchema>;

const stepFields = {
  index: z.number(),
  name: z.string().optional().describe('The name that a durable tool gave this call'),
  status: stepStatusSchema,
  cancelled: z
    .literal(true)
    .optional()
    .describe('It is `failed` only because its run was cancelled meanwhile'),
  attempts: z.number(),
  startedAt: z.string(),
  completedAt: z.string().nullable(),
  output: z.unknown().optional(),
  outputCut: z.literal(true).optional().describe("`output` is only the start of the output's text"),
  progress: z.unknown().optional().describe('What its tool last gave to `ctx.progress`'),
  error: z.string().optional(),
  idempotencyKey: z.string().optional().describe('Of a call whose outcome is unknown, as its tool had it'),
  earlierAttempts: z.array(failedAttemptSchema).optional().describe('The last ten that failed, oldest first'),
  waitingUntil: z.string().optional(),
  event: z.object({ type: z.string(), key: z.string() }).optional().describe('What a `waitFor` waits for'),
  prompt: z.string().optional().describe('What an `approval` asks'),
  totalItems: z
    .number()
    .optional()
    .describe("The length of a loop's list, with the items that it did not reach"),
  item: z.unknown().optional().describe("In a loop, the item's value"),
  itemCut: z.literal(true).optional().describe("`item` is only the start of the value's text"),
  childId: z.string().optional().describe('The run that a `call` started'),
};

export interface RunStep extends z.infer<z.ZodObject<typeof stepFields>> {
  parts?: RunStep[];
}

export const runStepSchema: z.ZodType<RunStep> = z.object({
  ...stepFields,
  get parts() {
    return z.array(runStepSchema).optional().describe("Its branches, its items, or its durable tool's calls");
  },
});

export const runSchema = z.object({
  id: z.string(),
  executionId: z.string(),
  taskId: z.string().nullable().describe('Null for a run that was started on its own, and for a child'),
  parentId: z.string().optional().describe('The run whose `call` step started it'),
  owner: z.string(),
  runtime: z.string(),
  routine: z.string().optional().describe('The named routine that it runs'),
  status: runStatusSchema,
  trigger: triggerSchema,
  event: z
    .object({
      type: z.string(),
      key: z.string(),
      count: z.number().describe('Above 1 when debounce joined several'),
    })
    .optional()
    .describe('The event that started it, whose payload is its input'),
  tool: z.string().optional().describe('The tool that it was started with'),
  input: z.unknown().optional().describe('The input that it was given'),
  metadata: metadataSchema.optional(),
  concurrencyKey: z.string().optional(),
  scheduledFor: z.string().describe('The tick; the newest one in a row that stands for several'),
  startedAt: z.string().nullable(),
  resumedAt: z.string().optional().describe('When it was last opened again'),
  completedAt: z.string().nullable(),
  completedSteps: z.number(),
  totalSteps: z.number(),
  outcomeUnknown: z.literal(true).optional(),
  workerLost: z
    .literal(true)
    .optional()
    .describe('It is RUNNING, but its lease has run out and no worker has taken it over'),
  reason: z.string().optional().describe('A code that says why it waits, stopped, or did not run'),
  error: z.string().optional(),
  count: z.number().optional().describe('How many ticks or events a SKIPPED or MISSED row stands for'),
  firstScheduledFor: z.string().optional().describe('The oldest of those ticks'),
  blockedBy: z.string().optional(),
  waitingUntil: z.string().optional(),
  approvalId: z.string().optional().describe('The approval that it waits for'),
  versions: z
    .object({ registered: z.string(), used: z.string() })
    .optional()
    .describe('Set when the runtime had drifted'),
  output: z.unknown().optional().describe('Once it has succeeded, the output of the last step that ran'),
  outputCut: stepFields.outputCut,
  steps: z.array(runStepSchema),
});
export type Run = z.infer<typeof runSchema>;

/** The child runs that these steps, or their parts, still wait for. */
export function openChildrenOf(steps: RunStep[]): string[] {
  return steps.flatMap(({ status, childId, parts = [] }) =>
    childId !== undefined && status === 'waiting' ? [childId] : openChildrenOf(parts),
  );
}

export function executionIdOf(taskId: string | undefined, runId: string): string {
  return taskId === undefined ? `routine:${runId}` : `routine:${taskId}:${runId}`;
}
