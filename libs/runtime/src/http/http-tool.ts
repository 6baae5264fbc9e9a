import { formatBytes, messageOf } from '@tickwright/core';
import type { Response } from 'undici';
import { type BuiltInContext, KEYRING } from '../context-parts.ts';
import { notForOrigin, urlWith } from '../credentials/credential.ts';
import { redactPath } from '../credentials/redaction.ts';
import { OutcomeUnknownError, PermanentError } from '../tool-errors.ts';
import type { Tool, ToolContext } from '../tool.ts';
import type { GuardedFetch } from './guarded-fetch.ts';
import { type Hop, firstHop, headersToSend, redirected, renewed } from './hop.ts';
import type { HttpSettings } from './http-options.ts';
import { type HttpRequest, isSafeMethod, requestSchema } from './request-schema.ts';
import { statusError } from './status-error.ts';

import type * as ResponseBody from './response-body.ts';

const REDIRECTS = new Set([301, 302, 303, 307, 308]);
const UNAUTHORIZED = 401;

interface HttpOutput extends ResponseBody.Body {
  status: number;
  headers: Record<string, string>;
}

export function httpTool(settings: HttpSettings): Tool<HttpRequest> {
  let loading: Promise<GuardedFetch> | undefined;
  return {
    description: 'Makes an HTTP request. Returns {status, headers, body}; a JSON body is parsed.',
    input: requestSchema,
    idempotent: ({ method }) => isSafeMethod(method),
    concurrency: settings.concurrency,
    rateLimit: settings.rateLimit,
    async run(request, context) {
      // Loaded on first use, so that a process which makes no request does not pay for undici.
      loading ??= import('./guarded-fetch.ts').then(({ guardedFetch }) => guardedFetch(settings.allowHosts));
      return perform(await loading, settings, request, context);
    },
  };
}

async function perform(
  fetch: GuardedFetch,
  { maxRedirects, maxResponseBytes }: HttpSettings,
  request: HttpRequest,
  context: ToolContext,
): Promise<HttpOutput> {
  let hop = await authorized(await firstHop(request, context.idempotencyKey), request, context);
  const visited = [hop.url];
  let [isAccepted, mayRenew, redirects] = [false, true, 0];
  try {
    for (;;) {
      const { url, method, body } = hop;
      const response = await fetch(url, {
        method,
        body,
        headers: headersToSend(hop),
        signal: context.signal,
      });
      const { status } = response;
      const isSuccess = response.ok || request.acceptStatus?.includes(status) === true;
      // Only 307 and 308 promise that the request was not acted on.
      isAccepted ||= isSuccess || status < 307;
      const location = REDIRECTS.has(status) ? response.headers.get('location') : null;
      if (isSuccess) return await outputOf(response, maxResponseBytes);
      if (location === null) {
        const failure = await failureOf(response, method, visited, maxResponseBytes);
        // Only the request that was turned away is sent again, never one before it in a chain of redirects.
        const again =
          status === UNAUTHORIZED && mayRenew ? await reauthorized(hop, request, context) : undefined;
        if (!again) throw failure;
        [hop, mayRenew] = [again, false];
      } else {
        await response.body?.cancel();
        if (redirects++ === maxRedirects)
          throw new PermanentError(`it redirects more than the limit of ${maxRedirects} times`);
        hop = redirected(hop, status, location);
      }
      visited.push(hop.url);
    }
  } catch (error) {
    // `fetch` says only "fetch failed", and keeps the reason in its cause.
    const reason = messageOf((error instanceof TypeError && error.cause) || error);
    const message = `${hop.method} ${hop.url.origin}: ${reason}`;
    if (isAccepted && !isSafeMethod(request.method)) {
      throw new OutcomeUnknownError(`the ${request.method} was answered, but then ${message}`);
    }
    throw new Error(message, { cause: error });
  }
}

async function authorized(hop: Hop, { credential: name }: HttpRequest, context: ToolContext): Promise<Hop> {
  if (name === undefined) return hop;
  const credential = await (context as BuiltInContext)[KEYRING]().require(name);
  if (!credential.origins?.includes(hop.url.origin)) throw new PermanentError(notForOrigin(name, hop.url));
  return { ...hop, url: urlWith(name, credential, hop.url), credential };
}

async function reauthorized(
  hop: Hop,
  { credential: name }: HttpRequest,
  context: ToolContext,
): Promise<Hop | undefined> {
  if (name === undefined || !hop.credential) return undefined;
  const fresh = await (context as BuiltInContext)[KEYRING]().renew(name, hop.credential);
  if (fresh && !fresh.origins?.includes(hop.url.origin))
    throw new PermanentError(notForOrigin(name, hop.url));
  return fresh && renewed(hop, hop.credential, fresh.value);
}

/** The tables of the encodings are loaded on first use too. */
const loadDecoder = (): Promise<typeof ResponseBody> => import('./response-body.ts');

/** Undefined as soon as the body passes the limit. */
async function readBytes(response: Response, maxBytes: number): Promise<Buffer | undefined> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of (response.body ?? []) as AsyncIterable<Uint8Array>) {
    bytes += chunk.length;
    if (bytes > maxBytes) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

async function outputOf(response: Response, maxBytes: number): Promise<HttpOutput> {
  const bytes = await readBytes(response, maxBytes);
  if (bytes === undefined) {
    throw new PermanentError(
      `the response is over the limit of ${formatBytes(maxBytes)} (http.maxResponseBytes)`,
    );
  }
  // A cookie that a credential earned is as good as the credential.
  const headers = Object.fromEntries([...response.headers].filter(([name]) => name !== 'set-cookie'));
  const { bodyOf } = await loadDecoder();
  return { status: response.status, headers, ...bodyOf(bytes, response.headers.get('content-type')) };
}

async function failureOf(
  response: Response,
  method: string,
  visited: URL[],
  maxBytes: number,
): Promise<Error> {
  const { status, headers } = response;
  // Whole or not at all: a cut could leave a part of an echoed credential, which redaction would miss.
  const bytes = await readBytes(response, maxBytes).catch(() => undefined);
  const { decodeText } = await loadDecoder();
  const text = visited
    .reduce(redactPath, (bytes && decodeText(bytes, headers.get('content-type'))) ?? '')
    .trim();
  return statusError(`status ${status}${text ? `: ${text}` : ''}`, {
    status,
    retryAfter: headers.get('retry-after'),
    isSafe: isSafeMethod(method),
    now: Date.now(),
  });
}
