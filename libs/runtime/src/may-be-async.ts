import type { z } from 'zod';

/** The kinds of schema and check that run their author's code, or hide what they hold. */
const OPEN_KINDS = new Set<unknown>(['custom', 'transform', 'lazy', 'promise']);

/** False for a zod schema that holds no refinement or transform at any depth, and so cannot be asynchronous. */
export function mayBeAsync(part: unknown, seen = new Set<unknown>()): boolean {
  if (typeof part !== 'object' || part === null || seen.has(part)) return false;
  seen.add(part);
  const def = (part as Partial<z.core.$ZodType>)._zod?.def as Record<string, unknown> | undefined;
  // A codec is a pipe with a `transform` of its own.
  if (def && (OPEN_KINDS.has(def.type) || OPEN_KINDS.has(def.check) || def.transform)) return true;
  return Object.values(def ?? part).some((each) => mayBeAsync(each, seen));
}
