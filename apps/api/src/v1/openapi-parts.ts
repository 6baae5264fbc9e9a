import type { JsonObject } from '@tickwright/core';
import type { z } from 'zod';
import { OWNER_HEADER } from '../access/owner-header.ts';

/** Stores a schema among the document's components, and returns a reference to it. */
export type Share = (name: string, schema: z.ZodType, io: 'input' | 'output') => JsonObject;

export const header = (name: string, description: string): JsonObject => ({
  name,
  in: 'header',
  description,
  schema: { type: 'string' },
});

export const ownerHeader = header(OWNER_HEADER, 'The owner to act for, percent-encoded, such as user:alice');
export const idempotencyHeader = header(
  'Idempotency-Key',
  'A request repeated with the same key takes effect once',
);
export const problemResponse = { $ref: '#/components/responses/Problem' };
