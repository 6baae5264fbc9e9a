import type { IncomingMessage, ServerResponse } from 'node:http';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import type { Binding } from '../tools/binding.ts';
import { type ReportFailure, createMcpServer } from './mcp-server.ts';
import { answer, isPlainRequest } from './plain-request.ts';

/** Serves until standard input ends. */
export function serveOverStdio(binding: Binding, report: ReportFailure): void {
  serveStdio(() => createMcpServer(binding, report), { onerror: report });
}

export interface HttpExchange {
  request: IncomingMessage;
  response: ServerResponse;
  /** Already read and parsed. */
  body: unknown;
}

/** Answers one request and keeps nothing, so the next may go to any node. */
export async function serveOverHttp(
  binding: Binding,
  { request, response, body }: HttpExchange,
  report: ReportFailure,
): Promise<void> {
  // The SDK's handler would answer these as an event stream, through web streams that cost more than most tools.
  if (isPlainRequest(request, body)) {
    const message = await answer(createMcpServer(binding, report), body);
    response.setHeader('content-type', 'application/json').end(JSON.stringify(message));
    return;
  }
  // The list of tools never changes, so a subscription would only hold a connection open.
  const handler = createMcpHandler(() => createMcpServer(binding, report), { maxSubscriptions: 0 });
  try {
    await toNodeHandler(handler, { onerror: report })(request, response, body);
  } finally {
    await handler.close();
  }
}
