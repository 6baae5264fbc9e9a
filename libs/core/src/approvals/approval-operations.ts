import { z } from 'zod';
import { ownerSchema } from '../access/identity.ts';
import { proseSchema } from '../input/text.ts';
import { ANYONE, type Operation, WRITERS, noInput, pageFields, pageOf } from '../operations/operation.ts';
import { LONGEST_APPROVAL_COMMENT, approvalLinkSchema, approvalSchema } from './approval-schema.ts';

const answerSchema = z.strictObject({
  comment: proseSchema(LONGEST_APPROVAL_COMMENT).optional().describe("Kept in the step's output"),
});

export const approvalOperations = {
  list: {
    method: 'GET',
    path: '/v1/approvals',
    summary: 'List the pending approvals that the caller may answer or owns, newest first',
    roles: ANYONE,
    input: z.strictObject(pageFields),
    output: pageOf(approvalSchema),
  },
  get: {
    method: 'GET',
    path: '/v1/approvals/:id',
    summary: 'Read an approval that is pending or has just ended',
    roles: ANYONE,
    input: noInput,
    output: approvalSchema,
  },
  approve: {
    method: 'POST',
    path: '/v1/approvals/:id/approve',
    summary: 'Let the waiting run go on',
    roles: WRITERS,
    input: answerSchema,
    output: approvalSchema,
  },
  deny: {
    method: 'POST',
    path: '/v1/approvals/:id/deny',
    summary: 'Cancel the waiting run for good',
    roles: WRITERS,
    input: answerSchema,
    output: approvalSchema,
  },
  // A POST, since a link can answer: neither a viewer nor a read-only key may have one.
  link: {
    method: 'POST',
    path: '/v1/approvals/:id/link',
    summary: 'Get the address of a page on which one approver answers with no sign-in',
    roles: WRITERS,
    input: z.strictObject({ approver: ownerSchema.describe('One of its approvers, such as user:kim') }),
    output: approvalLinkSchema,
  },
} as const satisfies Record<string, Operation>;
