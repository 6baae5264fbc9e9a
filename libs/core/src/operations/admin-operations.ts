import { z } from 'zod';
import { keyInputSchema, keySchema } from '../access/key-schema.ts';
import { ownerInfoSchema, ownerLimitsSchema } from '../access/owner-schema.ts';
import { runtimeInfoSchema, workerInfoSchema } from '../fleet/fleet-schema.ts';
import { ANYONE, HOSTS, OPERATORS, type Operation, noInput, pageOf, wholeListInput } from './operation.ts';
import { pauseInput } from './task-operations.ts';

export const keyOperations = {
  create: {
    method: 'POST',
    path: '/v1/keys',
    summary: 'Create an API key; its secret is shown only in this reply',
    roles: HOSTS,
    input: keyInputSchema,
    output: keySchema.extend({ key: z.string() }),
    status: 201,
  },
  list: {
    method: 'GET',
    path: '/v1/keys',
    summary: 'List API keys',
    roles: OPERATORS,
    input: wholeListInput,
    output: pageOf(keySchema),
  },
  get: {
    method: 'GET',
    path: '/v1/keys/:id',
    summary: 'Read an API key, without its secret',
    roles: [...OPERATORS, 'service'],
    input: noInput,
    output: keySchema,
  },
  revoke: {
    method: 'DELETE',
    path: '/v1/keys/:id',
    summary: 'Revoke an API key',
    roles: HOSTS,
    input: noInput,
    output: keySchema,
  },
} as const satisfies Record<string, Operation>;

export const ownerOperations = {
  get: {
    method: 'GET',
    path: '/v1/owners/:owner',
    summary: "Read an owner's limits and use",
    roles: ANYONE,
    input: noInput,
    output: ownerInfoSchema,
  },
  update: {
    method: 'PATCH',
    path: '/v1/owners/:owner',
    summary: "Override an owner's limits",
    roles: HOSTS,
    input: ownerLimitsSchema,
    output: ownerInfoSchema,
  },
  pause: {
    method: 'POST',
    path: '/v1/owners/:owner/pause',
    summary: "Skip every tick of an owner's tasks until it is resumed",
    roles: HOSTS,
    input: pauseInput,
    output: ownerInfoSchema,
  },
  resume: {
    method: 'POST',
    path: '/v1/owners/:owner/resume',
    summary: 'Resume a paused owner',
    roles: HOSTS,
    input: noInput,
    output: ownerInfoSchema,
  },
} as const satisfies Record<string, Operation>;

export const runtimeOperations = {
  list: {
    method: 'GET',
    path: '/v1/runtimes',
    summary: 'List the catalogue of runtimes and their tools',
    roles: ANYONE,
    input: wholeListInput,
    output: pageOf(runtimeInfoSchema),
  },
} as const satisfies Record<string, Operation>;

export const workerOperations = {
  list: {
    method: 'GET',
    path: '/v1/workers',
    summary: 'List the live workers',
    roles: OPERATORS,
    input: wholeListInput,
    output: pageOf(workerInfoSchema),
  },
} as const satisfies Record<string, Operation>;
