import { randomUUID } from 'node:crypto';
import { NodeStreamableHTTPServerTransport, toNodeHandler } from '@modelcontextprotocol/node';
import { Server, createMcpHandler } from '@modelcontextprotocol/server';
import { cleanUpLater } from '../support/index.ts';
import { serve } from './rig.ts';

/** 2025 has sessions and `resources/subscribe`; 2026 has neither, and streams what `listen` asks for. */
export const PROTOCOLS = ['2025', '2026'] as const;

export const text = (value: string) => ({ content: [{ type: 'text', text: value }] });

type Tools = Record<string, (input: any, context: any) => unknown>;

/** An MCP server on loopback whose tools the test may change. */
export async function startMcpServer(protocol: (typeof PROTOCOLS)[number], tools: Tools) {
  const sessions = new Map<
    string,
    { transport: NodeStreamableHTTPServerTransport; server: Server; streams: number }
  >();
  const subscribers = new Set<Server>();
  const requests: { session?: string; authorization?: string; url?: string }[] = [];
  const state = { failWith: 0, isSilent: false };

  function build() {
    const capabilities = { tools: { listChanged: true }, resources: { subscribe: true } };
    const server = new Server({ name: 'test', version: '1' }, { capabilities });
    server.setRequestHandler('tools/list', () => ({
      tools: Object.keys(tools).map((name) => ({ name, inputSchema: { type: 'object' } })),
    }));
    server.setRequestHandler('tools/call', ({ params }, context) =>
      tools[params.name](params.arguments, context),
    );
    server.setRequestHandler('resources/subscribe', () => (subscribers.add(server), {}));
    server.setRequestHandler('resources/unsubscribe', () => (subscribers.delete(server), {}));
    return server;
  }

  async function serveSession(request, response) {
    const id = request.headers['mcp-session-id'];
    if (id) {
      const session = sessions.get(id);
      if (!session) return response.writeHead(404).end();
      if (request.method === 'GET') {
        session.streams++;
        response.on('close', () => session.streams--);
      }
      return session.transport.handleRequest(request, response);
    }
    const server = build();
    const transport = new NodeStreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (made) => void sessions.set(made, { transport, server, streams: 0 }),
      onsessionclosed: (closed) => void sessions.delete(closed),
    });
    await server.connect(transport);
    return transport.handleRequest(request, response);
  }

  const modern = createMcpHandler(build);
  cleanUpLater(() => modern.close());
  const handle = protocol === '2026' ? toNodeHandler(modern) : serveSession;
  const http = await serve((request, response) => {
    requests.push({
      session: request.headers['mcp-session-id'],
      authorization: request.headers.authorization,
      url: request.url,
    });
    if (state.isSilent) return;
    if (state.failWith) response.writeHead(state.failWith).end();
    else void handle(request, response);
  });
  const streaming = () =>
    [...sessions.values()].filter(({ streams }) => streams > 0).map(({ server }) => server);

  return {
    url: `${http.url}/mcp`,
    state,
    requests,
    sessions,
    /** Under 2025, the sessions that can be sent a notification. */
    streaming,
    subscribed: () => streaming().filter((server) => subscribers.has(server)),
    /** As a restart would: every connection and session is gone. */
    crash() {
      sessions.clear();
      http.server.closeAllConnections();
    },
    async toolsChanged() {
      modern.notify.toolsChanged();
      await Promise.all(streaming().map((server) => server.sendToolListChanged()));
    },
    /** Under 2025 it goes to every session, subscribed or not, as some servers do. */
    async resourceUpdated(uri: string) {
      modern.notify.resourceUpdated(uri);
      await Promise.all(streaming().map((server) => server.sendResourceUpdated({ uri })));
    },
  };
}
