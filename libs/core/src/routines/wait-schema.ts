import { z } from 'zod';
import { ownerSchema } from '../access/identity.ts';
import { eventKeySchema, eventTypeSchema } from '../events/event-schema.ts';
import { isTemplate } from '../expressions/is-template.ts';
import { callerList } from '../input/list.ts';
import { explainIssues } from '../input/parse-input.ts';
import { proseSchema } from '../input/text.ts';
import { positiveDurationSchema } from '../input/time.ts';

const MOST_APPROVERS = 100;

/** A `waitFor` once its templates are filled in. */
export const eventWaitSchema = z.strictObject({
  eventType: eventTypeSchema,
  eventKey: eventKeySchema,
  timeout: positiveDurationSchema.optional(),
  onTimeout: z.enum(['fail', 'continue']).optional().describe('Default fail; continue gives the output null'),
});

const branchingSchema = z.enum(['cancel', 'continue']).optional();

/** An `approval` once its templates are filled in. */
export const approvalRequestSchema = z.strictObject({
  prompt: proseSchema(10_000).min(1, 'must not be empty'),
  approvers: callerList(
    z.array(ownerSchema).min(1, "needs at least one principal; leave it out for the task's owner"),
    MOST_APPROVERS,
  ).optional(),
  timeout: positiveDurationSchema.optional(),
  onDeny: branchingSchema.describe('Default cancel; continue gives the decision "denied"'),
  onTimeout: branchingSchema.describe('Default cancel; continue gives the decision "timed_out"'),
});

/** A literal must fit `schema` now; a template is checked against it when it is filled in. */
function checkUnlessTemplate(schema: z.ZodType): (value: unknown, context: z.RefinementCtx) => void {
  return (value, context) => {
    if (typeof value === 'string' && isTemplate(value)) return;
    for (const { message, path } of explainIssues(schema, value))
      context.addIssue({ code: 'custom', message, path });
  };
}

function templated(schema: z.ZodType<string>): z.ZodString {
  return z
    .string({ error: ({ input }) => explainIssues(schema, input)[0]?.message })
    .superRefine(checkUnlessTemplate(schema));
}

export const templatedDurationSchema = templated(positiveDurationSchema).describe(
  'A duration such as 90s or 2d',
);

const timeout = templatedDurationSchema.optional().describe('Default 24h');

export const waitForStepSchema = eventWaitSchema.extend({
  eventType: templated(eventWaitSchema.shape.eventType),
  eventKey: templated(eventWaitSchema.shape.eventKey),
  timeout,
});

const APPROVERS = 'takes a list such as ["user:kim"], or one "${{ }}" that gives such a list';

export const approvalStepSchema = approvalRequestSchema.extend({
  approvers: z
    .union([callerList(z.array(z.string())), z.string().includes('${{', APPROVERS)], APPROVERS)
    .superRefine((approvers, context) => {
      if (typeof approvers === 'string') return;
      const literal = approvers.map((each) => (isTemplate(each) ? 'user:any' : each));
      checkUnlessTemplate(approvalRequestSchema.shape.approvers)(literal, context);
    })
    .optional()
    .describe("Who may answer, such as user:kim; default: the task's owner"),
  timeout,
});
