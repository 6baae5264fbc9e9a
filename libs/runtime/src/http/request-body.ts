import { LongInteger, type Path, isJsonObject } from '@tickwright/core';

const URL_ENCODED = /^\s*application\/x-www-form-urlencoded\s*(;|$)/i;
const MULTIPART = /^\s*multipart\/form-data\s*(;|$)/i;

function contentTypeIn(headers: Record<string, string>): string | undefined {
  return Object.entries(headers).findLast(([name]) => name.toLowerCase() === 'content-type')?.[1];
}

/** The part of a body that its form content type cannot carry, with the fix. */
export function formFault(body: unknown, headers: Record<string, string>): [Path, string] | undefined {
  const type = contentTypeIn(headers) ?? '';
  if (body === undefined || typeof body === 'string') return undefined;
  if (!URL_ENCODED.test(type) && !MULTIPART.test(type)) return undefined;
  if (!isJsonObject(body)) return [[], 'must be an object or text under a form content type'];
  const isNested = (item: unknown): boolean => typeof item === 'object' && !(item instanceof LongInteger);
  const name = Object.keys(body).find((each) => [body[each]].flat().some(isNested));
  if (name === undefined) return undefined;
  return [
    [name],
    'a form field takes text, a number, a boolean or a list of those; write a nested one as "a[b]"',
  ];
}

/** The body as it is sent, and the content type that goes with it. */
export async function encodeBody(
  body: unknown,
  headers: Record<string, string>,
): Promise<{ text: string | undefined; type: string | undefined }> {
  const type = contentTypeIn(headers);
  if (body === undefined || typeof body === 'string') return { text: body, type };
  const isMultipart = MULTIPART.test(type ?? '');
  if (!isMultipart && !URL_ENCODED.test(type ?? ''))
    return { text: LongInteger.unmark(LongInteger.markedJson(body)), type: type ?? 'application/json' };
  const form = isMultipart ? new FormData() : new URLSearchParams();
  for (const [name, value] of Object.entries(body as object))
    for (const item of [value].flat()) form.append(name, String(item));
  const encoded = new Response(form);
  // A multipart type names the boundary that was chosen.
  return { text: await encoded.text(), type: (isMultipart && encoded.headers.get('content-type')) || type };
}
