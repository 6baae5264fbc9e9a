import { z } from 'zod';
import { callerList } from '../input/list.ts';
import { nameSchema } from '../input/text.ts';
import { positiveDurationSchema } from '../input/time.ts';
import { type Caller, roleSchema } from './caller.ts';
import { ownerSchema, runtimeIdSchema } from './identity.ts';

const keyFields = {
  role: roleSchema,
  name: nameSchema(200).optional(),
  owner: ownerSchema.optional(),
  runtimes: callerList(z.array(runtimeIdSchema).min(1), 100).optional(),
  extendedHistory: z.boolean().optional().describe('Lets the key raise retention and set keepOutputs: full'),
  readOnly: z.boolean().optional().describe('The key reads what its role may, and changes nothing'),
};

const expiresIn = positiveDurationSchema
  .optional()
  .describe('How long it works, such as 15m. Default: until it is revoked');

export const keyInputSchema = z.strictObject({ ...keyFields, expiresIn }).superRefine((key, context) => {
  const expect = (field: 'owner' | 'runtimes', isNeeded: boolean): void => {
    if (isNeeded === (key[field] !== undefined)) return;
    const message = isNeeded
      ? `is required for role ${key.role}`
      : `does not apply to role ${key.role}; remove it`;
    context.addIssue({ code: 'custom', path: [field], message });
  };
  expect('owner', key.role === 'owner');
  expect('runtimes', key.role === 'owner' || key.role === 'service');
});

export const keySchema = z.object({
  id: z.string(),
  ...keyFields,
  createdAt: z.string(),
  expiresAt: z.string().optional(),
  issuedBy: z.string().optional().describe('The service key that made it, and with which it ends'),
});
export type ApiKey = z.infer<typeof keySchema>;

/** Who the holder of a stored key is. */
export function callerOf({
  id,
  name,
  role,
  owner,
  runtimes,
  extendedHistory,
  readOnly,
  expiresAt,
}: ApiKey): Caller {
  const end = expiresAt === undefined ? undefined : Date.parse(expiresAt);
  return { keyId: id, keyName: name, role, owner, runtimes, extendedHistory, readOnly, expiresAt: end };
}
