import { fieldError, ownerSchema } from '@tickwright/core';
import type { FastifyRequest } from 'fastify';

export const OWNER_HEADER = 'Tickwright-Owner';

/** An empty header is refused like any bad owner: ignoring it would widen the call to every owner. */
export function namedOwner({ raw, headers }: FastifyRequest): string | undefined {
  const name = OWNER_HEADER.toLowerCase();
  if (headers[name] === undefined) return undefined;
  const [value = '', ...others] = raw.headersDistinct[name] ?? [];
  if (others.length > 0) throw fieldError('invalid_request', OWNER_HEADER, 'is given twice; send it once');
  const { data, error } = ownerSchema.safeParse(percentDecode(value));
  if (error) throw fieldError('invalid_request', OWNER_HEADER, error.issues[0]?.message ?? '');
  return data;
}

function percentDecode(value: string): string {
  try {
    // Raw bytes above ASCII have no agreed encoding in a header, and a guess could name another owner.
    if (/^[ -~]*$/.test(value)) return decodeURIComponent(value);
  } catch {
    // Refused below.
  }
  const fix = 'must be percent-encoded UTF-8: write "é" as %C3%A9 and "%" as %25';
  throw fieldError('invalid_request', OWNER_HEADER, fix);
}
