import { defineConfig, defineTool } from 'tickwright';
import { z } from 'zod';

const greet = defineTool({
  description: 'Greets someone',
  input: z.object({ name: z.string() }),
  idempotent: true,
  run: ({ name }) => `Hello, ${name}`,
});

// Not idempotent: after a crash in mid-call, Tickwright reports the doubt instead of sending it again.
const send = defineTool({
  description: "Sends a message to the task's owner; here it only goes to the log",
  input: z.object({ text: z.string() }),
  run: ({ text }, ctx) => {
    ctx.log.info(`to ${ctx.owner}: ${text}`);
    return { sentTo: ctx.owner };
  },
});

export default defineConfig({
  runtimes: [{ id: 'agent:demo', tools: { greet, send } }],
});
