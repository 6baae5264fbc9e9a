// Stands in for a real news service: an MCP server over stdio, with made-up stories.
import { McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { z } from 'zod';

const STORIES = [
  { topic: 'science', title: 'Tide gauges get a second life as weather stations' },
  { topic: 'city', title: 'The night tram will run every ten minutes' },
  { topic: 'science', title: 'A moss survives a winter in orbit' },
  { topic: 'science', title: 'Old ship logs sharpen a climate record' },
];

serveStdio(() => {
  const server = new McpServer({ name: 'news', version: '1.0.0' });
  server.registerTool(
    'headlines',
    {
      description: "Today's headlines on a topic, one to a line",
      inputSchema: z.object({ topic: z.enum(['science', 'city']), limit: z.int().min(1).default(5) }),
      annotations: { readOnlyHint: true },
    },
    ({ topic, limit }) => {
      const stories = STORIES.filter((story) => story.topic === topic).slice(0, limit);
      return { content: [{ type: 'text', text: stories.map(({ title }) => `- ${title}`).join('\n') }] };
    },
  );
  return server;
});
