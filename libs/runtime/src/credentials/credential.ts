import { quote } from '@tickwright/core';
import { z } from 'zod';

export interface Credential {
  value: string;
  /** Where `http.request` may send it, such as `https://api.example.com`. */
  origins?: string[];
  /** The header that carries the bare value. Default: `Authorization: Bearer <value>`. */
  header?: string;
}

type Found = string | Credential | null | undefined;

/** Returns nothing when the owner has no credential of that name. */
export type CredentialLookup = (owner: string, name: string) => Found | Promise<Found>;

export const headerNameSchema = z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/, 'is not a header name');

const originSchema = z
  .string()
  .refine((text) => URL.canParse(text) && new URL(text).href === `${new URL(text).origin}/`, {
    error: 'must be a scheme and a host with no path, such as "https://api.example.com"',
  })
  .transform((text) => new URL(text).origin);

export const credentialSchema = z.strictObject({
  value: z.string().regex(/\S/, 'must not be empty'),
  origins: z.array(originSchema).optional(),
  header: headerNameSchema.optional(),
});

export function headerOf({ value, header }: Credential): [name: string, value: string] {
  return header ? [header, value.trim()] : ['authorization', `Bearer ${value.trim()}`];
}

export function notForOrigin(name: string, { origin }: URL): string {
  return `the credential ${quote(name)} may not be sent to ${origin}; list that origin in its origins`;
}
