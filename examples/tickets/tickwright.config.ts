import { defineConfig, defineTool } from 'tickwright';
import { z } from 'zod';

const helpDesk = new URL(process.env.HELP_DESK_URL ?? 'http://127.0.0.1:7431');

const classify = defineTool({
  description: 'Labels a ticket; a real one would ask a model, within its rate',
  input: z.object({ id: z.number(), subject: z.string().min(1) }),
  idempotent: true,
  rateLimit: { max: 60, per: '1m' },
  run: ({ id, subject }) => `#${id} ${/down|outage/i.test(subject) ? 'urgent' : 'routine'}: ${subject}`,
});

const notify = defineTool({
  description: 'Tells the team; here it only goes to the log',
  input: z.object({ lines: z.array(z.string()) }),
  run: ({ lines }, { log }) => log.info({ lines }, 'new tickets'),
});

export default defineConfig({
  runtimes: [
    {
      id: 'agent:support',
      http: { allowHosts: [helpDesk.host] },
      tools: { 'ticket.classify': classify, 'team.notify': notify },
    },
  ],
  credentials: (owner, name) =>
    owner === 'group:support' && name === 'help-desk'
      ? { value: process.env.HELP_DESK_TOKEN ?? 'example-token', origins: [helpDesk.origin] }
      : undefined,
});
