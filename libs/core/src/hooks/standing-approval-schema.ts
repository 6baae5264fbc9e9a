import { z } from 'zod';
import { ownerSchema } from '../access/identity.ts';
import { nameSchema } from '../input/text.ts';

export const EVERY_OWNER = '*';

export const standingApprovalInputSchema = z.strictObject({
  tool: nameSchema(200),
  owner: z
    .union(
      [z.literal(EVERY_OWNER), ownerSchema],
      'must be an owner such as "user:alice", or "*" for every owner',
    )
    .describe('An owner, or * for every owner'),
});

export const standingApprovalSchema = z.object({
  runtime: z.string(),
  tool: z.string(),
  owner: z.string(),
  grantedBy: z.string(),
  grantedAt: z.string(),
});
export type StandingApproval = z.infer<typeof standingApprovalSchema>;
