import { positiveDurationSchema, toMillis } from '@tickwright/core';
import { z } from 'zod';
import type { Tool } from './tool.ts';

/** What a tool allows across the fleet. `per` is in milliseconds. */
export interface ToolLimit {
  concurrency?: number;
  rate?: { max: number; per: number };
}

export const toolLimitFields = {
  concurrency: z.int().min(1).optional(),
  rateLimit: z.strictObject({ max: z.int().min(1), per: positiveDurationSchema }).optional(),
};

export function limitOf({ concurrency, rateLimit }: Tool): ToolLimit | undefined {
  if (concurrency === undefined && !rateLimit) return undefined;
  return { concurrency, rate: rateLimit && { max: rateLimit.max, per: toMillis(rateLimit.per) } };
}
