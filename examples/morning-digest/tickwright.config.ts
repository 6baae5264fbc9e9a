import { fileURLToPath } from 'node:url';
import { defineConfig, defineTool } from 'tickwright';
import { z } from 'zod';

const send = defineTool({
  description: "Sends a message to the task's owner; here it only goes to the log",
  input: z.object({ text: z.string() }),
  run: ({ text }, ctx) => {
    ctx.log.info(`to ${ctx.owner}: ${text}`);
    return { sentTo: ctx.owner };
  },
});

export default defineConfig({
  runtimes: [
    {
      id: 'agent:news',
      tools: { send },
      mcpServers: {
        // Offers news.headlines. With trustHints it counts as idempotent, because the server calls it read-only.
        news: {
          command: process.execPath,
          args: [fileURLToPath(new URL('news-server.js', import.meta.url))],
          trustHints: true,
        },
      },
    },
  ],
});
