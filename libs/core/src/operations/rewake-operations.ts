import { z } from 'zod';
import { ownerSchema, runtimeIdSchema } from '../access/identity.ts';
import { eventInputSchema, eventReceiptSchema } from '../events/event-schema.ts';
import {
  envelopeIdSchema,
  envelopeSchema,
  envelopeStatusSchema,
  rewakeInputSchema,
  rewakeQuotaSchema,
} from '../rewakes/envelope-schema.ts';
import { ADMINS, ANYONE, HOSTS, type Operation, WRITERS, noInput, pageFields, pageOf } from './operation.ts';

const { hookId } = rewakeInputSchema.shape;

const whichEnvelope = z.strictObject({
  runtime: runtimeIdSchema.optional().describe('Needed when several runtimes have this id pending'),
});

export const rewakeOperations = {
  schedule: {
    method: 'POST',
    path: '/v1/rewakes',
    summary: 'Ask for a hook to be called again; the same id replaces',
    // Hooks are the operator's code, so an owner's key arms none.
    roles: HOSTS,
    input: rewakeInputSchema,
    output: envelopeSchema,
    status: 201,
  },
  list: {
    method: 'GET',
    path: '/v1/rewakes',
    summary: 'List envelopes, newest first; ended ones only when asked for',
    roles: ANYONE,
    input: z.strictObject({
      id: envelopeIdSchema.optional().describe('Several owners or runtimes may have the same'),
      owner: ownerSchema.optional(),
      runtime: runtimeIdSchema.optional(),
      hookId: hookId.optional(),
      status: z
        .enum([...envelopeStatusSchema.options, 'all'])
        .optional()
        .describe('Default: pending and firing, or all with an id'),
      ...pageFields,
    }),
    output: pageOf(envelopeSchema),
  },
  get: {
    method: 'GET',
    path: '/v1/rewakes/:id',
    summary: 'Read an envelope; an ended one shows its outcome',
    roles: ANYONE,
    input: whichEnvelope,
    output: envelopeSchema,
  },
  cancel: {
    method: 'DELETE',
    path: '/v1/rewakes/:id',
    summary: 'Cancel an envelope; a fire under way ends, and nothing follows it',
    roles: WRITERS,
    input: whichEnvelope,
    output: envelopeSchema,
  },
  cancelByHook: {
    method: 'DELETE',
    path: '/v1/rewakes',
    summary: "Cancel a hook's pending envelopes in a runtime",
    roles: WRITERS,
    input: z.strictObject({ runtime: runtimeIdSchema, hookId }),
    output: z.object({ cancelled: z.number() }),
  },
  getQuota: {
    method: 'GET',
    path: '/v1/runtimes/:id/rewake-quota',
    summary: "Read a runtime id's rewake quota and its use",
    roles: [...HOSTS, 'viewer'],
    input: noInput,
    output: rewakeQuotaSchema,
  },
  setQuota: {
    method: 'PUT',
    path: '/v1/runtimes/:id/rewake-quota',
    summary: "Override a runtime id's rewake quota",
    roles: ADMINS,
    input: z.strictObject({
      quota: z.int().min(0).max(1e9).nullable().describe('Null removes the override'),
    }),
    output: rewakeQuotaSchema,
  },
} as const satisfies Record<string, Operation>;

export const eventOperations = {
  send: {
    method: 'POST',
    path: '/v1/events',
    summary: 'Send an event, which wakes the rewakes and runs that wait for it',
    roles: WRITERS,
    input: eventInputSchema,
    output: eventReceiptSchema,
  },
} as const satisfies Record<string, Operation>;
