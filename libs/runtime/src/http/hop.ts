import { type Credential, headerOf } from '../credentials/credential.ts';
import { PermanentError } from '../tool-errors.ts';
import { encodeBody } from './request-body.ts';
import { type HttpRequest, isWebUrl } from './request-schema.ts';

/** One request of a chain of redirects. */
export interface Hop {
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
  if (credential) all.set(...headerOf(credential));
  return [...all];
}

/** A credential that was dropped stays dropped, also if the chain comes back. */
export function redirected(hop: Hop, status: number, location: string): Hop {
  if (!isWebUrl(location, hop.url.href)) {
    throw new PermanentError('it redirects to something other than a plain http:// or https:// URL');
  }
  const url = new URL(location, hop.url);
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
