import { z } from 'zod';
import { jsonObjectSchema } from '../input/json.ts';
import { ADMINS, type Operation, pageFields, pageOf } from './operation.ts';

const cursor = z
  .string()
  .regex(/^[a-zA-Z]+\.\d{1,3}\.\w{0,40}$/, 'is not a cursor; pass the nextCursor of the previous reply')
  .optional();

const ownerRecordSchema = z.object({
  kind: z.enum(['owner', 'key', 'standingApproval', 'task', 'run', 'approval', 'rewake', 'event']),
  data: jsonObjectSchema.describe('As its own route shows it; a task also has its `state`'),
});
export type OwnerRecord = z.infer<typeof ownerRecordSchema>;

export const ownerDataOperations = {
  export: {
    method: 'GET',
    path: '/v1/owners/:owner/export',
    summary: 'Read all that is stored of an owner, a page at a time',
    roles: ADMINS,
    input: z.strictObject({ limit: pageFields.limit, cursor }),
    output: pageOf(ownerRecordSchema),
  },
  erase: {
    method: 'DELETE',
    path: '/v1/owners/:owner',
    summary: "Stop an owner's runs and delete its data for good; call again until nextCursor is null",
    roles: ADMINS,
    input: z.strictObject({
      limit: z.int().min(1).max(50_000).default(20_000).describe('About how many records one call looks at'),
      cursor,
    }),
    output: z.object({
      erased: z.record(z.string(), z.number()).describe('How many records of each kind this call deleted'),
      nextCursor: z.string().nullable().describe('Null once the owner is erased'),
    }),
  },
} as const satisfies Record<string, Operation>;
