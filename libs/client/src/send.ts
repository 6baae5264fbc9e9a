import { TickwrightError, formatDuration, messageOf, problemSchema, quote } from '@tickwright/core';
import type { Connection, FetchReply } from './options.ts';
import type { ApiRequest } from './request.ts';

const GATEWAY_STATUSES = [502, 503, 504];

/** One attempt. Resolves with a successful response, whose body is still unread. */
export async function send(
  connection: Connection,
  request: ApiRequest,
  signal: AbortSignal,
): Promise<FetchReply> {
  const { url, key, fetch = globalThis.fetch } = connection;
  const response = await fetch(url + request.target, {
    method: request.method,
    headers: { ...request.headers, ...(key ? { authorization: `Bearer ${key}` } : {}) },
    body: request.body,
    // Following a redirect would turn a POST into a GET, which then seems to succeed.
    redirect: 'manual',
    signal,
  });
  if (response.ok) return response;
  const text = await response.text();
  const problem = problemSchema.safeParse(parseJson(text));
  throw problem.success
    ? TickwrightError.fromProblem(problem.data)
    : strangeAnswer(connection, response, text);
}

/** Aborts the attempt if the work takes longer. `AbortSignal.timeout` would keep its timer after the work has ended. */
export async function within<Result>(
  attempt: AbortController,
  millis: number,
  work: Promise<Result>,
): Promise<Result> {
  const timer = setTimeout(() => {
    attempt.abort(new DOMException('The server is silent', 'TimeoutError'));
  }, millis);
  try {
    return await work;
  } finally {
    clearTimeout(timer);
  }
}

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** For an answer from a proxy or another service. Those that mean "try again" keep that meaning. */
export function strangeAnswer({ url }: Connection, { status }: FetchReply, text: string): TickwrightError {
  const message = `${url} answered ${status} ${quote(text)}, which is not a Tickwright reply; check the URL and any proxy in front of the API`;
  if (status === 429) return new TickwrightError('rate_limited', message);
  if (status === 413) return new TickwrightError('too_large', message);
  return new TickwrightError(GATEWAY_STATUSES.includes(status) ? 'unavailable' : 'internal', message);
}

export function explainFailure({ url, timeout }: Connection, error: unknown): TickwrightError {
  if (error instanceof TickwrightError) return error;
  const { name, cause } = error as Partial<Error>;
  const message =
    name === 'TimeoutError'
      ? `the API at ${url} did not answer within ${formatDuration(timeout)}`
      : `cannot reach the API at ${url} (${messageOf(cause ?? error)}); check that it runs and that the URL is right`;
  return new TickwrightError('unavailable', message, { cause: error });
}
