// The MCP SDK's own cost: a tool that does nothing, served as the SDK recommends. `http` as the argument, else stdio.
import { createServer } from 'node:http';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { McpServer, createMcpHandler } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';

function createIdleServer() {
  const mcp = new McpServer({ name: 'idle', version: '1' }, { capabilities: { tools: {} } });
  mcp.server.setRequestHandler('tools/call', () => ({ content: [] }));
  return mcp;
}

if (process.argv[2] === 'http') {
  const server = createServer(toNodeHandler(createMcpHandler(createIdleServer))).listen(
    0,
    '127.0.0.1',
    () => {
      console.log(JSON.stringify({ msg: 'listening', url: `http://127.0.0.1:${server.address().port}` }));
    },
  );
} else {
  serveStdio(createIdleServer);
}
