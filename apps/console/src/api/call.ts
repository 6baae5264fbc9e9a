import type { Operations, PathArguments, Problem } from '@tickwright/core';
import type { z } from 'zod';
import { paths, withQuery } from '../paths.ts';

type AnyOperation = {
  [Group in keyof Operations]: Operations[Group][keyof Operations[Group]];
}[keyof Operations];
type Routes = { [Op in AnyOperation as `${Op['method']} ${Op['path']}`]: Op };

type Arguments<Route extends keyof Routes> = [
  ...PathArguments<Routes[Route]['path']>,
  input?: z.input<Routes[Route]['input']>,
];
type Reply<Route extends keyof Routes> = z.output<Routes[Route]['output']>;

const TIMEOUT = 30_000;

/** Typed by core's table of operations. The library client would bring that table's schemas, and zod, with it. */
export function call<Route extends keyof Routes>(
  route: Route,
  ...args: Arguments<Route>
): Promise<Reply<Route>> {
  return callAs(undefined, route, ...args);
}

export async function callAs<Route extends keyof Routes>(
  owner: string | undefined,
  route: Route,
  ...args: Arguments<Route>
): Promise<Reply<Route>> {
  const [method = '', pattern = ''] = route.split(' ');
  const rest: unknown[] = [...args];
  const path = pattern.replace(/:\w+/g, () => encodeURIComponent(rest.shift() as string));
  const input = (rest[0] ?? {}) as Record<string, string>;
  const headers: Record<string, string> = owner ? { 'tickwright-owner': encodeURIComponent(owner) } : {};
  const response = await (method === 'GET' || method === 'DELETE'
    ? send(withQuery(path, input), { method, headers })
    : send(path, {
        method,
        headers: { ...headers, 'content-type': 'application/json' },
        body: JSON.stringify(input),
      }));
  if (response.status === 401) location.assign(paths.signIn(location.pathname + location.search));
  const reply: unknown = await response.json().catch(() => undefined);
  if (response.ok && reply !== undefined) return reply as Reply<Route>;
  throw new Error((reply as Problem | undefined)?.detail ?? `the server answered ${response.status}`);
}

export function send(url: string, init: RequestInit): Promise<Response> {
  return fetch(url, { ...init, signal: AbortSignal.timeout(TIMEOUT) }).catch((cause: unknown) => {
    throw new Error('the API is out of reach', { cause });
  });
}
