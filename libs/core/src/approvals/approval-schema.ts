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
