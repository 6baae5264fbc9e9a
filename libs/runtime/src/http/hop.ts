import {
  type Credential,
  goesInUrl,
  headerOf,
  withQueryOf,
  withoutParameter,
} from '../credentials/credential.ts';
import { encodeSegment, spellingsOf } from '../credentials/spellings.ts';
import { PermanentError } from '../tool-errors.ts';
import { encodeBody } from './request-body.ts';
import { type HttpRequest, isWebUrl } from './request-schema.ts';

/** One request of a chain of redirects. */
export interface Hop {
  /** With the credential, if that goes in it. */
  url: URL;
  method: string;
  headers: Headers;
  body: string | undefined;
  credential: Credential | undefined;
}

export async function firstHop(request: HttpRequest, idempotencyKey: string): Promise<Hop> {
  const { method, query = {}, body } = request;
  const url = new URL(request.url);
  const added = new URLSearchParams(
    Object.entries(query).map(([name, value]): [string, string] => [name, String(value)]),
  );
  // Not `searchParams.append`, which would respell the query that is already there and break a signed URL.
  if (added.size > 0) url.search += `${url.search && '&'}${added.toString()}`;
  const headers = new Headers({ 'idempotency-key': idempotencyKey, 'user-agent': 'tickwright' });
  for (const [name, value] of Object.entries(request.headers ?? {})) headers.set(name, value);
  const { text, type } = await encodeBody(body, request.headers ?? {});
  if (type !== undefined) headers.set('content-type', type);
  return { url, method, headers, body: text, credential: undefined };
}

export function headersToSend({ headers, credential }: Hop): [string, string][] {
  const all = new Headers(headers);
  const header = credential && headerOf(credential);
  if (header) all.set(...header);
  return [...all];
}

/** The same request with a new value in place of the one that was rejected. */
export function renewed(hop: Hop, rejected: Credential, value: string): Hop {
  const credential = { ...rejected, value };
  const url = withQueryOf(credential, new URL(hop.url));
  if (credential.path !== undefined)
    url.pathname = url.pathname.split(encodeSegment(rejected.value.trim())).join(encodeSegment(value.trim()));
  return { ...hop, url, credential };
}

/** Servers often copy a request's path and query into a redirect, and the credential with them. */
function redirectTarget(url: URL, credential: Credential | undefined): URL {
  if (!credential || !goesInUrl(credential)) return url;
  if (credential.origins?.includes(url.origin)) return withQueryOf(credential, url);
  const spellings = spellingsOf(credential.value);
  const isCopied = ({ href }: URL): boolean => spellings.some((spelling) => href.includes(spelling));
  const bare =
    credential.query !== undefined && isCopied(url) ? withoutParameter(url, credential.query) : url;
  if (!isCopied(bare)) return bare;
  throw new PermanentError(
    `it redirects to ${url.origin} with the credential in the URL; list that origin in its origins`,
  );
}

/** A credential that was dropped stays dropped, also if the chain comes back. */
export function redirected(hop: Hop, status: number, location: string): Hop {
  if (!isWebUrl(location, hop.url.href)) {
    throw new PermanentError('it redirects to something other than a plain http:// or https:// URL');
  }
  const url = redirectTarget(new URL(location, hop.url), hop.credential);
  const headers = new Headers(hop.headers);
  if (url.origin !== hop.url.origin) {
    for (const name of ['authorization', 'cookie', 'proxy-authorization']) headers.delete(name);
  }
  const credential = hop.credential?.origins?.includes(url.origin) ? hop.credential : undefined;
  const becomesGet = status === 303 ? hop.method !== 'HEAD' : status < 303 && hop.method === 'POST';
  if (!becomesGet) return { ...hop, url, headers, credential };
  headers.delete('content-type');
  return { url, headers, credential, method: 'GET', body: undefined };
}
