import { positiveDurationSchema, toMillis } from '@tickwright/core';
import { z } from 'zod';

/** A limit as a config gives it. */
export interface LimitOptions {
  /** Calls at once, across the fleet. */
  concurrency?: number;
  /** At most `max` calls begin within any span of `per`, a duration such as `1m`, across the fleet. */
  rateLimit?: { max: number; per: string };
}

/** What a tool allows across the fleet. `per` is in milliseconds. */
export interface ToolLimit {
  /** The name under which several tools count together. */
  sharedAs?: string;
  concurrency?: number;
  rate?: { max: number; per: number };
}

export const toolLimitFields = {
  concurrency: z.int().min(1).optional(),
  rateLimit: z.strictObject({ max: z.int().min(1), per: positiveDurationSchema }).optional(),
};

export function limitOf({ concurrency, rateLimit }: LimitOptions, sharedAs?: string): ToolLimit | undefined {
  if (concurrency === undefined && !rateLimit) return undefined;
  return { sharedAs, concurrency, rate: rateLimit && { max: rateLimit.max, per: toMillis(rateLimit.per) } };
}
