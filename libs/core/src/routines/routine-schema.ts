import { z } from 'zod';
import { jsonObjectSchema } from '../input/json.ts';
import { callerList } from '../input/list.ts';
import { nameSchema } from '../input/text.ts';
import { DAY, MINUTE, SECOND, durationSchema, positiveDurationSchema } from '../input/time.ts';
import type { Variant } from '../input/shapes.ts';
import { approvalStepSchema, templatedDurationSchema, waitForStepSchema } from './wait-schema.ts';

export const STEP_DEFAULTS = {
  maxRetries: 3,
  retryDelay: 5 * SECOND,
  timeout: 5 * MINUTE,
  waitTimeout: DAY,
} as const;

const stepIdSchema = z
  .string()
  .regex(/^[A-Za-z][\w-]{0,63}$/, 'takes a letter, then up to 63 letters, digits, dashes and underscores');

const expressionSchema = z.string({
  error: 'takes a CEL expression as a string, such as "size(steps.found) > 0" or "steps.found.items"',
});

/** One call to a tool. */
export const toolStepSchema = z.strictObject({
  id: stepIdSchema.optional().describe("Later expressions read this step's output as steps.<id>"),
  if: expressionSchema.optional().describe('CEL; false skips the step'),
  tool: nameSchema(200),
  params: jsonObjectSchema
    .optional()
    .describe(
      'In a string, "${{ CEL }}" becomes its value and "$step.N.result" the output of step N, from 0, as text',
    ),
  maxRetries: z.int().min(0).max(100).optional().describe('Default 3'),
  retryDelay: durationSchema.optional().describe('Default 5s'),
  backoff: z.enum(['fixed', 'exponential']).optional().describe('Default fixed'),
  timeout: positiveDurationSchema.optional().describe('Per attempt; default 5m'),
  onError: z.enum(['stop', 'continue']).optional().describe('Default stop; continue gives the output null'),
});
export type ToolStep = z.infer<typeof toolStepSchema>;

/** A kind added here fails to compile until the schema, the checks, the executor and the console all have it. */
export const STEP_KINDS = [
  'tool',
  'call',
  'stop',
  'parallel',
  'sleep',
  'waitFor',
  'approval',
  'setState',
] as const;
export type StepKind = (typeof STEP_KINDS)[number];

const NOT_IN_A_BRANCH = ['forEach', ...STEP_KINDS.filter((kind) => kind !== 'tool')];

const branchSchema = z.strictObject(toolStepSchema.shape, {
  error: (issue) =>
    issue.code === 'unrecognized_keys' && NOT_IN_A_BRANCH.includes(issue.keys[0] ?? '')
      ? 'cannot stand in a branch, which is one call to a tool; make it a step of its own'
      : undefined,
});

/** The field that makes a step one of its kind. */
const kindFields = {
  tool: toolStepSchema.shape.tool.optional(),
  call: nameSchema(200).optional().describe('Runs this named routine as a child, and gives its output'),
  stop: expressionSchema.optional().describe('CEL; true ends the run as a success'),
  parallel: callerList(z.array(branchSchema).min(1, 'needs at least one tool step'))
    .optional()
    .describe('Tool steps that run side by side'),
  sleep: templatedDurationSchema.optional(),
  waitFor: waitForStepSchema.optional().describe("Waits for an event; the output is the event's payload"),
  approval: approvalStepSchema
    .optional()
    .describe('Waits for a person; by default a denial or a timeout cancels the run'),
  setState: jsonObjectSchema
    .optional()
    .describe('Values that later runs read as state.<name>, saved if this run succeeds'),
} satisfies Record<StepKind, z.ZodType>;

/** One flat object, not a union, so that a slip gets one error. `checkRoutine` says which fields go together. */
export const stepSchema = z
  .strictObject({
    ...toolStepSchema.shape,
    forEach: expressionSchema
      .optional()
      .describe('CEL that gives a list; the tool or the routine is called for each `item`'),
    concurrency: z
      .int()
      .min(1)
      .max(100)
      .optional()
      .describe('How many at once; default 1 for forEach, all for parallel'),
    onItemError: z.enum(['stop', 'continue']).optional().describe('For forEach; default stop'),
    input: z
      .union([jsonObjectSchema, z.string()], 'takes a JSON object, or one "${{ }}" that gives the input')
      .optional()
      .describe("For call: the child's input, with templates as in params"),
    ...kindFields,
  })
  .describe(`Has exactly one of ${STEP_KINDS.slice(0, -1).join(', ')} and ${STEP_KINDS.at(-1)}`);
type StepFields = z.infer<typeof stepSchema>;

/** Each kind of step, with the fields that it takes beside its own, `id` and `if`. */
export const FIELDS_BY_KIND = {
  tool: [
    'params',
    'maxRetries',
    'retryDelay',
    'backoff',
    'timeout',
    'onError',
    'forEach',
    'concurrency',
    'onItemError',
  ],
  call: ['input', 'onError', 'forEach', 'concurrency', 'onItemError'],
  stop: [],
  parallel: ['concurrency'],
  sleep: [],
  waitFor: [],
  approval: [],
  setState: [],
} satisfies Record<StepKind, (keyof StepFields)[]>;

export type StepOf<Kind extends StepKind> = Kind extends StepKind
  ? Variant<StepFields, Kind, 'id' | 'if' | (typeof FIELDS_BY_KIND)[Kind][number]>
  : never;

export type Step = StepOf<StepKind>;

export type Routine = Step[];
export const routineSchema = callerList(z.array(stepSchema).min(1, 'needs at least one step')) as z.ZodType<
  Routine,
  Routine
>;

/** What a task and a named routine may both say about a run as a whole. */
export const failureFields = {
  onFailure: routineSchema
    .optional()
    .describe('Steps that run once after a failure, and read failure.step, failure.reason and failure.error'),
  runTimeout: positiveDurationSchema
    .optional()
    .describe('Fails a run that is still open after this long, waits included'),
};

/** Steps are written and stored with no tag, as the field that they have says their kind. */
export type TaggedStep<Kind extends StepKind = StepKind> = {
  [Each in Kind]: { kind: Each; step: StepOf<Each> };
}[Kind];

/** For a step that has passed `checkRoutine`. */
export function tagStep(step: Step): TaggedStep {
  return { kind: STEP_KINDS.find((kind) => step[kind] !== undefined), step } as TaggedStep;
}

/** One handler for each kind of step. */
export type StepHandlers<Args extends unknown[], Result> = {
  [Kind in StepKind]: (step: StepOf<Kind>, ...args: Args) => Result;
};

export function handleStep<Kind extends StepKind, Args extends unknown[], Result>(
  handlers: StepHandlers<Args, Result>,
  { kind, step }: TaggedStep<Kind>,
  ...args: Args
): Result {
  return handlers[kind](step, ...args);
}
