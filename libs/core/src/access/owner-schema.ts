import { z } from 'zod';

const storedBytesSchema = z.object({
  tasks: z.number().describe('Definitions and state, also of ended tasks'),
  history: z.number().describe('The records of runs, open and ended'),
  runs: z.number().describe('The steps of open and failed runs, approvals, and alerts not yet sent'),
  rewakes: z.number(),
  events: z.number(),
  requests: z.number().describe('What is remembered for idempotency keys'),
  keys: z.number().describe('API keys that expire'),
});
export const STORAGE_KINDS = storedBytesSchema.keyof().options;
export type StorageKind = (typeof STORAGE_KINDS)[number];

export const ownerInfoSchema = z.object({
  owner: z.string(),
  tasks: z.number().describe('Active and paused tasks'),
  taskQuota: z.number().nullable(),
  storage: z
    .object({ bytes: z.number(), byKind: storedBytesSchema })
    .nullable()
    .describe('What it makes Redis keep; null for system:system, which is not counted'),
  storageQuota: z.number().nullable().describe('In bytes'),
  concurrency: z.number().nullable().describe('Runs at once; null for no limit'),
  paused: z.object({ by: z.string(), at: z.string(), reason: z.string().optional() }).optional(),
});
export type OwnerInfo = z.infer<typeof ownerInfoSchema>;

export const ownerLimitsSchema = z.strictObject({
  taskQuota: z.int().min(0).nullable().optional().describe('null returns to the default'),
  storageQuota: z.int().min(1).nullable().optional().describe('In bytes; null returns to the default'),
  concurrency: z
    .int()
    .min(1, 'must be at least 1; pause the owner to stop its runs')
    .max(1e9)
    .nullable()
    .optional()
    .describe('Runs at once; null removes the limit'),
});
