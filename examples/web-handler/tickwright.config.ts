import { defineConfig, defineTool } from 'tickwright';
import { z } from 'zod';

const summarize = defineTool({
  description: 'Stands in for a model: gives the first sentence of a text',
  input: z.object({ text: z.string().min(1).max(10_000) }),
  run: ({ text }, ctx) => {
    ctx.log.info('summarized');
    return { summary: text.split(/(?<=[.!?])\s/, 1)[0] };
  },
});

export default defineConfig({ runtimes: [{ id: 'agent:writer', tools: { summarize } }] });
