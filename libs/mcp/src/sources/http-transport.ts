import {
  type FetchLike,
  type JSONRPCMessage,
  StreamableHTTPClientTransport,
  isJSONRPCRequest,
} from '@modelcontextprotocol/client';
import { LongInteger } from '@tickwright/core';
import { type Credential, type HttpMcpServer, headerOf } from '@tickwright/runtime';
import { Agent, type RequestInit, Response, fetch } from 'undici';
import { LongNumberQuoter } from './long-numbers.ts';

/** The code of the error that stands in for a reply which can no longer come. */
export const CUT_OFF = -1_000_001;

// Node's own fetch gives up after five quiet minutes, whatever the step's timeout says.
const dispatcher = new Agent({ headersTimeout: 0, bodyTimeout: 0 });

async function fetchExactly(url: string | URL, init: RequestInit | undefined): Promise<Response> {
  const body = typeof init?.body === 'string' ? LongInteger.unmark(init.body) : init?.body;
  // The SDK repeats in a header each param that asks for it.
  const headers = [...new Headers(init?.headers as Headers)].map(([name, value]): [string, string] => [
    name,
    LongInteger.unmark(value),
  ]);
  const response = await fetch(url, { ...init, headers, body, dispatcher });
  if (response.status !== 200 || !response.body) return response;
  const quoter = new LongNumberQuoter();
  const quoting = new TransformStream<Uint8Array, Uint8Array>({
    transform: (chunk, output) => output.enqueue(quoter.push(chunk)),
    flush: (output) => output.enqueue(quoter.flush()),
  });
  return new Response(response.body.pipeThrough(quoting), { headers: response.headers });
}

type SendOptions = Parameters<StreamableHTTPClientTransport['send']>[1];

/** Follows redirects only within the server's origin, as the SDK does by default. */
export class HttpTransport extends StreamableHTTPClientTransport {
  /** Of the latest request that the server turned away. The SDK's errors have no headers. */
  refused: { status?: number; retryAfter?: string | null } = {};

  constructor(server: HttpMcpServer, credential: Credential | undefined) {
    const headers = new Headers(server.headers);
    const header = credential && headerOf(credential);
    if (header) headers.set(...header);
    super(new URL(server.url), {
      fetch: (async (url: string | URL, init?: RequestInit) => {
        const response = await fetchExactly(url, init);
        if (!response.ok && init?.method === 'POST')
          this.refused = { status: response.status, retryAfter: response.headers.get('retry-after') };
        return response;
      }) as unknown as FetchLike,
      requestInit: { headers },
      reconnectionOptions: {
        initialReconnectionDelay: 200,
        reconnectionDelayGrowFactor: 2,
        maxReconnectionDelay: 1000,
        maxRetries: 2,
      },
    });
  }

  /** The SDK would leave a call whose stream ended waiting until its timeout. After a real reply, the stand-in is ignored. */
  override send(message: JSONRPCMessage, options?: SendOptions): Promise<void> {
    if (!isJSONRPCRequest(message) || message.method !== 'tools/call') return super.send(message, options);
    const error = { code: CUT_OFF, message: 'the connection closed before the reply' };
    const onRequestStreamEnd = (): void => this.onmessage?.({ jsonrpc: '2.0', id: message.id, error });
    return super.send(message, { ...options, onRequestStreamEnd });
  }
}

/** The transport has no event for having given up on a stream, only this error. */
export function isStreamLost({ message }: Error): boolean {
  return message.startsWith('Maximum reconnection attempts');
}
