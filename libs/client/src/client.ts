import { type Call, type Tickwright, buildSurface } from '@tickwright/core';
import { followOverHttp } from './follow.ts';
import { type ClientOptions, type Connection, resolveOptions } from './options.ts';
import { requestFor } from './request.ts';
import { withRetries } from './retry.ts';
import { parseJson, send, strangeAnswer } from './send.ts';

/** Tickwright over HTTP. It needs only `fetch`, so it also runs in a browser. */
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
  return await withRetries(connection, async () => {
    const response = await send(connection, request, AbortSignal.timeout(connection.timeout));
    const text = await response.text();
    const reply = parseJson(text);
    if (reply === undefined) throw strangeAnswer(connection, response, text);
    return reply;
  });
}
