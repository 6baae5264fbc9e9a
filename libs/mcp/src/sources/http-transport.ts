import {
  type FetchLike,
  type JSONRPCMessage,
  StreamableHTTPClientTransport,
  isJSONRPCRequest,
} from '@modelcontextprotocol/client';
import { type Credential, type HttpMcpServer, headerOf } from '@tickwright/runtime';
import { Agent, type RequestInit, fetch } from 'undici';

/** The code of the error that stands in for a reply which can no longer come. */
export const CUT_OFF = -1_000_001;

// Node's own fetch gives up after five quiet minutes, whatever the step's timeout says.
const dispatcher = new Agent({ headersTimeout: 0, bodyTimeout: 0 });
const patientFetch = ((url: URL, init: RequestInit) =>
  fetch(url, { ...init, dispatcher })) as unknown as FetchLike;

type SendOptions = Parameters<StreamableHTTPClientTransport['send']>[1];

/** Follows redirects only within the server's origin, as the SDK does by default. */
export class HttpTransport extends StreamableHTTPClientTransport {
  constructor(server: HttpMcpServer, credential: Credential | undefined) {
    const headers = new Headers(server.headers);
    if (credential) headers.set(...headerOf(credential));
    super(new URL(server.url), {
      fetch: patientFetch,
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
