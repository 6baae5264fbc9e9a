import type { IncomingMessage, ServerResponse } from 'node:http';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import type { Binding } from '../tools/binding.ts';
import { type ReportFailure, createMcpServer } from './mcp-server.ts';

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
  // The list of tools never changes, so a subscription would only hold a connection open.
  const handler = createMcpHandler(() => createMcpServer(binding, report), { maxSubscriptions: 0 });
  try {
    await toNodeHandler(handler, { onerror: report })(request, response, body);
  } finally {
    await handler.close();
  }
}
