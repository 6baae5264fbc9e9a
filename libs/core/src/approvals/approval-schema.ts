import { z } from 'zod';

const approvalStatusSchema = z.enum(['pending', 'approved', 'denied', 'timed_out', 'cancelled']);
export type ApprovalStatus = z.infer<typeof approvalStatusSchema>;

export const approvalSchema = z
  .object({
    id: z.string(),
    status: approvalStatusSchema,
    prompt: z.string(),
    requestedAt: z.string(),
    expiresAt: z.string(),
    answeredBy: z.string().optional(),
    approvers: z.array(z.string()).optional(),
    owner: z.string().optional(),
    runtime: z.string().optional(),
    taskId: z.string().optional(),
    runId: z.string().optional(),
  })
  .describe('The optional fields are only for a caller who may see the task');
export type Approval = z.infer<typeof approvalSchema>;

export const approvalLinkSchema = z.object({
  url: z.string().describe('Whoever has it can answer as the approver, so send it to nobody else'),
  approver: z.string(),
  expiresAt: z.string(),
});
export type ApprovalLink = z.infer<typeof approvalLinkSchema>;

export const LONGEST_APPROVAL_COMMENT = 1000;
