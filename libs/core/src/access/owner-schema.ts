import { z } from 'zod';

export const ownerInfoSchema = z.object({
  owner: z.string(),
  tasks: z.number().describe('Active and paused tasks'),
  taskQuota: z.number().nullable(),
  paused: z.object({ by: z.string(), at: z.string(), reason: z.string().optional() }).optional(),
});
export type OwnerInfo = z.infer<typeof ownerInfoSchema>;

export const ownerLimitsSchema = z.strictObject({
  taskQuota: z.int().min(0).nullable().optional().describe('null returns to the default'),
});
