import { type Call, type Tickwright, type TickwrightFor, buildSurface, waitOf } from '@tickwright/core';
import { followOverHttp } from './follow.ts';
import { type ClientOptions, type Connection, LONGEST_TIMER, resolveOptions } from './options.ts';
import { type ApiRequest, requestFor } from './request.ts';
import { withRetries } from './retry.ts';
import { parseJson, send, strangeAnswer, within } from './send.ts';

/**
 * Tickwright over HTTP. It needs only `fetch`, so it also runs in a browser. `createClient<typeof config>()` types its
 * runtimes, tools, routines, inputs and outputs.
 */
export function createClient<Config = unknown>(options?: ClientOptions): TickwrightFor<Config>;
export function createClient(options: ClientOptions = {}): Tickwright {
  const connection = resolveOptions(options);
  return buildSurface({
    call: (call, owner) => callOverHttp(connection, call, owner),
    follow: (owner) => followOverHttp(connection, owner),
  });
}

async function callOverHttp(connection: Connection, call: Call, owner: string | undefined): Promise<unknown> {
  // Built once, so that every attempt carries the same idempotency key.
  const request = requestFor(call, owner);
  const timeout = Math.min(connection.timeout + waitOf(call.operation, call.input), LONGEST_TIMER);
  return await withRetries(connection, () => {
    const attempt = new AbortController();
    return within(attempt, timeout, readReply(connection, request, attempt.signal));
  });
}

async function readReply(connection: Connection, request: ApiRequest, signal: AbortSignal): Promise<unknown> {
  const response = await send(connection, request, signal);
  const text = await response.text();
  const reply = parseJson(text);
  if (reply === undefined) throw strangeAnswer(connection, response, text);
  return reply;
}
