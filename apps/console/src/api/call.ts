import type { Operations, PathArguments, Problem } from '@tickwright/core';
import type { z } from 'zod';
import { paths, withQuery } from '../paths.ts';

type AnyOperation = {
  [Group in keyof Operations]: Operations[Group][keyof Operations[Group]];
}[keyof Operations];
export type Routes = { [Op in AnyOperation as `${Op['method']} ${Op['path']}`]: Op };

export type Arguments<Route extends keyof Routes> = [
  ...PathArguments<Routes[Route]['path']>,
  input?: z.input<Routes[Route]['input']>,
];
export type Reply<Route extends keyof Routes> = z.output<Routes[Route]['output']>;

type ReadRoute = Extract<keyof Routes, `GET ${string}`> | 'POST /v1/cron/preview';

export interface ApiRequest {
  method: string;
  url: string;
  headers: Record<string, string>;
  body?: string;
}

const TIMEOUT = 30_000;

/** A request that did not succeed. It has no status if no whole answer came. */
export class ApiError extends Error {
  constructor(
    message: string,
    readonly status?: number,
  ) {
    super(message);
  }

  /** Whether a write may have taken effect all the same. */
  get isInDoubt(): boolean {
    return this.status === undefined || this.status >= 500;
  }
}

/**
 * Reads. It is typed by core's table of operations: the library client would bring that table's schemas, and zod, with it.
 * Only an `Action` can write.
 */
export function call<Route extends ReadRoute>(
  route: Route,
  ...args: Arguments<Route>
): Promise<Reply<Route>> {
  return read(requestFor(route, args));
}

/** Reads what belongs to one owner, where an id alone would not say which. */
export function callAs<Route extends ReadRoute>(
  owner: string,
  route: Route,
  ...args: Arguments<Route>
): Promise<Reply<Route>> {
  return read(requestFor(route, args, owner));
}

type DryRoute = {
  [Route in keyof Routes]: 'dryRun' extends keyof z.input<Routes[Route]['input']> ? Route : never;
}[keyof Routes];

/** Asks what a write would do. */
export function dryRun<Route extends DryRoute>(
  route: Route,
  ...args: Arguments<Route>
): Promise<Reply<Route>> {
  const request = requestFor(route, args);
  return read({ ...request, url: `${request.url}${request.url.includes('?') ? '&' : '?'}dryRun=true` });
}

async function read<Data>(request: ApiRequest): Promise<Data> {
  try {
    return await exchange<Data>(request);
  } catch (error) {
    // Leaving for the sign-in page would lose what was typed into an open dialog.
    if ((error as ApiError).status === 401 && !document.querySelector('dialog[open]'))
      location.assign(paths.signIn(location.pathname + location.search));
    throw error;
  }
}

export function requestFor(route: string, args: readonly unknown[], owner?: string): ApiRequest {
  const [method = '', pattern = ''] = route.split(' ');
  const rest = [...args];
  const path = pattern.replace(/:\w+/g, () => encodeURIComponent(rest.shift() as string));
  const input = (rest[0] ?? {}) as Record<string, string>;
  const headers: Record<string, string> = owner ? { 'tickwright-owner': encodeURIComponent(owner) } : {};
  if (method === 'GET' || method === 'DELETE') return { method, url: withQuery(path, input), headers };
  return {
    method,
    url: path,
    headers: { ...headers, 'content-type': 'application/json' },
    body: JSON.stringify(input),
  };
}

export async function exchange<Data>({ url, ...init }: ApiRequest): Promise<Data> {
  const response = await fetch(url, { ...init, signal: AbortSignal.timeout(TIMEOUT) }).catch(() => {
    throw new ApiError('the API did not answer');
  });
  const reply: unknown = await response.json().catch(() => undefined);
  if (response.ok && reply !== undefined) return reply as Data;
  if (response.ok) throw new ApiError('the answer was cut short');
  const { status } = response;
  if (status === 401) throw new ApiError('your session has ended', status);
  throw new ApiError((reply as Problem | undefined)?.detail ?? `the server answered ${status}`, status);
}
