import { z } from 'zod';
import { standingApprovalInputSchema, standingApprovalSchema } from '../hooks/standing-approval-schema.ts';
import { ADMINS, OPERATORS, type Operation, noInput, pageOf } from './operation.ts';

const path = '/v1/runtimes/:id/standing-approvals';

export const standingApprovalOperations = {
  grant: {
    method: 'POST',
    path,
    summary: 'Let routines call a tool although a hook asks first',
    roles: ADMINS,
    input: standingApprovalInputSchema,
    output: standingApprovalSchema,
  },
  list: {
    method: 'GET',
    path,
    summary: "List a runtime's standing approvals",
    roles: OPERATORS,
    input: noInput,
    output: pageOf(standingApprovalSchema),
  },
  revoke: {
    method: 'DELETE',
    path,
    summary: 'Revoke a standing approval',
    roles: ADMINS,
    input: standingApprovalInputSchema,
    output: z.object({
      revoked: z.boolean().describe('False if there was none for exactly this tool and owner'),
    }),
  },
} as const satisfies Record<string, Operation>;
