import { z } from 'zod';

export const ownerInfoSchema = z.object({
  owner: z.string(),
  tasks: z.number().describe('Active and paused tasks'),
  taskQuota: z.number().nullable(),
  concurrency: z.number().nullable().describe('Runs at once; null for no limit'),
  paused: z.object({ by: z.string(), at: z.string(), reason: z.string().optional() }).optional(),
});
export type OwnerInfo = z.infer<typeof ownerInfoSchema>;

export const ownerLimitsSchema = z.strictObject({
  taskQuota: z.int().min(0).nullable().optional().describe('null returns to the default'),
  concurrency: z
    .int()
    .min(1, 'must be at least 1; pause the owner to stop its runs')
    .max(1e9)
    .nullable()
    .optional()
    .describe('Runs at once; null removes the limit'),
});
