import { quote } from '@tickwright/core';
import { z } from 'zod';
import { PermanentError } from '../tool-errors.ts';
import { encodeSegment } from './spellings.ts';

export interface Credential {
  value: string;
  /** Where `http.request` may send it, such as `https://api.example.com`. */
  origins?: string[];
  /** The header that carries the bare value. Default: `Authorization: Bearer <value>`. */
  header?: string;
  /** The query parameter that carries it, in place of a header. */
  query?: string;
  /** How a path that carries it begins, such as `/bot{credential}`. A `*` stands for any one segment. */
  path?: string;
}

export interface CredentialRequest {
  /** The service has answered 401 to the value that was given last, so a cached one should be renewed. */
  rejected: boolean;
}

type Found = string | Credential | null | undefined;

/** Returns nothing when the owner has no credential of that name. */
export type CredentialLookup = (
  owner: string,
  name: string,
  request: CredentialRequest,
) => Found | Promise<Found>;

export const headerNameSchema = z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/, 'is not a header name');

const originSchema = z
  .string()
  .refine((text) => URL.canParse(text) && new URL(text).href === `${new URL(text).origin}/`, {
    error: 'must be a scheme and a host with no path, such as "https://api.example.com"',
  })
  .transform((text) => new URL(text).origin);

const CREDENTIAL_MARK = '{credential}';
/** As the URL parser spells it in a path. */
const MARK_IN_PATH = encodeURI(CREDENTIAL_MARK);

const pathSchema = z
  .string()
  .regex(
    /^(\/[^/\\?#{}]+)*\/[^/\\?#{}]*\{credential\}[^/\\?#{}]*$/,
    `must be a path whose last segment has ${CREDENTIAL_MARK}, such as "/bot${CREDENTIAL_MARK}"`,
  );

export const credentialSchema = z
  .strictObject({
    value: z.string().regex(/\S/, 'must not be empty'),
    origins: z.array(originSchema).optional(),
    header: headerNameSchema.optional(),
    query: z.string().min(1, 'must not be empty').optional(),
    path: pathSchema.optional(),
  })
  .refine(({ header, query, path }) => [header, query, path].filter(Boolean).length <= 1, {
    error: 'takes only one of header, query and path',
  })
  .refine(({ value, path }) => path === undefined || !/^\s*\.\.?\s*$/.test(value), {
    path: ['value'],
    error: 'cannot go in a path, since it would name another one',
  });

export function goesInUrl({ query, path }: Credential): boolean {
  return query !== undefined || path !== undefined;
}

/** Undefined for one that goes in the URL. */
export function headerOf(credential: Credential): [name: string, value: string] | undefined {
  if (goesInUrl(credential)) return undefined;
  const { value, header } = credential;
  return header ? [header, value.trim()] : ['authorization', `Bearer ${value.trim()}`];
}

/**
 * The address with the credential in it, if that is where it goes. Only the credential says where: an author who could
 * choose would have a service publish it, as the text of a message.
 */
export function urlWith(name: string, credential: Credential, address: string | URL): URL {
  const url = new URL(address);
  if (credential.path === undefined) {
    if (!url.pathname.includes(MARK_IN_PATH)) return withQueryOf(credential, url);
    throw new PermanentError(
      `the URL has ${CREDENTIAL_MARK}, but the credential ${quote(name)} has no path to allow that`,
    );
  }
  const [segments, allowed] = [url.pathname.split('/'), new URL(credential.path, url).pathname.split('/')];
  if (!allowed.every((each, index) => each === '*' || each === segments[index]))
    throw new PermanentError(
      `the credential ${quote(name)} goes in a path that begins with ${credential.path}; write the URL so`,
    );
  const fill = (segment: string): string =>
    segment.split(MARK_IN_PATH).join(encodeSegment(credential.value.trim()));
  url.pathname = segments
    .map((segment, index) => (index === allowed.length - 1 ? fill(segment) : segment))
    .join('/');
  return url;
}

/** Takes the place of any parameter of that name. */
export function withQueryOf({ query, value }: Credential, url: URL): URL {
  if (query === undefined) return url;
  const filled = withoutParameter(url, query);
  filled.search += `${filled.search && '&'}${encodeSegment(query)}=${encodeSegment(value.trim())}`;
  return filled;
}

/** Not `searchParams.delete`, which would respell the rest of the query and break a signed URL. */
export function withoutParameter(url: URL, name: string): URL {
  const pairs = url.search.slice(1).split('&');
  return Object.assign(new URL(url), {
    search: pairs.filter((pair) => !new URLSearchParams(pair).has(name)).join('&'),
  });
}

export function notForOrigin(name: string, { origin }: URL): string {
  return `the credential ${quote(name)} may not be sent to ${origin}; list that origin in its origins`;
}
