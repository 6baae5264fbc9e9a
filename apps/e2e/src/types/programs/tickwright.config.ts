import { defineConfig, defineHook, defineRoutine, defineTool, routineSchedulingTools, z } from 'tickwright';

export const send = defineTool({
  input: z.object({
    to: z.string(),
    copies: z.number().default(1),
    tone: z.enum(['warm', 'dry']).optional(),
  }),
  run: async ({ to, copies }) => ({ to, copies, at: new Date(), note: undefined as string | undefined }),
});

const summarize = defineTool({
  input: z.object({ rows: z.array(z.object({ hours: z.string().transform(Number) })) }),
  output: z.object({ summary: z.string(), words: z.number().default(0) }),
  run: ({ rows }) => ({ summary: String(rows[0]?.hours.toFixed()) }),
});

const digest = defineRoutine({
  input: z.object({ hours: z.number() }),
  steps: [{ sleep: '1m' }, { tool: 'summarize', params: { rows: [] } }],
});

export default defineConfig({
  runtimes: [
    {
      id: 'agent:mail',
      tools: {
        send,
        summarize,
        agent: defineTool({
          durable: true,
          input: z.object({ goal: z.string() }),
          run: async ({ goal }, ctx) => ({ goal, at: await ctx.step('now', () => new Date()) }),
        }),
        inlineAgent: { durable: true, run: (_input, ctx) => ctx.sleep('nap', '1h') },
        ping: defineTool({ run: () => {} }),
        echo: defineTool({ input: z.object({ value: z.json() }), run: ({ value }) => value }),
        count: defineTool({
          input: z.object({ _steps: z.array(z.unknown()) }),
          run: ({ _steps }) => _steps.length,
        }),
        inline: { input: z.object({ n: z.number() }), run: (_input, ctx) => ctx.owner },
      },
      routines: {
        digest,
        mayStop: defineRoutine({ steps: [{ stop: 'true' }, { tool: 'ping' }] }),
        inline: { steps: [{ tool: 'send', params: { to: 'kim' } }] },
      },
      hooks: [
        defineHook({ id: 'defined', event: 'preTool', run: () => ({ decision: 'allow' }) }),
        {
          id: 'inline',
          event: 'preTool',
          run: ({ toolName }) => ({ decision: toolName ? 'allow' : 'deny' }),
        },
      ],
    },
    {
      id: 'agent:web',
      http: { allowHosts: ['wiki.internal'] },
      mcpServers: { files: { command: 'files-server', args: ['/srv'], env: { LEVEL: 'debug' } } },
      tools: { crawl: defineTool({ run: ({ url }: { url: string }) => [url] }) },
      taskDefaults: { timezone: 'Asia/Seoul', retention: { runs: 5 } },
    },
    { id: 'agent:planner', tools: { ...routineSchedulingTools(), send } },
  ],
  credentials: (owner, name) => `${owner}${name}`,
});
