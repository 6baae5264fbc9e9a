import { existsSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';

const { values: flags } = parseArgs({
  options: {
    'down-while': { type: 'string' },
    stubborn: { type: 'boolean' },
    'modern-only': { type: 'boolean' },
  },
});

if (flags['down-while'] && existsSync(flags['down-while'])) {
  console.error('the database is locked');
  process.exit(1);
}
if (flags.stubborn) {
  process.on('SIGTERM', () => {});
  setTimeout(() => process.exit(), 60_000);
}

serveStdio(
  () => {
    const server = new McpServer({ name: 'child', version: '1' });
    server.registerTool('pid', {}, () => ({ content: [{ type: 'text', text: String(process.pid) }] }));
    return server;
  },
  flags['modern-only'] ? { legacy: 'reject' } : {},
);
