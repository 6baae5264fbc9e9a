import { hookEventSchema, nameSchema, positiveDurationSchema } from '@tickwright/core';
import { z } from 'zod';
import type { Hook } from './hook.ts';
import { matcherSchema } from './matching/matcher.ts';

/** The part of a runtime's config that is about hooks. */
export interface HooksConfig {
  hooks?: Hook[];
  /** A `hooks.json`, reloaded when it changes. A relative path starts at the working directory. */
  hooksFile?: string | URL;
}

export const hookIdSchema = nameSchema(200);

export const onFailureSchema = z.enum(['block', 'continue']);

const hookSchema = z.strictObject({
  id: hookIdSchema,
  event: hookEventSchema,
  matcher: matcherSchema.optional(),
  timeout: positiveDurationSchema.optional(),
  idempotent: z.boolean().optional(),
  onFailure: onFailureSchema.optional(),
  run: z.function(),
});

const hooksSchema = z.array(hookSchema).superRefine((hooks, context) => {
  for (const [index, { id }] of hooks.entries()) {
    if (hooks.findIndex((other) => other.id === id) === index) continue;
    context.addIssue({ code: 'custom', path: [index, 'id'], message: 'is already the id of another hook' });
  }
});

export const hooksConfigFields = {
  hooks: hooksSchema.optional(),
  hooksFile: z.union([z.string().min(1), z.instanceof(URL)], 'must be a path or a file URL').optional(),
};
