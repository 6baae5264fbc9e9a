import type { IncomingMessage } from 'node:http';
import {
  type JSONRPCMessage,
  type JSONRPCRequest,
  type McpServer,
  SUPPORTED_PROTOCOL_VERSIONS,
  type Transport,
  classifyInboundRequest,
  isJSONRPCRequest,
  isJsonContentType,
} from '@modelcontextprotocol/server';

/** One request in a 2025 revision of the protocol, with nothing in its headers that the SDK's handler would refuse. */
export function isPlainRequest(
  { method = '', headers }: IncomingMessage,
  body: unknown,
): body is JSONRPCRequest {
  const version = headers['mcp-protocol-version']?.toString() ?? '';
  return (
    SUPPORTED_PROTOCOL_VERSIONS.includes(version) &&
    isJsonContentType(headers['content-type']) &&
    ['application/json', 'text/event-stream'].every((type) => headers.accept?.includes(type)) &&
    method === 'POST' &&
    isJSONRPCRequest(body) &&
    classifyInboundRequest({ httpMethod: method, protocolVersionHeader: version, body }).kind === 'legacy'
  );
}

/** No tool sends progress or asks the client anything, so the server's first message is its answer. */
export function answer(server: McpServer, request: JSONRPCRequest): Promise<JSONRPCMessage> {
  return new Promise((resolve, reject) => {
    const transport: Transport = {
      start: async () => undefined,
      send: async (message) => resolve(message),
      close: async () => undefined,
    };
    server
      .connect(transport)
      .then(() => transport.onmessage?.(request))
      .catch(reject);
  });
}
