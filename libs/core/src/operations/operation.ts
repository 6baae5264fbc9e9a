import { z } from 'zod';
import type { Role } from '../access/caller.ts';

/** One thing that a caller can ask for. Routes, OpenAPI, the client and the engine all derive from it. */
export interface Operation {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  /** Each `:name` is a positional argument of the library method, ahead of the input. */
  path: string;
  summary: string;
  roles: readonly Role[];
  /** The query string of a GET or DELETE, else the body. */
  input: z.ZodType;
  output: z.ZodType;
  /** Default 200. A 201 becomes 200 when the reply says that nothing was created. */
  status?: 201 | 202;
}

export const ANYONE = ['admin', 'viewer', 'service', 'owner'] as const;
export const WRITERS = ['admin', 'service', 'owner'] as const;
export const OPERATORS = ['admin', 'viewer'] as const;
export const HOSTS = ['admin', 'service'] as const;
export const ADMINS = ['admin'] as const;

export const noInput = z.strictObject({});

export const dryRunField = { dryRun: z.boolean().optional().describe('Only check; store nothing') };

const limitSchema = z.int().min(1).max(1000, 'is over the limit of 1000');
const cursorLike = (form: RegExp): z.ZodOptional<z.ZodString> =>
  z.string().regex(form, 'is not a cursor; pass the nextCursor of the previous page').optional();

export const pageFields = {
  limit: limitSchema.default(100),
  cursor: cursorLike(/^[a-z]+_[0-9a-f]{13}_\d+$/),
};

/** For a list that is short by nature. */
export const wholeListInput = z.strictObject({
  limit: limitSchema.optional().describe('Default: all of them'),
  cursor: cursorLike(/^[\w-]+$/),
});

export interface Page<Item> {
  items: Item[];
  /** Null on the last page. A page can be short, or empty, and still have a next one. */
  nextCursor: string | null;
}

export function pageOf<Item extends z.ZodType>(item: Item): z.ZodType<Page<z.output<Item>>> {
  return z.object({ items: z.array(item), nextCursor: z.string().nullable() });
}

/** What a viewer may POST only computes an answer. */
export function onlyReads({ method, roles }: Operation): boolean {
  return method === 'GET' || roles.includes('viewer');
}

export function pathParamsOf({ path }: Operation): string[] {
  return path.split('/').flatMap((segment) => (segment.startsWith(':') ? [segment.slice(1)] : []));
}
